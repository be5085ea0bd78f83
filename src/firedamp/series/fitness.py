"""Whether a forecaster has earned trust. One that has not is never calmer than the simple rule."""

import numpy as np

from firedamp.modelling.predictor import Fit
from firedamp.series.cleaning import CleanSeries
from firedamp.series.episodes import NEAR_LIMIT
from firedamp.series.forecaster import Forecaster
from firedamp.series.grid import HOUR

FEWEST_HOURS, FEWEST_HORIZONS = 4, 10
"""Of validation, for a warning threshold. That takes a log of about seven hours."""
FEWEST_CROSSINGS = 5


def made_fit(series: CleanSeries, forecaster: Forecaster, fit: Fit) -> tuple[Forecaster, str]:
    """The forecaster with the safeguards that it needs, and why it is unfit, if it is."""
    limit, steps, reason = series.site.forecast.limit, forecaster.features.horizon_steps, ""
    if fit.skill() >= 1:
        naive = "repeating the last reading" if steps else "guessing the average"
        reason = f"At {forecaster.horizon}, the model was no better than {naive} in validation."
    needed = max(FEWEST_HOURS * HOUR / series.plan.step, FEWEST_HORIZONS * steps)
    if limit is not None and len(fit.errors) < needed:
        reason = "The model has too little history to set its warning threshold."
    if reason or limit is None or not steps:
        return forecaster.replace(unfit=bool(reason), simple_rule=bool(reason)), reason
    # However long the log, a threshold is untested without crossings to catch.
    tested, chance = forecaster.validation(series, fit, limit)
    ours, simple = (
        np.isfinite(tested.leads(warned))
        for warned in (chance >= forecaster.warn_at, fit.tested.base >= NEAR_LIMIT * limit)
    )
    return forecaster.replace(
        simple_rule=len(ours) < FEWEST_CROSSINGS or bool(ours.sum() < simple.sum())
    ), ""
