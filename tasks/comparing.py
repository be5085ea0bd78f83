"""Trying recipes and samplers, and recording each as a child run."""

from collections.abc import Sequence

from firedamp import comparison, learning, reproduction
from firedamp.comparison import Attempt, Entry
from firedamp.data import Cleaned, Ingested
from firedamp.jobs import Problem
from firedamp.learning import Selection
from firedamp.provenance import Provenance
from firedamp.schemas.site import SamplerName
from firedamp.tasks.step import Step, retried
from firedamp.tracking import packaging, training
from firedamp.tracking.runs import Run
from firedamp.tuning.engine import winner


@Step
def contend(
    recipe: str, cleaned: Cleaned, outer: Sequence[Sequence[Problem]], files: Provenance
) -> Entry:
    return comparison.contend(cleaned, outer, recipe, files)


@retried
def log_recipe(run: Run, entry: Entry, ingested: Ingested, protocol: str) -> str:
    params = training.parameters(entry.selections, entry.tunings) | {"protocol": protocol}
    metrics = training.metrics(entry.evaluation, entry.tunings) | {"seconds": entry.seconds}
    with run.child(entry.recipe, kind="recipe") as child:
        child.log(params)
        for selection, tuning in zip(entry.selections, entry.tunings, strict=True):
            training.log_search(child, selection, tuning)
        packaging.log_model(child, entry.model, ingested.tables, params, metrics)
    return child.id


@Step
def search(selection: Selection, sampler: SamplerName, seed: int) -> Attempt:
    return Attempt(sampler, seed, learning.trials(selection, sampler, seed))


@retried
def log_searches(run: Run, attempts: Sequence[Attempt]) -> None:
    for attempt in attempts:
        best, trials = winner(attempt.trials), attempt.trials
        with run.child(f"{attempt.sampler}, seed {attempt.seed}", kind="search") as child:
            params = {"sampler": attempt.sampler, "seed": attempt.seed, "trials": len(trials)}
            child.log(
                params | dict(best.params), {"cv_rmse": best.rmse, "seconds": trials[-1].seconds}
            )
            training.log_trials(child, trials)


@Step
def rebuild(recipe: str, problem: Problem, as_published: bool) -> reproduction.Attempt:
    return reproduction.attempt(problem, recipe, as_published)
