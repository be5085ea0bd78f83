"""The first paper's tables, computed again beside what it printed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from firedamp.evaluation.metrics import regression_metrics
from firedamp.modelling import lasso, learning
from firedamp.modelling.encoding import Encoder
from firedamp.modelling.examples import Examples
from firedamp.modelling.linear import Sample
from firedamp.modelling.recipes import recipe_named
from firedamp.modelling.regressors import Params
from firedamp.pipeline.holdout import Problem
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
class Replication:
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
        found = {"lasso": dict(zip(self.table_2["factor"], self.table_2["computed"], strict=True))}
        for key, way in (("models", "computed"), ("leak_free", "leak_free")):
            errors = {metric: models[f"{metric}_{way}"] for metric in ("mae", "rmse")}
            found[key] = pd.DataFrame(errors).to_dict("index")
        return dict(found)


@dataclass(frozen=True)
class Reproduced:
    """The result of `reproduce`."""

    run_id: str
    tables: Reproduction
    summary: list[str]
    report: str


def replicate(recipe: str, problem: Problem, as_published: bool) -> Replication:
    """Train on the first 20 rows. As published, LASSO's nine factors come from all 30."""
    train, test = problem.training, problem.test
    if as_published and not recipe.startswith("pca"):
        nine = train.x.columns[np.flatnonzero(TABLE_2)]
        train = replace(train, x=train.x[nine], forced=frozenset(nine))
    selection = learning.select(train, recipe_named(recipe), Training(recipe=recipe))
    tuning = learning.tune(selection)
    params = TABLE_5 if as_published and recipe == "paper" else tuning.final
    return Replication(tuning.params, pd.Series(selection.final.fit(params)(test.x)))


def reproduced_tables(problem: Problem, *ways: list[Replication]) -> Reproduction:
    """From the replications of Table 6's recipes: as published, and then without the leak."""
    published, leak_free = (dict(zip(TABLE_6, way, strict=True)) for way in ways)
    examples, train = problem.examples, problem.training
    whole, part = (
        Sample(Encoder.fit(e.x, sort_columns=False)(e.x), e.y, None) for e in (examples, train)
    )
    path = lasso.cross_validated(whole, examples.folds(10, 0), "descent")
    honest = lasso.cross_validated(part, train.folds(10, 0), "descent")
    table_2 = pd.DataFrame({"factor": [f"X{k}" for k in range(1, 14)], "name": list(train.x)})
    computed = lasso.solve(whole, np.array([ALPHA]), "lars")[:, 0]
    table_2 = table_2.assign(published=TABLE_2, computed=computed, leak_free=honest.coefficients)
    table_2["came_back"] = abs(computed - TABLE_2) <= NEAR_COEFFICIENT
    table_5 = pd.DataFrame({"parameter": ["lasso_alpha", *TABLE_5]})
    table_5["published"] = [ALPHA, *TABLE_5.values()]
    table_5["computed"] = [path.alpha, *(published["paper"].params[name] for name in TABLE_5)]
    table_5["leak_free"] = [honest.alpha, *(leak_free["paper"].params[name] for name in TABLE_5)]
    actual, rows = pd.Series(problem.test.y), []
    for recipe, printed in TABLE_6.items():
        ours, fair = (
            regression_metrics(actual, way[recipe].predicted) for way in (published, leak_free)
        )
        row: dict[str, object] = {"recipe": recipe}
        for metric, value in zip(("mae", "rmse"), printed, strict=True):
            row |= {f"{metric}_published": value, f"{metric}_computed": ours[metric]}
            row[f"{metric}_leak_free"] = fair[metric]
        row["came_back"] = np.allclose(printed, (ours["mae"], ours["rmse"]), 0, NEAR_ERROR)
        rows.append(row)
    predictions = pd.DataFrame({"actual": actual} | {n: r.predicted for n, r in published.items()})
    return Reproduction(examples, path, table_2, table_5, pd.DataFrame(rows), predictions)
