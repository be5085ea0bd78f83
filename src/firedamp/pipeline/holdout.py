"""Holding rows out, scoring a fit on them, and assembling the model of all rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from firedamp.evaluation.metrics import Evaluation, rmse
from firedamp.jobs import Job, Model, Provenance
from firedamp.modelling.examples import Examples, Split
from firedamp.modelling.predictor import Fit
from firedamp.schemas.errors import InputError


@dataclass(frozen=True)
class Problem:
    """One thing to learn, a table's target or a series' horizon, and the rows to test it on."""

    examples: Examples
    split: Split

    @property
    def training(self) -> Examples:
        return self.examples.take(self.split.train)

    @property
    def test(self) -> Examples:
        return self.examples.take(self.split.test)


def problems(job: Job) -> list[Problem]:
    found = [Problem(table, table.holdout(job.site.training.holdout)) for table in job.examples()]
    for problem in found:
        if (rows := len(problem.split.train)) < (needed := problem.examples.fewest_rows):
            raise InputError(
                f"Too few rows: the hold-out leaves {rows} to train on, and {needed} are needed. "
                "Add rows or lower training.holdout."
            )
    return found


def evaluate(job: Job, tested: Sequence[Problem], fits: Sequence[Fit]) -> Evaluation:
    """Score each problem's fit on its test rows."""
    parts = [
        job.score(fit, test).assign(horizon=test.horizon, row=test.rows, actual=test.y)
        for fit, test in zip(fits, (problem.test for problem in tested), strict=True)
    ]
    return job.evaluate(pd.concat(parts, ignore_index=True))


def assemble(job: Job, fits: Sequence[Fit], files: Provenance) -> Model:
    """The model of these fits, which remembers what they were fitted on."""
    numbers = job.record.select_dtypes("float")
    statistics = {name: (values.mean(), values.std()) for name, values in numbers.items()}
    cv_rmse = {fit.examples.horizon: rmse(fit.errors) for fit in fits}
    return job.assemble(fits, files.replace(statistics=statistics, cv_rmse=cv_rmse))
