"""LASSO with its alpha chosen by cross-validation (first paper, equation 1 and section 3.2)."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path_gram, lasso_path

from firedamp.core.stored import Floats
from firedamp.modelling.examples import Split
from firedamp.modelling.linear import Sample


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


def cross_validated(sample: Sample, folds: list[Split], solver: str) -> LassoPath:
    """Try 40 alphas, from the one that drops every column down to a thousandth of it."""
    z, y = sample.centred()
    alphas = (abs(z.T @ y).max() / len(y) or 1.0) * np.logspace(0, -3, 40)
    errors = np.zeros(len(alphas))
    for train, test in (map(sample.take, split) for split in folds):
        errors += test.squared_errors(solve(train, alphas, solver), train)
    scored = sum(len(fold.test) for fold in folds)
    return LassoPath(alphas, solve(sample, alphas, solver), np.sqrt(errors / scored))


def solve(sample: Sample, alphas: Floats, solver: str) -> Floats:
    """The weights that minimise ‖y − z·w‖² / 2n + alpha·‖w‖₁, for each of the falling `alphas`."""
    z, y = sample.centred()
    # LARS stops on an absolute tolerance, so the target's unit is taken out.
    unit = y.std() or 1.0
    z, y, alphas = np.asfortranarray(z), y / unit, alphas / unit
    gram, zy = np.ascontiguousarray(z.T @ z), z.T @ y
    with warnings.catch_warnings():
        # Near-identical columns converge slowly at the smallest alphas, which then lose anyway.
        warnings.simplefilter("ignore", ConvergenceWarning)
        if solver == "lars":
            knots, _, path = lars_path_gram(
                zy, gram, n_samples=len(y), method="lasso", alpha_min=alphas[-1]
            )
            weights = np.array([np.interp(alphas, knots[::-1], row[::-1]) for row in path])
        else:
            weights = lasso_path(z, y, alphas=alphas, precompute=gram, Xy=zy, check_input=False)[1]
    return np.asarray(np.where(abs(weights) > 1e-10, weights * unit, 0.0))
