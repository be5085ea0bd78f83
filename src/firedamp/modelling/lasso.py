"""LASSO with its alpha chosen by cross-validation (first paper, equation 1 and section 3.2)."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path_gram, lasso_path

from firedamp.modelling.examples import Split
from firedamp.stored import Floats


@dataclass(frozen=True)
class LassoPath:
    """The family of models, from the largest alpha to the smallest."""

    alphas: Floats
    weights: Floats
    """One row for each column of the matrix, one column for each alpha."""
    rmse: Floats

    @property
    def alpha(self) -> float:
        return float(self.alphas[self.rmse.argmin()])

    @property
    def coefficients(self) -> Floats:
        return self.weights[:, self.rmse.argmin()]


def cross_validated(z: Floats, y: Floats, folds: list[Split], solver: str) -> LassoPath:
    largest = abs(z.T @ (y - y.mean())).max() / len(y) or 1.0
    alphas = largest * np.logspace(0, -3, 40)
    errors = np.zeros(len(alphas))
    for train, test in folds:
        weights = solve(z[train], y[train], alphas, solver)
        predicted = (z[test] - z[train].mean(axis=0)) @ weights + y[train].mean()
        errors += ((predicted - y[test, None]) ** 2).sum(axis=0)
    scored = sum(len(fold.test) for fold in folds)
    return LassoPath(alphas, solve(z, y, alphas, solver), np.sqrt(errors / scored))


def solve(z: Floats, y: Floats, alphas: Floats, solver: str) -> Floats:
    """The weights that minimise ‖y − z·w‖² / 2n + alpha·‖w‖₁, for each of the falling `alphas`."""
    # LARS stops on an absolute tolerance, so the target's unit is taken out.
    unit = y.std() or 1.0
    z, y, alphas = np.asfortranarray(z - z.mean(axis=0)), (y - y.mean()) / unit, alphas / unit
    gram, pull = np.ascontiguousarray(z.T @ z), z.T @ y
    with warnings.catch_warnings():
        # Near-identical columns converge slowly at the smallest alphas, which then lose anyway.
        warnings.simplefilter("ignore", ConvergenceWarning)
        if solver == "lars":
            knots, _, path = lars_path_gram(
                pull, gram, n_samples=len(y), method="lasso", alpha_min=alphas[-1]
            )
            weights = np.array([np.interp(alphas, knots[::-1], row[::-1]) for row in path])
        else:
            weights = lasso_path(z, y, alphas=alphas, precompute=gram, Xy=pull, check_input=False)[
                1
            ]
    return np.asarray(np.where(abs(weights) > 1e-10, weights * unit, 0.0))
