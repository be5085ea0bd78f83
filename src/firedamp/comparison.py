"""Recipes, and samplers, tried on the same folds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from firedamp import jobs, learning
from firedamp.data import Cleaned
from firedamp.evaluation.metrics import rmse
from firedamp.evaluation.noise import bootstrap, rmse_ratio, time_blocks
from firedamp.learning import Selection, Tuning
from firedamp.modelling.examples import Split
from firedamp.modelling.predictor import Fit
from firedamp.models import Model
from firedamp.processes import spread
from firedamp.provenance import Provenance
from firedamp.schemas.errors import InputError, suggestion
from firedamp.tuning.engine import Trial, winner

Protocol = Literal["holdout", "grouped", "extrapolation", "rolling"]
PROTOCOLS = {
    "holdout": "on the hold-out",
    "grouped": "by cross-validation, with related rows held out together",
    "extrapolation": "on the rows with the highest {along}",
    "rolling": "by rolling origin",
}
EXTRAPOLATED_SHARE = 0.25
# Each recipe is tuned once for every outer fold, so by default each search is shorter.
NESTED_TRIALS = 100


@dataclass(frozen=True)
class Entry:
    """A recipe's answers on the outer folds, and its model from all rows."""

    recipe: str
    evaluation: jobs.Evaluation
    selections: list[Selection]
    tunings: list[Tuning]
    model: Model
    seconds: float


def outer_folds(
    cleaned: Cleaned, problem: jobs.Problem, protocol: Protocol, along: str | None
) -> list[jobs.Problem]:
    examples, site = problem.examples, cleaned.site
    if protocol != "holdout" and (protocol == "rolling") != site.is_series:
        choices = "holdout or rolling" if site.is_series else "holdout, grouped or extrapolation"
        raise InputError(f"The protocol {protocol} does not suit {site.name}: use {choices}.")
    if protocol == "holdout":
        return [problem]
    if protocol != "extrapolation":
        count = learning.SERIES_FOLDS if site.is_series else learning.TABLE_FOLDS
        return [
            jobs.Problem(examples, split) for split in examples.folds(count, site.training.seed)
        ]
    numbers = list(examples.x.select_dtypes("float"))
    if along not in numbers:
        raise InputError(f"Name a numeric factor with --along. {suggestion(along or '', numbers)}")
    values = examples.x[along].to_numpy()
    highest = (
        values
        >= np.sort(values[~np.isnan(values)])[::-1][: round(EXTRAPOLATED_SHARE * len(values))][-1]
    )
    if (~highest).sum() < jobs.FEWEST_TRAINING_ROWS:
        raise InputError(f"Too few rows have a lower {along} to train on.")
    return [jobs.Problem(examples, Split(np.flatnonzero(~highest), np.flatnonzero(highest)))]


def contend(
    cleaned: Cleaned, outer: Sequence[Sequence[jobs.Problem]], recipe: str, files: Provenance
) -> Entry:
    """Select, tune and fit inside each outer fold of each horizon, and once more on all rows."""
    began = time.perf_counter()
    training = cleaned.site.training.model_copy(update={"recipe": recipe})
    cleaned = replace(cleaned, site=cleaned.site.model_copy(update={"training": training}))
    tested = [problem for folds in outer for problem in folds]
    tables = [folds[0].examples for folds in outer] + [problem.training for problem in tested]

    def learn(number: int) -> tuple[Selection, Tuning, Fit]:
        selection = learning.select(tables[number], training)
        if not training.trials and selection.budget > NESTED_TRIALS:
            fewer = training.model_copy(update={"trials": NESTED_TRIALS})
            selection = replace(selection, training=fewer)
        tuning = learning.tune(selection)
        return selection, tuning, learning.fit(selection, tuning)

    learnt = spread(learn, range(len(tables)), None, alone=0)
    whole, inner = learnt[: len(outer)], learnt[len(outer) :]
    scored = [jobs.score(cleaned, p, fit) for p, (*_, fit) in zip(tested, inner, strict=True)]
    selections, tunings, fits = map(list, zip(*whole, strict=True))
    model, evaluation = jobs.assemble(cleaned, fits, files), jobs.evaluation(cleaned, scored)
    return Entry(recipe, evaluation, selections, tunings, model, time.perf_counter() - began)


def leaderboard(entries: Sequence[Entry]) -> pd.DataFrame:
    """For each horizon, the recipes by RMSE, with its 95% interval and whether the gap is real."""
    rows = []
    for selection in entries[0].selections:
        horizon, steps = selection.examples.horizon, selection.examples.gap
        scored = {
            e.recipe: e.evaluation.scored[e.evaluation.scored["horizon"] == horizon]
            for e in entries
        }
        # A row that any recipe leaves unanswered counts for none.
        errors = pd.DataFrame(
            {name: s["prediction"] - s["actual"] for name, s in scored.items()}
        ).dropna()
        blocks = scored[entries[0].recipe]["group"][errors.index].to_numpy()
        blocks = blocks if steps is None else time_blocks(blocks, steps)
        ranked = sorted(entries, key=lambda entry: rmse(errors[entry.recipe]))
        for entry in ranked:
            own, found = errors[entry.recipe].to_numpy(), entry.evaluation.metrics[horizon]
            interval = rmse_ratio(own, np.ones(len(own)), blocks)
            gap = rmse_ratio(own, errors[ranked[0].recipe].to_numpy(), blocks)
            standing = "behind" if gap.low > 1 else "within noise"
            rows.append(
                {
                    "horizon": horizon,
                    "recipe": entry.recipe,
                    "rmse": interval.value,
                    "rmse_low": interval.low,
                    "rmse_high": interval.high,
                    **{name: found.get(name, np.nan) for name in ("mae", "r2", "bias", "coverage")},
                    "standing": "best" if entry is ranked[0] else standing,
                }
            )
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class Attempt:
    """One sampler's search with one seed."""

    sampler: str
    seed: int
    trials: list[Trial]

    @property
    def best_so_far(self) -> pd.Series:
        """Indexed by seconds since the search began."""
        scores = [np.inf if trial.cut_short else trial.rmse for trial in self.trials]
        return pd.Series(scores, [trial.seconds for trial in self.trials]).cummin()


def sampler_board(attempts: Sequence[Attempt]) -> pd.DataFrame:
    """The samplers by their mean best RMSE, and whether the gap to the first is real."""
    results = pd.DataFrame(
        {
            "sampler": a.sampler,
            "seed": a.seed,
            "rmse": winner(a.trials).rmse,
            "seconds": a.trials[-1].seconds,
        }
        for a in attempts
    )
    board = results.groupby("sampler").agg(
        cv_rmse=("rmse", "mean"),
        best=("rmse", "min"),
        worst=("rmse", "max"),
        seconds=("seconds", "mean"),
    )
    board = board.sort_values("cv_rmse")
    scores = results.pivot(index="seed", columns="sampler", values="rmse")
    gaps = [
        bootstrap((scores[name] - scores[board.index[0]]).to_numpy(), scores.index.to_numpy())
        for name in board.index
    ]
    board["standing"] = ["best", *("behind" if gap.low > 0 else "within noise" for gap in gaps[1:])]
    return board.reset_index()
