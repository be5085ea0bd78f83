"""Where tables and series differ: how they become examples, and how fits become a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from firedamp.data import Cleaned
from firedamp.evaluation.metrics import measure, rmse
from firedamp.modelling.design import design
from firedamp.modelling.examples import Examples, Split
from firedamp.modelling.predictor import Fit
from firedamp.models import Model
from firedamp.provenance import Provenance, row_keys
from firedamp.schemas.errors import InputError
from firedamp.series.cleaning import CleanSeries
from firedamp.series.examples import features, horizons, series_examples
from firedamp.series.filling import held
from firedamp.series.forecaster import Forecaster
from firedamp.series.model import SeriesModel, nested
from firedamp.series.scrambling import noise_ceiling
from firedamp.tables.examples import table_examples
from firedamp.tables.model import TableModel

FEWEST_TRAINING_ROWS = 6


@dataclass(frozen=True)
class Problem:
    """One target to learn: a table's, or a series' at one horizon."""

    examples: Examples
    split: Split

    @property
    def training(self) -> Examples:
        return self.examples.take(self.split.train)


@dataclass(frozen=True)
class Evaluation:
    scored: pd.DataFrame
    """The columns of `predict` for the tested rows, with `horizon`, `row` (in the record),
    `group`, `actual` and `baseline`: ridge for a table, persistence for a series."""
    metrics: dict[str, dict[str, float]]
    """By horizon. A table's is the empty string."""

    @property
    def headline(self) -> dict[str, float]:
        return next(iter(self.metrics.values()))


def problems(cleaned: Cleaned) -> list[Problem]:
    site, group = cleaned.site, cleaned.site.data.group
    if isinstance(cleaned, CleanSeries):
        tables = [series_examples(cleaned, *horizon) for horizon in horizons(cleaned).items()]
    else:
        x, groups = cleaned.record[list(cleaned.factors)], cleaned.record[group] if group else None
        tables = [table_examples(site, x, cleaned.target, groups)]
    if group and not tables[0].group.any():
        raise InputError(f"data.group: {group} has one value, so no group can be held out.")
    found = [
        Problem(table, table.holdout(site.training.holdout, whole_groups=bool(group)))
        for table in tables
    ]
    for problem in found:
        needed = FEWEST_TRAINING_ROWS + 3 * (problem.examples.gap or 0) + 9 * site.is_series
        if len(problem.split.train) < needed:
            raise InputError(
                f"Too few rows: the hold-out leaves {len(problem.split.train)} to train on, and "
                f"{needed} are needed. Add rows or lower training.holdout."
            )
    return found


def assemble(cleaned: Cleaned, fits: Sequence[Fit], files: Provenance | None = None) -> Model:
    """Calibrate bounds around the fits, and note what they were fitted on."""
    numbers = cleaned.record.select_dtypes("float")
    known = (files or Provenance()).model_copy(
        update={
            "spreads": {name: (values.mean(), values.std()) for name, values in numbers.items()},
            "rmse": {fit.examples.horizon: rmse(fit.errors) for fit in fits},
        }
    )
    if not isinstance(cleaned, CleanSeries):
        rows = tuple(row_keys(fits[0].examples.x).tolist())
        return TableModel.calibrated(cleaned.site, fits[0], known.model_copy(update={"rows": rows}))
    grid, target = cleaned.grid, cleaned.target.to_numpy()
    forecasters = tuple(
        Forecaster.calibrated(cleaned, features(cleaned, fit.examples.gap or 0), fit)
        for fit in fits
    )
    used = (cleaned.site.data.target, *forecasters[0].features.sides)
    return SeriesModel(
        site=cleaned.site,
        provenance=known.model_copy(
            update={
                "until": grid.start + (grid.size - 1) * grid.step,
                "noise_ceiling": noise_ceiling(target),
            }
        ),
        plan=cleaned.plan.model_copy(
            update={"sensors": {name: cleaned.plan.sensors[name] for name in used}}
        ),
        forecasters=forecasters,
    )


def score(cleaned: Cleaned, problem: Problem, fit: Fit) -> pd.DataFrame:
    """Answer the problem's test rows just as `predict` would, beside the truth and a baseline."""
    test, site = problem.examples.take(problem.split.test), cleaned.site
    if isinstance(cleaned, CleanSeries):
        rows = test.group
        forecaster = Forecaster.calibrated(cleaned, features(cleaned, test.gap or 0), fit)
        answers = forecaster.forecast(cleaned, rows)
        # Persistence for a virtual sensor is the target's reading before this one.
        baseline = (
            test.base if test.gap else held(cleaned.target.to_numpy(), cleaned.grid.size)[rows - 1]
        )
    else:
        rows = test.x.index.to_numpy()
        answers = TableModel.calibrated(site, fit, Provenance()).predict(test.x)
        ridge = site.training.model_copy(update={"recipe": "ridge"})
        baseline = design(fit.examples, ridge).bare(test.x)
    return answers.assign(
        horizon=test.horizon, row=rows, group=test.group, actual=test.y, baseline=baseline
    )


def evaluation(cleaned: Cleaned, parts: Sequence[pd.DataFrame]) -> Evaluation:
    scored = pd.concat(parts, ignore_index=True)
    if not isinstance(cleaned, CleanSeries):
        return Evaluation(scored, {"": measure(scored)})
    scored = nested(scored)
    limit, steps = cleaned.site.forecast.limit, horizons(cleaned)
    by_horizon = scored.groupby("horizon", sort=False)
    return Evaluation(
        scored,
        {name: measure(part, limit, steps[name], cleaned.plan.step) for name, part in by_horizon},
    )
