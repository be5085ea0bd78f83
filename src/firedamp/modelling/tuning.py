"""Cross-validated search that stops a trial as soon as its folds so far already lose.

Squared errors only add up, so the folds scored so far bound the trial's RMSE from below. Once the
bound passes the score that the sampler says it must beat, the rest cannot change the search.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

from firedamp.core.parallel import ParallelMap
from firedamp.core.stored import Floats
from firedamp.modelling.regressors import Params
from firedamp.sampler import WOASampler

FoldErrors = Callable[[Params], Floats]
Progress = Callable[[int], None] | None
Point = tuple[tuple[str, Any], ...]
"""A trial's parameters, as a key."""

BATCH = 10
"""Trials are asked for in batches of this size on any machine, so cores cannot change a result."""
TIE_MARGIN = 1 + 1e-9
"""Keeps rounding from cutting short a trial that ties."""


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


class _Order(NamedTuple):
    """Some folds of one point, for a worker to score."""

    point: Point
    folds: Sequence[int]
    allowance: float
    """The squared error past which the remaining folds are skipped."""


class _Scoreboard:
    """The squared error of each fold that has been scored, and which folds are still worth it."""

    def __init__(self, folds: int, rows: int) -> None:
        self.scored: defaultdict[Point, dict[int, float]] = defaultdict(dict)
        self.rows, self.hardest_first, self.best = rows, list(range(folds)), math.inf

    def orders(self, goals: dict[Point, float]) -> list[_Order]:
        """The work that shows whether each point beats its goal, an RMSE."""
        orders = []
        for point, goal in goals.items():
            allowance = goal**2 * self.rows * TIE_MARGIN - sum(self.scored[point].values())
            todo = [fold for fold in self.hardest_first if fold not in self.scored[point]]
            parts = [[fold] for fold in todo] if goal == math.inf else [todo]
            orders += [_Order(point, part, allowance) for part in parts if part and allowance >= 0]
        # With the longest first, no core is left with a long one while the others wait.
        return sorted(orders, key=_effort, reverse=True)

    def result(self, point: Point) -> tuple[float, bool]:
        """The point's RMSE, and whether that is only a bound. A new leader reorders the folds."""
        done = self.scored[point]
        rmse = math.sqrt(math.fsum(done.values()) / self.rows)
        if not (cut_short := len(done) < len(self.hardest_first)) and rmse < self.best:
            self.best, self.hardest_first = rmse, sorted(done, key=lambda k: (-done[k], k))
        return rmse, cut_short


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
    folds: Sequence[FoldErrors],
    rows: int,
    space: dict[str, BaseDistribution],
    sampler: BaseSampler,
    budget: Budget,
    progress: Progress = None,
) -> list[Trial]:
    """Minimise the RMSE over the `rows` errors that the folds give together."""
    study, board, began = _quiet_study(sampler), _Scoreboard(len(folds), rows), time.monotonic()
    # TPE learns from every score in turn, so batches and cut trials would both harm it.
    batch = 1 if isinstance(sampler, TPESampler) else BATCH
    trials: list[Trial] = []
    with ParallelMap(partial(_squared_errors, folds), budget.cores) as score:
        while len(trials) < budget.trials and (not trials or trials[-1].seconds < budget.seconds):
            asked = [study.ask(space) for _ in range(min(batch, budget.trials - len(trials)))]
            points = [tuple(trial.params.items()) for trial in asked]
            goals: dict[Point, float] = {}
            for trial, point in zip(asked, points, strict=True):
                goal = _score_to_beat(study, trial, board.best) if budget.shortcuts else math.inf
                goals[point] = max(goal, goals.get(point, 0.0))
            for order, scored in zip(orders := board.orders(goals), score(orders), strict=True):
                board.scored[order.point].update(scored)
            for trial, point in zip(asked, points, strict=True):
                rmse, cut_short = board.result(point)
                study.tell(trial, *((None, TrialState.PRUNED) if cut_short else (rmse, None)))
                trials.append(Trial(dict(point), rmse, cut_short, time.monotonic() - began))
            if progress:
                progress(len(trials))
    return trials


def winner(trials: Sequence[Trial]) -> Trial:
    return min((trial for trial in trials if not trial.cut_short), key=lambda trial: trial.rmse)


def _quiet_study(sampler: BaseSampler) -> optuna.Study:
    """Optuna announces each new study. The user's own choice of log level is then put back."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=sampler)
    optuna.logging.set_verbosity(level)
    return study


def _score_to_beat(study: optuna.Study, trial: optuna.Trial, best: float) -> float:
    if isinstance(study.sampler, WOASampler):
        goal = study.sampler.score_to_beat(study, trial)
        return math.inf if goal is None else goal
    return best if isinstance(study.sampler, RandomSampler) else math.inf


def _effort(order: _Order) -> int:
    """A guess: whole parameters count things to be built, such as trees and their levels."""
    return len(order.folds) * math.prod(v for _, v in order.point if isinstance(v, int))


def _squared_errors(folds: Sequence[FoldErrors], order: _Order) -> dict[int, float]:
    scored: dict[int, float] = {}
    for fold in order.folds:
        scored[fold] = float((folds[fold](dict(order.point)) ** 2).sum())
        if sum(scored.values()) > order.allowance:
            break
    return scored
