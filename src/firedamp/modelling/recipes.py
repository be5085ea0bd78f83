"""Every model that Firedamp can train. A new one is one more entry in `RECIPES`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from optuna.distributions import BaseDistribution
from optuna.distributions import FloatDistribution as Real
from optuna.distributions import IntDistribution as Whole
from pydantic import Field

from firedamp.modelling.parts import Corrector
from firedamp.modelling.regressors import Params, Residuals, kernel, network, trees
from firedamp.schemas.errors import InputError, suggestion

Space = dict[str, BaseDistribution]


@dataclass(frozen=True)
class Recipe:
    """A reducer, an anchor, a regressor for what the anchor leaves, and a search space."""

    summary: str
    reducer: Literal["all", "lasso", "lasso+bends", "pca"] = "all"
    anchor: Literal["mean", "half", "ridge", "lasso", "reading"] = "mean"
    """Where the regressor starts. "half" is the 0.5 that XGBoost started from at the time of the
    first paper; "reading" is a series' current value, to which "ridge" adds its line."""
    regressor: Callable[[Residuals, Params], Corrector | None] | None = None
    fixed: Params = field(default_factory=dict)
    space: Callable[[int], Space] | None = None
    """From the number of training rows to the distributions to search."""
    finish: Callable[[Params], Params] = dict
    """From the winning parameters to those of the final fit."""
    trials: int = 300
    woa: Literal["improved", "paper"] = "improved"

    @property
    def obeys_directions(self) -> bool:
        linear_or_trees = self.regressor in (trees, None)
        return linear_or_trees and self.reducer != "pca" and self.anchor != "lasso"


def _anchored_space(rows: int) -> Space:
    return {
        "n_estimators": Whole(5, min(200, max(60, 2 * rows)), log=True),
        "learning_rate": Real(0.03, 0.4, log=True),
        "max_depth": Whole(2, 8),
        "min_child_weight": Real(1, max(4, rows / 20), log=True),
        "reg_lambda": Real(0.1, 100, log=True),
        "subsample": Real(0.5, 1),
        "colsample_bylevel": Real(0.2, 1),
    }


def _finer_steps(params: Params) -> Params:
    """Search in long steps, which is quick, and fit in short ones, which is more accurate.

    A quarter of the rate takes four times the trees, and a quarter more rows than a fold one more.
    """
    return {
        **params,
        "n_estimators": 5 * params["n_estimators"],
        "learning_rate": params["learning_rate"] / 4,
    }


def _published_space(rows: int) -> Space:
    """Table 5 of the first paper, but for the rate of zero, which learns nothing."""
    return {
        "n_estimators": Whole(1, 500),
        "learning_rate": Real(0.001, 1),
        "max_depth": Whole(1, 10),
    }


_SECOND_PAPER = {"layers": 2, "units": 12, "batch_size": 20, "learning_rate_init": 0.001}

RECIPES = {
    "default": Recipe(
        "ridge over all factors, corrected by tuned trees on LASSO's picks",
        *("lasso+bends", "ridge", trees),
        space=_anchored_space,
        finish=_finer_steps,
    ),
    "paper": Recipe(
        "LASSO-WOA-XGBoost as published",
        *("lasso", "half", trees),
        space=_published_space,
        woa="paper",
    ),
    "lasso-xgboost": Recipe(
        "LASSO, then untuned XGBoost",
        *("lasso", "half", trees),
        fixed={"n_estimators": 100, "learning_rate": 0.1, "max_depth": 6},
    ),
    "pca-woa-xgboost": Recipe(
        "three principal components, then XGBoost tuned as published",
        *("pca", "half", trees),
        space=_published_space,
        woa="paper",
    ),
    "pca-bp": Recipe(
        "three principal components, then a tuned one-layer network",
        *("pca", "mean", network),
        fixed={"layers": 1, "activation": "tanh", "solver": "lbfgs", "max_iter": 100},
        space=lambda rows: {"units": Whole(2, 16), "alpha": Real(1e-3, 10, log=True)},
        trials=20,
    ),
    "pca-svm": Recipe(
        "three principal components, then tuned support-vector regression",
        *("pca", "mean", kernel),
        space=lambda rows: {
            "C": Real(0.1, 300, log=True),
            "gamma": Real(1e-3, 1, log=True),
            "epsilon": Real(0.01, 0.3, log=True),
        },
        trials=60,
    ),
    "ann": Recipe(
        "the second paper's network on all factors", "all", "mean", network, _SECOND_PAPER
    ),
    "lasso-ann": Recipe(
        "the second paper's network on LASSO's picks", "lasso", "mean", network, _SECOND_PAPER
    ),
    "lasso": Recipe("LASSO if factors are collinear, else multiple regression", "lasso", "lasso"),
    "ridge": Recipe("ridge regression over all factors", anchor="ridge"),
    "persistence": Recipe("the current reading, repeated", anchor="reading"),
}
# Prefect's form offers these as a list.
RecipeName = Annotated[str, Field(json_schema_extra={"enum": list(RECIPES)})]


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f'There is no recipe "{name}". {suggestion(name, RECIPES)}')
    return RECIPES[name]
