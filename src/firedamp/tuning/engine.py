"""Cross-validated search that stops a trial as soon as its folds so far already lose.

Squared errors only add up, so the folds scored so far bound the trial's RMSE from below. Once the
bound passes the score that the sampler says it must beat, the rest cannot change the search.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

from firedamp.processes import Workers
from firedamp.sampler import WOASampler
from firedamp.stored import Floats

Params = Mapping[str, Any]
Errors = Callable[[Params], Floats]

# Trials are asked for in batches of this size on any machine, so cores cannot change the result.
BATCH = 10


@dataclass(frozen=True)
class Trial:
    params: Params
    rmse: float
    """The cross-validated RMSE or, for a trial that was cut short, a lower bound on it."""
    cut_short: bool
    seconds: float
    """Since the search began."""


@dataclass(frozen=True)
class Budget:
    trials: int
    seconds: float = math.inf
    cores: int | None = None
    shortcuts: bool = True


class _Job(NamedTuple):
    params: Params
    folds: Sequence[int]
    allowance: float
    """The squared error past which the remaining folds are skipped."""


def sampler_named(name: str, trials: int, seed: int) -> BaseSampler:
    if name == "tpe":
        return TPESampler(seed=seed)
    if name == "random":
        return RandomSampler(seed=seed)
    if name == "woa-paper":
        # The published moves keep to a line through the origin, so what the first generation
        # misses is seldom found. The paper gives no population: a sixth of the trials does best.
        whales = BATCH * min(5, max(1, round(trials / 6 / BATCH)))
        return WOASampler(trials, whales, "paper", seed)
    return WOASampler(trials, seed=seed)


def search(
    folds: Sequence[Errors],
    rows: int,
    space: dict[str, BaseDistribution],
    sampler: BaseSampler,
    budget: Budget,
    progress: Callable[[int], None] | None = None,
) -> list[Trial]:
    """Minimise the RMSE over the `rows` errors that the folds give together."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=sampler)
    # TPE learns from every score in turn, so batches and cut trials would both harm it.
    batch = 1 if isinstance(sampler, TPESampler) else BATCH
    known: dict[tuple[Any, ...], dict[int, float]] = {}
    hardest_first, best = list(range(len(folds))), math.inf
    trials: list[Trial] = []
    began = time.monotonic()

    with Workers(partial(_squared_errors, folds), budget.cores) as workers:
        while len(trials) < budget.trials and (not trials or trials[-1].seconds < budget.seconds):
            asked = [study.ask(space) for _ in range(min(batch, budget.trials - len(trials)))]
            goals: dict[tuple[Any, ...], float] = {}
            for trial in asked:
                goal = _score_to_beat(study, trial, best) if budget.shortcuts else math.inf
                point = tuple(trial.params[name] for name in space)
                goals[point] = max(goal, goals.get(point, 0.0))

            jobs = []
            for point, goal in goals.items():
                done, params = known.setdefault(point, {}), dict(zip(space, point, strict=True))
                # The margin keeps rounding from cutting a trial that ties.
                allowance = goal**2 * rows * (1 + 1e-9) - sum(done.values())
                todo = [fold for fold in hardest_first if fold not in done]
                parts = [[fold] for fold in todo] if goal == math.inf else [todo]
                jobs += [_Job(params, part, allowance) for part in parts if part and allowance >= 0]
            # With the longest first, no core is left with a long one while the others wait.
            jobs.sort(key=_effort, reverse=True)
            for job, scored in zip(jobs, workers.map(jobs), strict=True):
                known[tuple(job.params.values())].update(scored)

            for trial in asked:
                done = known[tuple(trial.params[name] for name in space)]
                rmse, cut_short = math.sqrt(math.fsum(done.values()) / rows), len(done) < len(folds)
                if cut_short:
                    study.tell(trial, state=TrialState.PRUNED)
                else:
                    study.tell(trial, rmse)
                    if rmse < best:
                        best, hardest_first = rmse, sorted(done, key=lambda k: (-done[k], k))
                trials.append(Trial(trial.params, rmse, cut_short, time.monotonic() - began))
            if progress:
                progress(len(trials))
    return trials


def winner(trials: Sequence[Trial]) -> Trial:
    return min((trial for trial in trials if not trial.cut_short), key=lambda trial: trial.rmse)


def _score_to_beat(study: optuna.Study, trial: optuna.Trial, best: float) -> float:
    if isinstance(study.sampler, WOASampler):
        goal = study.sampler.score_to_beat(study, trial)
        return math.inf if goal is None else goal
    return best if isinstance(study.sampler, RandomSampler) else math.inf


def _effort(job: _Job) -> int:
    """A guess: whole parameters count things to be built, such as trees and their levels."""
    return len(job.folds) * math.prod(v for v in job.params.values() if isinstance(v, int))


def _squared_errors(folds: Sequence[Errors], job: _Job) -> dict[int, float]:
    scored: dict[int, float] = {}
    for fold in job.folds:
        scored[fold] = float((folds[fold](job.params) ** 2).sum())
        if sum(scored.values()) > job.allowance:
            break
    return scored
