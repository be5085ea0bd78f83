"""What both jobs share in saying how far a prediction can be trusted."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from firedamp.stored import Flags, Floats

STATUSES = pd.array(["ok", "degraded", "extrapolating", "unknown"], dtype="str")


def conformal(scores: Floats, coverage: float) -> float:
    """The score that a new row stays under with probability `coverage`.

    With too few scores for that promise, it is the largest.
    """
    rank = min(len(scores), math.ceil((len(scores) + 1) * coverage))
    return float(np.partition(scores, rank - 1)[rank - 1])


def excess(values: Floats, low: float, high: float) -> Floats:
    """How far values lie outside a range, in widths of that range. Gaps count as inside."""
    outside = np.fmax(np.maximum(low - values, values - high), 0.0)
    return np.asarray(outside / (high - low) if high > low else np.sign(outside))


def explanation(prediction: Floats, shares: pd.DataFrame) -> dict[str, Floats]:
    """Columns that add up to the prediction."""
    columns = {f"contribution_{name}": shares[name].to_numpy() for name in shares}
    return {"baseline": prediction - shares.sum(axis=1).to_numpy()} | columns


def reasons(faults: Mapping[str, Flags], rows: int) -> list[str]:
    """For each row, the sentences that hold there."""
    texts = np.full(rows, "", dtype=object)
    for sentence, holds in faults.items():
        texts[holds] += f"{sentence} "
    return [text.strip() for text in texts]


def answers(
    numbers: dict[str, Floats], degraded: Flags, extrapolating: Flags, unknown: Flags
) -> pd.DataFrame:
    """The columns of `predict`. An unknown row shows no number that could pass for a calm one."""
    unknown = unknown | ~np.isfinite(numbers["upper"])
    frame = pd.DataFrame({name: np.where(unknown, np.nan, v) for name, v in numbers.items()})
    worst = np.select([unknown, extrapolating, degraded], [3, 2, 1])
    frame.insert(3, "status", STATUSES.take(worst))
    return frame
