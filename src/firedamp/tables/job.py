"""The emission job."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
import pandas as pd

from firedamp.core.stored import Flags, Ints
from firedamp.evaluation.metrics import Evaluation, measure, rmse
from firedamp.inputs.reader import Table
from firedamp.jobs import Job, Model, Provenance, row_keys
from firedamp.modelling.design import design
from firedamp.modelling.examples import Examples
from firedamp.modelling.predictor import Fit
from firedamp.modelling.recipes import recipe_named
from firedamp.schemas.errors import InputError
from firedamp.schemas.frames import table_schema
from firedamp.schemas.site import Site
from firedamp.tables.cleaning import clean_table
from firedamp.tables.examples import TableExamples
from firedamp.tables.model import TableModel

SCRAMBLED_ERROR_RATIO, SCRAMBLED_UNEXPLAINED = 3.0, 0.9
"""The champion errs so many times its usual, and the challenger leaves this much of the scatter."""


@dataclass(frozen=True)
class TableJob(Job):
    BASELINE, PROTOCOLS = "ridge", ("grouped", "extrapolation", "holdout")

    schema = staticmethod(table_schema)

    @classmethod
    def clean(cls, site: Site, tables: Sequence[Table]) -> Self:
        return cls(site, *clean_table(site, tables))

    def examples(self) -> list[Examples]:
        return [self._examples]

    def assemble(self, fits: Sequence[Fit], provenance: Provenance) -> Model:
        rows = tuple(row_keys(fits[0].examples.x).tolist())
        return TableModel.calibrated(self.site, fits[0], provenance.replace(rows=rows))

    def score(self, fit: Fit, test: Examples) -> pd.DataFrame:
        ridge = design(fit.examples, recipe_named(self.BASELINE), self.site.training).anchored
        answers = TableModel.calibrated(self.site, fit, Provenance()).answer(test.x)
        return answers.assign(baseline=ridge(test.x))

    def evaluate(self, scored: pd.DataFrame) -> Evaluation:
        return Evaluation(scored, {"": measure(scored)})

    def blocks(self, scored: pd.DataFrame) -> Ints:
        return np.asarray(self._examples.group_of_row[scored["row"]])

    def fresh_rows(self, model: Model) -> Flags:
        factors, kinds = [*model.numbers, *model.texts], self.record.dtypes
        if changed := [
            name
            for name in factors
            if name not in kinds or (kinds[name].kind == "f") != (name in model.numbers)
        ]:
            raise InputError(f"it needs {', '.join(changed)} as they were.")
        return ~np.isin(row_keys(self.record[factors]), np.array(model.provenance.rows, "uint64"))

    def answers_of(
        self, model: Model, scored: pd.DataFrame, tables: Sequence[Table]
    ) -> pd.DataFrame:
        return cast(TableModel, model).answer(self.record.iloc[scored["row"]])

    def looks_scrambled(self, champion: Model, scored: pd.DataFrame, error_ratio: float) -> bool:
        if error_ratio <= SCRAMBLED_ERROR_RATIO or len(actual := scored["actual"]) <= 3:
            return False
        return bool(
            rmse(actual - scored["prediction"]) > SCRAMBLED_UNEXPLAINED * actual.std(ddof=0)
        )

    @cached_property
    def _examples(self) -> TableExamples:
        target, group = self.site.data.target, self.site.data.group
        rows = self.record.dropna(subset=target)
        if group and rows[group].nunique(dropna=False) < 2:
            raise InputError(f"data.group: {group} has one value, so no group can be held out.")
        x = rows[[name for name in self.columns if name != target]]
        return TableExamples.of(self.site, x, rows[target].to_numpy(), rows.get(group))
