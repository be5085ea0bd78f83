"""The columns of `predict`, as far as both jobs share them: bounds, status and reasons."""

import math
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from firedamp.core.stored import Flags, Floats

Status = Literal["ok", "degraded", "extrapolating", "unknown"]
STATUSES = get_args(Status)


def conformal_quantile(scores: Floats, coverage: float) -> float:
    """The score that a new row stays under with probability `coverage`.

    With too few scores for that promise, the largest is stretched as far as Student's t would be
    from the coverage that they do support. That assumes errors that are roughly normal.
    """
    count = len(scores)
    rank = min(count, math.ceil((count + 1) * coverage))
    shares = (1 + np.array([coverage, min(coverage, count / (count + 1))])) / 2
    wanted, supported = stdtrit(max(1, count - 1), shares)
    return float(np.partition(scores, rank - 1)[rank - 1] * wanted / supported)


def distance_outside(values: Floats, low: float, high: float) -> Floats:
    """How far values lie outside a range, in widths of that range. Gaps count as inside."""
    outside = np.fmax(np.maximum(low - values, values - high), 0.0)
    return np.asarray(outside / (high - low) if high > low else np.sign(outside))


def explanation(prediction: Floats, shares: pd.DataFrame) -> dict[str, Floats]:
    """Columns that add up to the prediction."""
    columns = {f"contribution_{name}": shares[name].to_numpy() for name in shares}
    return {"baseline": prediction - shares.sum(axis=1).to_numpy()} | columns


class Health:
    """Each row's status with its reasons, and what its bounds widen by, in the target's unit."""

    def __init__(self, rows: int) -> None:
        self.widening, self._severity = np.zeros(rows), np.zeros(rows, dtype="int8")
        self._reasons: dict[str, Flags] = {}

    @property
    def is_ok(self) -> Flags:
        return np.asarray(self._severity == 0)

    def mark(self, status: Status, rows: Flags, reason: str = "") -> None:
        """Give the flagged rows this status, unless they have a worse one."""
        if rows.any():
            np.maximum(self._severity, STATUSES.index(status), out=self._severity, where=rows)
            self._reasons |= {reason: rows} if reason else {}

    def answers(self, numbers: dict[str, Floats], explain: bool, caution: str) -> pd.DataFrame:
        """The columns of `predict`. An unknown row shows no number that could pass for calm."""
        self.mark("degraded", np.full(len(self.widening), bool(caution)), caution)
        self.mark("unknown", ~np.isfinite(numbers["upper"]))
        unknown = self._severity == STATUSES.index("unknown")
        frame = pd.DataFrame({name: np.where(unknown, np.nan, v) for name, v in numbers.items()})
        frame.insert(3, "status", pd.array(STATUSES, dtype="str").take(self._severity))
        if explain:
            texts = np.full(len(frame), "", dtype=object)
            for sentence, rows in self._reasons.items():
                texts[rows] += f"{sentence} "
            frame["reason"] = [text.strip() for text in texts]
        return frame
