"""WOASampler against TPE and random search.

Every study is asked and told one trial at a time, which suits TPE best.
"""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ioh
import numpy as np
import optuna
import xgboost
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import KFold
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from firedamp.sampler import WOASampler, _improved, _moves
from firedamp.sampler._space import Array

Task = tuple[dict[str, BaseDistribution], Callable[[Mapping[str, Any]], float]]

SAMPLERS: dict[str, Callable[[int, int], BaseSampler]] = {
    "improved": lambda trials, seed: WOASampler(trials, seed=seed),
    "paper": lambda trials, seed: WOASampler(trials, variant="paper", seed=seed),
    "TPE": lambda trials, seed: TPESampler(seed=seed),
    "random": lambda trials, seed: RandomSampler(seed=seed),
}
RIVALS = ("paper", "TPE", "random")
# The sampler's constants were chosen on instances 1 to 3, in 3, 6 and 10 dimensions.
FUNCTIONS, DIMENSIONS, INSTANCES = range(1, 25), (3, 5, 10), (101, 102)
# COCO's final target. Without a floor, one exact hit would make a geometric mean zero.
PRECISION = 1e-8


def optimise(study: optuna.Study, task: Task, trials: int) -> float:
    space, objective = task
    for _ in range(trials):
        trial = study.ask(space)
        study.tell(trial, objective(trial.params))
    return study.best_value


def best(sampler: str, task: Task, trials: int, seed: int) -> float:
    return optimise(optuna.create_study(sampler=SAMPLERS[sampler](trials, seed)), task, trials)


def bbob_task(function: int, dimensions: int, instance: int, on_bounds: bool = False) -> Task:
    """Return a BBOB problem as regret; `on_bounds` cuts every other range off at the optimum."""
    problem = ioh.get_problem(function, instance, dimensions)
    space: dict[str, BaseDistribution] = {}
    for i, x in enumerate(problem.optimum.x):
        cut = (x, 5) if x < 0 else (-5, x)
        space[f"x{i}"] = FloatDistribution(*(cut if on_bounds and i % 2 == 0 else (-5, 5)))
    return space, lambda params: problem([params[name] for name in space]) - problem.optimum.y


@cache
def log_regrets(sampler: str, trials: int = 300, on_bounds: bool = False) -> Array:
    """Return the logarithm of the regret, by function, dimension and instance."""
    instances = INSTANCES if trials == 300 and not on_bounds else INSTANCES[:1]
    regrets = [
        best(sampler, bbob_task(*problem, on_bounds), trials, seed)
        for seed, problem in enumerate(product(FUNCTIONS, DIMENSIONS, instances))
    ]
    return np.log(np.maximum(regrets, PRECISION)).reshape(len(FUNCTIONS), len(DIMENSIONS), -1)


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)


def ratio(log_ratios: Array) -> str:
    return f"{math.exp(log_ratios.mean()):#.3g}".rstrip(".")


def bbob() -> None:
    def row(label: str, part: Any = ..., **options: Any) -> list[str]:
        ours = log_regrets("improved", **options)
        gaps = {name: (ours - log_regrets(name, **options))[part] for name in RIVALS}
        versus_tpe = f"{math.exp(np.median(gaps['TPE'])):.2g}", f"{(gaps['TPE'] < 0).mean():.0%}"
        return [label, *map(ratio, gaps.values()), *versus_tpe]

    table(
        ["Problems", *(f"÷ {name}" for name in RIVALS), "Median ÷ TPE", "Beats TPE in"],
        [
            row("All, 300 trials"),
            *(row(f"{d} dimensions", np.s_[:, i]) for i, d in enumerate(DIMENSIONS)),
            row("Separable (f1-f5)", np.s_[:5]),
            row("Moderately conditioned (f6-f9)", np.s_[5:9]),
            row("Ill-conditioned (f10-f14)", np.s_[9:14]),
            row("Multimodal, structured (f15-f19)", np.s_[14:19]),
            row("Multimodal, unstructured (f20-f24)", np.s_[19:]),
            row("Without the sphere and the slope", [f - 1 for f in FUNCTIONS if f not in (1, 5)]),
            row("Optimum on bounds", on_bounds=True),
            row("100 trials", trials=100),
            row("30 trials", trials=30),
        ],
    )


def ablation() -> None:
    def instead_of(*moves: str) -> AbstractContextManager[Any]:
        rota = tuple("encircle" if move in moves else move for move in _improved._ROTA)
        return patch.object(_improved, "_ROTA", rota)

    def published_step(pod: Array, radius: Array, rng: np.random.Generator) -> Array:
        # Equation 3 with a = 1, about the middle of the box, which is BBOB's origin.
        leader, whale = pod[0] - 0.5, pod[rng.integers(len(pod))] - 0.5
        return pod[0] - rng.uniform(-1, 1) * abs(2 * rng.random() * leader - whale)

    def per_axis(pod: Array, rng: np.random.Generator) -> Array:
        return rng.uniform(-1.2, 1.2, pod.shape[1]) * pod.std(axis=0)

    def fixed_radius(pod: Array, radius: Array, rng: np.random.Generator) -> Array:
        return _moves.encircle(pod, np.full_like(radius, _improved._FIRST_RADIUS), rng)

    def uniform(sampler: WOASampler, *arguments: Any) -> Any:
        return random.sample_independent(*arguments)

    random = RandomSampler(seed=0)
    changes = {
        "No lunge": patch.object(_improved, "locate_prey", lambda *_, **__: None),
        "The published encircling step": patch.object(_improved, "encircle", published_step),
        "A fixed radius": patch.object(_improved, "encircle", fixed_radius),
        "Steps drawn per axis": patch.object(_moves, "_across", per_axis),
        "Encircling in place of the spiral": instead_of("spiral"),
        "Encircling in place of the search": instead_of("search"),
        "A uniform first generation": patch.object(WOASampler, "sample_independent", uniform),
        "No restarts": patch.object(_improved, "_PATIENCE", 10**9),
    }
    ours, rows = log_regrets("improved"), []
    for label, change in changes.items():
        with change:
            changed = log_regrets.__wrapped__("improved")
        gap = changed - ours
        margin = math.exp(2 * gap.std(ddof=1) / math.sqrt(gap.size))
        against = (ratio(changed - log_regrets(name)) for name in ("paper", "TPE"))
        rows.append([label, f"{ratio(gap)} (×/÷ {margin:.2f})", *against])
    table(["Change", "÷ improved (two standard errors)", "÷ paper", "÷ TPE"], rows)


def svr_task() -> Task:
    x, y = load_diabetes(return_X_y=True)
    folds = list(KFold(3, shuffle=True, random_state=0).split(x))

    def rmse(params: Mapping[str, Any]) -> float:
        errors = [SVR(**params).fit(x[a], y[a]).predict(x[b]) - y[b] for a, b in folds]
        return math.sqrt(np.mean(np.concatenate(errors) ** 2))

    ranges = {"C": (0.1, 1e4), "gamma": (1e-3, 1e3), "epsilon": (0.1, 100)}
    return {name: FloatDistribution(*ends, log=True) for name, ends in ranges.items()}, rmse


def xgboost_task() -> Task:
    x, y = load_breast_cancer(return_X_y=True)
    folds = [
        (xgboost.DMatrix(x[a], y[a], nthread=1), xgboost.DMatrix(x[b], nthread=1), y[b])
        for a, b in KFold(3, shuffle=True, random_state=0).split(x)
    ]

    def log_loss(params: Mapping[str, Any]) -> float:
        settings = {"objective": "binary:logistic", "nthread": 1, "max_bin": 32, **params}
        chances = [
            abs(1 - truth - xgboost.train(settings, train, 20).predict(test))
            for train, test, truth in folds
        ]
        return float(-np.log(np.maximum(np.concatenate(chances), 1e-7)).mean())

    return {
        "learning_rate": FloatDistribution(0.01, 1, log=True),
        "max_depth": IntDistribution(1, 8),
        "min_child_weight": FloatDistribution(0.1, 30, log=True),
        "reg_lambda": FloatDistribution(0.01, 100, log=True),
        "subsample": FloatDistribution(0.4, 1),
        "colsample_bytree": FloatDistribution(0.1, 1),
    }, log_loss


def tuning() -> None:
    def summary(sampler: str, task: Task) -> str:
        losses = np.array([best(sampler, task, 300, seed) for seed in range(8)])
        return f"{losses.mean():#.4g} ± {losses.std(ddof=1) / math.sqrt(len(losses)):.2g}"

    tasks = {"SVR, diabetes: RMSE": svr_task(), "XGBoost, breast cancer: log loss": xgboost_task()}
    rows = [[label, *(summary(name, task) for name in SAMPLERS)] for label, task in tasks.items()]
    table(["Task", *SAMPLERS], rows)


def cost() -> None:
    def milliseconds(sampler: str, marks: Iterable[int]) -> list[float]:
        """Return the CPU time of a trial, Optuna's included, over the 200 before each mark."""
        study, task = optuna.create_study(sampler=SAMPLERS[sampler](1000, 0)), bbob_task(8, 5, 101)
        times, done = [], 0
        for mark in marks:
            optimise(study, task, mark - 200 - done)
            start = time.process_time()
            optimise(study, task, 200)
            times.append((time.process_time() - start) / 200 * 1000)
            done = mark
        return times

    marks = (300, 1000, 2000)
    times = {name: milliseconds(name, marks) for name in SAMPLERS}
    table(
        ["Sampler", *(f"ms at trial {mark:,}" for mark in marks), "÷ TPE at 1,000"],
        [
            [name, *(f"{ms:.2f}" for ms in row), f"{row[1] / times['TPE'][1]:.2f}"]
            for name, row in times.items()
        ],
    )


def main(data: Path | None) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with threadpool_limits(1):
        for section in (bbob, ablation, tuning, cost):
            section()
