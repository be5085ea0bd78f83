"""The first paper's tables, computed again beside what it printed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from firedamp import learning
from firedamp.evaluation.metrics import errors
from firedamp.jobs import Problem
from firedamp.modelling import lasso
from firedamp.modelling.encoding import Encoder
from firedamp.modelling.examples import Examples
from firedamp.modelling.regressors import Params
from firedamp.schemas.site import Training

ALPHA = 0.0152
TABLE_2 = (0.5004, 0, 0.0025, 0, 0, 0.0984, 0.0595, 0.0889, -0.0548, 0, -0.0692, -0.4392, 0.5444)
TABLE_5 = {"n_estimators": 464, "learning_rate": 0.2869, "max_depth": 8}
TABLE_6 = {
    "pca-bp": (0.2518, 0.2721),
    "pca-svm": (0.26555, 0.2810),
    "lasso-xgboost": (0.2191, 0.3278),
    "pca-woa-xgboost": (0.2767, 0.3575),
    "paper": (0.1775, 0.2697),
}
# How near a computed figure must be to count as having come back.
NEAR_COEFFICIENT, NEAR_ERROR = 0.015, 0.01


@dataclass(frozen=True)
class Attempt:
    params: Params
    """What the search found, which the published parameters then overrule."""
    predicted: pd.Series


@dataclass(frozen=True)
class Reproduction:
    examples: Examples
    path: lasso.LassoPath
    """Over all 30 rows, as in the paper."""
    table_2: pd.DataFrame
    table_5: pd.DataFrame
    table_6: pd.DataFrame
    predictions: pd.DataFrame
    """The actual values of the test rows, and each model's by the paper's protocol."""

    def as_json(self) -> dict[str, object]:
        models = self.table_6.set_index("recipe")
        return {
            "lasso": dict(zip(self.table_2["factor"], self.table_2["computed"], strict=True)),
            **{
                key: {
                    name: {m: row[f"{m}_{column}"] for m in ("mae", "rmse")}
                    for name, row in models.iterrows()
                }
                for key, column in (("models", "computed"), ("leak_free", "leak_free"))
            },
        }


def attempt(problem: Problem, recipe: str, as_published: bool) -> Attempt:
    """Train on the first 20 rows. As published, LASSO's nine factors come from all 30."""
    train, test = problem.training, problem.examples.take(problem.split.test)
    if as_published and not recipe.startswith("pca"):
        nine = train.x.columns[np.flatnonzero(TABLE_2)]
        train = replace(train, x=train.x[nine], forced=frozenset(nine))
    selection = learning.select(train, Training(recipe=recipe))
    tuning = learning.tune(selection)
    params = TABLE_5 if as_published and recipe == "paper" else tuning.final
    return Attempt(tuning.params, pd.Series(selection.final.fit(params)(test.x)))


def tables(
    problem: Problem, published: dict[str, Attempt], leak_free: dict[str, Attempt]
) -> Reproduction:
    examples, train = problem.examples, problem.training
    z, z_train = (Encoder.fit(x, as_given=True)(x) for x in (examples.x, train.x))
    path, honest = (
        lasso.cross_validated(matrix, rows.y, rows.folds(10, 0), "descent")
        for matrix, rows in ((z, examples), (z_train, train))
    )
    table_2 = pd.DataFrame(
        {
            "factor": [f"X{number}" for number in range(1, len(TABLE_2) + 1)],
            "name": examples.x.columns,
            "published": TABLE_2,
            "computed": lasso.solve(z, examples.y, np.array([ALPHA]), "lars")[:, 0],
            "leak_free": honest.coefficients,
        }
    )
    table_2["came_back"] = abs(table_2["computed"] - table_2["published"]) <= NEAR_COEFFICIENT
    table_5 = pd.DataFrame(
        {
            "parameter": ["lasso_alpha", *TABLE_5],
            "published": [ALPHA, *TABLE_5.values()],
            "computed": [path.alpha, *(published["paper"].params[name] for name in TABLE_5)],
            "leak_free": [honest.alpha, *(leak_free["paper"].params[name] for name in TABLE_5)],
        }
    )
    actual, rows = pd.Series(examples.y[problem.split.test]), []
    for recipe, printed in TABLE_6.items():
        ours, fair = (errors(actual, side[recipe].predicted) for side in (published, leak_free))
        row: dict[str, object] = {"recipe": recipe}
        for metric, value in zip(("mae", "rmse"), printed, strict=True):
            row |= {
                f"{metric}_published": value,
                f"{metric}_computed": ours[metric],
                f"{metric}_leak_free": fair[metric],
            }
        rows.append(
            row | {"came_back": np.allclose(printed, (ours["mae"], ours["rmse"]), 0, NEAR_ERROR)}
        )
    predictions = pd.DataFrame(
        {"actual": actual} | {name: a.predicted for name, a in published.items()}
    )
    return Reproduction(examples, path, table_2, table_5, pd.DataFrame(rows), predictions)
