"""Errors, coverage and warnings, under the same names for every run."""

import numpy as np
import pandas as pd

from firedamp.series.episodes import Moments
from firedamp.stored import Flags, Floats

# "Warn when the reading is already near the limit": the rule that a forecast has to beat.
NEAR_LIMIT = 0.9


def rmse(errors: Floats | pd.Series) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def errors(actual: pd.Series, predicted: pd.Series) -> dict[str, float]:
    """MAPE is in % and leaves out zeros. A negative bias is too calm."""
    error = predicted - actual
    spread = actual.var(ddof=0)
    return {
        "mae": error.abs().mean(),
        "rmse": rmse(error.dropna()),
        "r2": 1 - (error**2).mean() / spread if spread else np.nan,
        "mape": 100 * (error / actual)[actual != 0].abs().mean(),
        "bias": error.mean(),
    }


def auc(events: Flags, scores: Floats) -> float:
    """The chance that an event is ranked above a non-event."""
    positives, negatives = events.sum(), (~events).sum()
    if not positives or not negatives:
        return np.nan
    ranks = pd.Series(scores).rank().to_numpy()
    return float((ranks[events].mean() - (positives + 1) / 2) / negatives)


def measure(
    scored: pd.DataFrame, limit: float | None = None, steps: int = 0, step: int = 0
) -> dict[str, float]:
    """The metrics of one horizon. Those that these rows leave undefined are omitted."""
    answered = scored.dropna(subset="prediction")
    actual = answered["actual"]
    found = {"answered": len(answered) / len(scored)}
    if len(answered):
        found |= errors(actual, answered["prediction"])
        found["coverage"] = actual.between(answered["lower"], answered["upper"]).mean()
        found |= {f"baseline_{k}": v for k, v in errors(actual, answered["baseline"]).items()}
    if len(answered) and limit is not None:
        reading, crosses = answered["baseline"].to_numpy(), (actual >= limit).to_numpy()
        below = (reading < limit) | (steps == 0)
        moments = Moments(answered["row"].to_numpy(), below, crosses, steps, step)
        for prefix, chance, warned in (
            ("", answered["p_exceed"].to_numpy(), answered["warning"].to_numpy(bool)),
            ("baseline_", reading, reading >= NEAR_LIMIT * limit),
        ):
            leads = pd.Series(moments.leads(warned))
            found["crossings"] = len(leads)
            found[f"{prefix}auc"] = auc(crosses[below], chance[below])
            found[f"{prefix}crossings_caught"] = leads.count()
            found[f"{prefix}lead_seconds"] = leads.dropna().median() if leads.count() else np.nan
            found[f"{prefix}false_warnings_per_day"] = moments.false_per_day(warned)
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}
