"""The tuning engine against `cross_val_score`: the same space, folds and number of trials."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.model_selection import cross_val_score
from xgboost import XGBRegressor

from benchmarks.common import concrete, faces, table_site
from firedamp import learning
from firedamp.tables.examples import table_examples

TRIALS = 300


def main(data: Path | None) -> None:
    x, y = faces()
    _race("bundled", x[:20], y[:20], seeds=3)
    if data:
        _race("concrete", *concrete(data), seeds=1)


def _race(name: str, x: pd.DataFrame, y: pd.Series, seeds: int) -> None:
    rows = []
    for seed in range(seeds):
        site = table_site(recipe="paper", trials=TRIALS, seed=seed)
        examples = table_examples(site, x, y, None)
        # Both sides get the same columns in every fold.
        chosen = learning.select(examples, site.training).final.selected
        selection = learning.select(
            replace(examples, x=x[chosen], forced=frozenset(chosen)), site.training
        )
        for label, search in (
            ("Firedamp", lambda s: learning.tune(s).cv_rmse),
            ("Firedamp, one core", lambda s: learning.tune(s, cores=1).cv_rmse),
            ("Optuna's TPE", lambda s: _plain(s, optuna.samplers.TPESampler(seed=s.training.seed))),
            ("mealpy's WOA", _mealpy),
        ):
            began = time.perf_counter()
            rows.append(
                {
                    "search": label,
                    "cv_rmse": search(selection),
                    "seconds": time.perf_counter() - began,
                }
            )
    table = pd.DataFrame(rows).groupby("search", sort=False).mean()
    print(
        name,
        table.assign(times_slower=table["seconds"] / table["seconds"].iloc[0]),
        sep="\n",
        flush=True,
    )


def _loss(selection: learning.Selection, params: dict[str, Any]) -> float:
    model = XGBRegressor(**params, tree_method="exact", base_score=0.5)
    examples, splits = selection.examples, selection.splits
    scores = cross_val_score(
        model, examples.x.to_numpy(), examples.y, cv=splits, scoring="neg_mean_squared_error"
    )
    return float(np.sqrt(np.average(-scores, weights=[len(split.test) for split in splits])))


def _plain(selection: learning.Selection, sampler: optuna.samplers.BaseSampler) -> float:
    study, space = optuna.create_study(sampler=sampler), selection.final.recipe.space
    assert space is not None
    for _ in range(TRIALS):
        trial = study.ask(space(len(selection.examples)))
        study.tell(trial, _loss(selection, trial.params))
    return study.best_value


def _mealpy(selection: learning.Selection) -> float:
    from mealpy import WOA, FloatVar

    def loss(point: Any) -> float:
        trees, rate, depth = point
        return _loss(
            selection,
            {"n_estimators": round(trees), "learning_rate": rate, "max_depth": round(depth)},
        )

    problem = {
        "obj_func": loss,
        "bounds": FloatVar([1, 0.001, 1], [500, 1, 10]),
        "minmax": "min",
        "log_to": None,
    }
    whales = WOA.OriginalWOA(epoch=TRIALS // 20 - 1, pop_size=20)
    return float(whales.solve(problem, seed=selection.training.seed).target.fitness)
