"""The regressors that recipes choose from. Each fits what its anchor left over."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR
from xgboost import Booster, DMatrix

from firedamp.core.stored import Floats
from firedamp.modelling.bins import binned, bins_for
from firedamp.modelling.linear import Sample
from firedamp.modelling.parts import Estimator, Kernel, Line, Network, Trees

Params = Mapping[str, Any]

ROUNDS_BETWEEN_CHECKS = 16
# Up to here exact splits, which the first paper used, are about as quick as bins.
MOST_EXACT_ROWS = 200
# Support-vector regression takes time quadratic in its rows.
MOST_KERNEL_ROWS = 2000


@dataclass(frozen=True)
class Residuals(Sample):
    """Reduced columns, what is left to explain, and the direction that each column must keep."""

    signs: Floats
    seed: int

    @property
    def is_small(self) -> bool:
        return len(self.y) <= MOST_EXACT_ROWS

    @property
    def splitting(self) -> Params:
        """XGBoost's settings for finding splits in these rows."""
        if self.is_small:
            return {"tree_method": "exact"}
        return {"tree_method": "hist", "max_bin": bins_for(len(self.y))}

    @cached_property
    def matrix(self) -> DMatrix:
        bins = self.splitting.get("max_bin")
        matrix = binned(self.z, bins) if bins else DMatrix(self.z, nthread=1)
        # The constructors would copy these on all threads, whatever `nthread` says.
        matrix.set_info(label=self.y, weight=self.weight)
        return matrix

    def __getstate__(self) -> dict[str, Any]:
        # XGBoost's matrix cannot travel to another process, which builds its own.
        return {name: value for name, value in vars(self).items() if name != "matrix"}


class _Booster(Booster):
    def _assign_dmatrix_features(self, data: DMatrix) -> None:
        """Skip comparing column names in each round. On a small table that is half of the time."""


def trees(data: Residuals, params: Params) -> Trees | None:
    """XGBoost. Fitting the anchor's residuals from zero is boosting from it as `base_margin`."""
    settings = {**data.splitting, **params}
    rounds = settings.pop("n_estimators")
    if rounds == 0:
        return None
    # One thread keeps sums in one order on any machine; the tuner spreads trials over the cores.
    settings.update(base_score=0.0, nthread=1, seed=data.seed, verbosity=0)
    if data.signs.any():
        settings["monotone_constraints"] = tuple(int(sign) for sign in data.signs)
    booster = _Booster(settings, [data.matrix])
    # Trees run out of things to fit only on a few rows, and only if each sees them all.
    sampled = min(settings.get("subsample", 1), settings.get("colsample_bylevel", 1)) < 1
    can_converge = data.is_small and not sampled
    negligible, before = 1e-7 * abs(data.y).max(), np.zeros(len(data.y))
    for done in range(1, rounds + 1):
        booster.update(data.matrix, done - 1)
        if can_converge and done % ROUNDS_BETWEEN_CHECKS == 0:
            fitted = booster.predict(data.matrix, validate_features=False)
            # With the same residuals, every later tree is the same empty one.
            if abs(fitted - before).max() <= negligible:
                break
            before = fitted
    return Trees(booster=booster)


def network(data: Residuals, params: Params) -> Network:
    """A multi-layer perceptron, trained for at most about 10,000 updates."""
    from sklearn.neural_network import MLPRegressor

    settings = dict(params)
    layers = (settings.pop("units"),) * settings.pop("layers")
    if "batch_size" in settings:
        settings["batch_size"] = min(settings["batch_size"], len(data.y))
        settings["max_iter"] = max(5, 10_000 * settings["batch_size"] // len(data.y))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = MLPRegressor(hidden_layer_sizes=layers, random_state=data.seed, **settings)
        fitted.fit(data.z, data.y, data.weight)
    return Network(activation=fitted.activation, weights=fitted.coefs_, biases=fitted.intercepts_)


def kernel(data: Residuals, params: Params) -> Kernel:
    """Support-vector regression with a radial kernel."""
    some = data.take(slice(None, None, len(data.y) // MOST_KERNEL_ROWS + 1))
    fitted = SVR(**params).fit(some.z, some.y, some.weight)
    line = Line(weights=fitted.dual_coef_[0], intercept=fitted.intercept_[0])
    return Kernel(vectors=fitted.support_vectors_, line=line, gamma=params["gamma"])


def estimator(unfitted: Any, data: Residuals, params: Params) -> Estimator:
    """Any scikit-learn regressor, with the site's seed and on one thread, like the others."""
    ours = {"random_state": data.seed, "n_jobs": 1}
    own = {
        name: ours[end] for name in unfitted.get_params() if (end := name.split("__")[-1]) in ours
    }
    weighted = {} if data.weight is None else {"sample_weight": data.weight}
    fitted = clone(unfitted).set_params(**{**own, **params}).fit(data.z, data.y, **weighted)
    return Estimator(estimator=fitted)
