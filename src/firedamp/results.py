"""What a training run has learnt, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from firedamp.data import Cleaned, Ingested, findings
from firedamp.evaluation.contest import Drift
from firedamp.evaluation.gate import Verdict
from firedamp.jobs import Evaluation
from firedamp.learning import Selection, Tuning
from firedamp.models import Model
from firedamp.reproduction import Reproduction


@dataclass(frozen=True)
class Learnt:
    """Selections, tunings and the evaluation are of the training rows; the model is of all."""

    ingested: Ingested
    cleaned: Cleaned
    selections: list[Selection]
    tunings: list[Tuning]
    evaluation: Evaluation
    model: Model

    @cached_property
    def notes(self) -> list[str]:
        return findings(self.ingested.tables, self.cleaned)


@dataclass(frozen=True)
class Judged:
    version: int
    alias: str
    against: int | None
    """The champion that it was compared with."""
    verdict: Verdict
    drift: Drift


@dataclass(frozen=True)
class Trained:
    """The result of `train`. For a series, the bare figures are those of the first horizon."""

    site: str
    run_id: str
    version: int
    alias: str
    champion: int | None
    verdict: str
    reason: str
    features: list[str]
    params: Mapping[str, Any]
    trials: int
    cv_rmse: float
    metrics: Mapping[str, float | None]
    horizons: Mapping[str, Mapping[str, float]]
    seconds: Mapping[str, float]
    summary: list[str]
    report: str

    @classmethod
    def of(cls, learnt: Learnt, judged: Judged, **rest: Any) -> "Trained":
        tuning, evaluation = learnt.tunings[0], learnt.evaluation
        return cls(
            site=learnt.cleaned.site.name,
            version=judged.version,
            alias=judged.alias,
            champion=judged.version if judged.alias == "champion" else judged.against,
            verdict=judged.verdict.result,
            reason=f"{judged.verdict.reason} {judged.drift}".strip(),
            features=learnt.selections[0].final.selected,
            params=dict(tuning.params),
            trials=len(tuning.trials),
            cv_rmse=tuning.cv_rmse,
            metrics=dict.fromkeys(["mae", "rmse", "r2", "mape"]) | evaluation.headline,
            horizons={name: found for name, found in evaluation.metrics.items() if name},
            **rest,
        )


@dataclass(frozen=True)
class Compared:
    """The result of `compare` and of `compare_samplers`."""

    site: str
    run_id: str
    leaderboard: pd.DataFrame
    summary: list[str]
    report: str


@dataclass(frozen=True)
class Reproduced:
    run_id: str
    tables: Reproduction
    summary: list[str]
    report: str
