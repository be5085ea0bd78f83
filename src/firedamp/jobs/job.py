"""A site's cleaned data, and the steps of the pipeline in which tables and series differ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import pandas as pd

from firedamp.core.stored import Flags, Ints
from firedamp.evaluation.metrics import Evaluation
from firedamp.inputs.reader import Table
from firedamp.jobs.model import Model
from firedamp.jobs.provenance import Provenance
from firedamp.modelling.examples import Examples
from firedamp.modelling.predictor import Fit
from firedamp.schemas.site import Site

if TYPE_CHECKING:
    from pandera.pandas import DataFrameSchema

Protocol = Literal["holdout", "grouped", "extrapolation", "rolling"]


@dataclass(frozen=True)
class Job(ABC):
    """`scored` always means rows in the form of `Evaluation.scored`."""

    BASELINE: ClassVar[str]
    """The recipe that a model has to beat."""
    PROTOCOLS: ClassVar[tuple[Protocol, ...]]
    """The ways to compare recipes, the usual one first."""

    site: Site
    record: pd.DataFrame
    """The data as cleaned, with masked values empty."""
    columns: tuple[str, ...]
    """Those of the record that models may learn from, and the target."""
    ledger: pd.DataFrame
    notes: tuple[str, ...]

    @staticmethod
    @abstractmethod
    def schema(site: Site) -> "DataFrameSchema":
        """What each of the site's files must hold."""

    @classmethod
    @abstractmethod
    def clean(cls, site: Site, tables: Sequence[Table]) -> Self: ...

    @abstractmethod
    def examples(self) -> list[Examples]:
        """One table of examples for each thing to predict: the target, or each horizon."""

    @abstractmethod
    def assemble(self, fits: Sequence[Fit], provenance: Provenance) -> Model:
        """Calibrate bounds around one fit for each table of examples."""

    @abstractmethod
    def score(self, fit: Fit, test: Examples) -> pd.DataFrame:
        """Answer examples just as `predict` would, and add the baseline's answer."""

    @abstractmethod
    def evaluate(self, scored: pd.DataFrame) -> Evaluation: ...

    @abstractmethod
    def blocks(self, scored: pd.DataFrame) -> Ints:
        """A number for each row, shared by rows whose errors are related."""

    @abstractmethod
    def fresh_rows(self, model: Model) -> Flags:
        """Which rows of the record a model of this job was not fitted on."""

    @abstractmethod
    def answers_of(
        self, model: Model, scored: pd.DataFrame, tables: Sequence[Table]
    ) -> pd.DataFrame:
        """Another model's answers to the same rows."""

    @abstractmethod
    def looks_scrambled(self, champion: Model, scored: pd.DataFrame, error_ratio: float) -> bool:
        """Whether the target has lost its order in the rows that are fresh to the champion."""
