"""The tuning engine against `cross_val_score`: the same space, folds and number of trials."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.model_selection import cross_val_score
from xgboost import XGBRegressor

from benchmarks.common import concrete, faces, table_site
from firedamp.core.parallel import forked_workers
from firedamp.modelling import learning
from firedamp.modelling.learning import Selection
from firedamp.modelling.recipes import recipe_named
from firedamp.tables.examples import TableExamples

TRIALS, SEEDS = 300, 3
# What a user who writes the search would pass: nothing, or what brings back the paper's figures.
SETTINGS: dict[str, dict[str, Any]] = {
    "XGBoost's defaults": {},
    "exact splits": {"tree_method": "exact", "base_score": 0.5},
}

Loss = Callable[[dict[str, Any]], float]


def main(data: Path | None) -> None:
    x, y = faces()
    _race("bundled", x[:20], y[:20])
    if data:
        _race("concrete", *concrete(data))


def _race(name: str, x: pd.DataFrame, y: pd.Series) -> None:
    rows = []
    for seed in range(SEEDS):
        site = table_site(recipe="paper", trials=TRIALS, seed=seed)
        examples = TableExamples.of(site, x, y.to_numpy(), None)
        # Both sides get the same columns in every fold.
        chosen = learning.select(examples, recipe_named("paper"), site.training).final.selected
        selection = learning.select(
            replace(examples, x=x[chosen], forced=frozenset(chosen)),
            recipe_named("paper"),
            site.training,
        )
        searches = {
            "Firedamp": partial(_firedamp, selection, None),
            "Firedamp, one core": partial(_firedamp, selection, 1),
        }
        for label, settings in SETTINGS.items():
            loss = partial(_loss, selection, settings)
            searches[f"Optuna's TPE, {label}"] = partial(_tpe, selection, loss)
            searches[f"mealpy's WOA, {label}"] = partial(_mealpy, selection, loss)
        for label, search in searches.items():
            began, best = time.perf_counter(), search()
            rows.append({"search": label, "cv_rmse": best, "seconds": time.perf_counter() - began})
            print(name, seed, rows[-1], flush=True)
    table = pd.DataFrame(rows).groupby("search", sort=False).mean()
    print(table.assign(times_slower=table["seconds"] / table["seconds"].iloc[0]), flush=True)


def _firedamp(selection: Selection, cores: int | None) -> float:
    with forked_workers(cores):
        return learning.tune(replace(selection, cores=cores)).cv_rmse


def _loss(selection: Selection, settings: dict[str, Any], params: dict[str, Any]) -> float:
    model = XGBRegressor(**params, **settings)
    examples, splits = selection.examples, selection.splits
    scores = cross_val_score(
        model, examples.x.to_numpy(), examples.y, cv=splits, scoring="neg_mean_squared_error"
    )
    return float(np.sqrt(np.average(-scores, weights=[len(split.test) for split in splits])))


def _tpe(selection: Selection, loss: Loss) -> float:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=selection.training.seed))
    space = selection.final.recipe.search_space
    for _ in range(TRIALS):
        trial = study.ask(space(len(selection.examples)))
        study.tell(trial, loss(trial.params))
    return study.best_value


def _mealpy(selection: Selection, loss: Loss) -> float:
    from mealpy import WOA, FloatVar

    def objective(point: Any) -> float:
        trees, rate, depth = point
        return loss(
            {"n_estimators": round(trees), "learning_rate": rate, "max_depth": round(depth)}
        )

    problem = {
        "obj_func": objective,
        "bounds": FloatVar([1, 0.001, 1], [500, 1, 10]),
        "minmax": "min",
        "log_to": None,
    }
    whales = WOA.OriginalWOA(epoch=TRIALS // 20 - 1, pop_size=20)
    return float(whales.solve(problem, seed=selection.training.seed).target.fitness)
