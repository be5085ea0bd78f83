"""Linear fits: the ridge anchor, least squares, and the collinearity diagnosis."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from firedamp.modelling.examples import Split
from firedamp.modelling.parts import Line
from firedamp.stored import Floats

# Per row, on standardised columns.
PENALTIES = np.logspace(-5, 2, 29)


def ridge(z: Floats, y: Floats, folds: list[Split], signs: Floats, overlap: int = 1) -> Line:
    """Ridge on centred columns. A weight keeps the sign given for it, if any.

    On few rows, cross-validation picks erratic penalties, and the marginal likelihood is fooled by
    near-twins. The penalty midway between their choices predicts better than either.
    In a series, `overlap` neighbouring rows tell about as much as one.
    """
    spread = z.std(axis=0)
    spread[spread == 0] = 1.0
    z = z / spread
    errors = np.zeros(len(PENALTIES))
    for train, test in folds:
        centre, mean = z[train].mean(axis=0), y[train].mean()
        weights = _ridges(z[train] - centre, y[train] - mean)[0]
        errors += (((z[test] - centre) @ weights + mean - y[test, None]) ** 2).sum(axis=0)
    penalty = PENALTIES[(errors.argmin() + _ridges(z, y - y.mean(), overlap)[1].argmin() + 1) // 2]
    gram = z.T @ z / len(z) + penalty * np.eye(z.shape[1])
    root = np.linalg.cholesky(gram)
    goal = np.linalg.solve(root, z.T @ (y - y.mean()) / len(z))
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    fitted = lsq_linear(root.T, goal, bounds, method="bvls").x
    return Line(weights=fitted / spread, intercept=y.mean())


def _ridges(z: Floats, y: Floats, overlap: int = 1) -> tuple[Floats, Floats]:
    """For each penalty: the weights, and −2 times the log marginal likelihood."""
    values, vectors = np.linalg.eigh(z.T @ z / len(z))
    pull = (vectors.T @ (z.T @ y) / len(z))[:, None]
    shrunk = pull / (values[:, None] + PENALTIES)
    left = np.maximum(y.var() - (pull * shrunk).sum(axis=0), 1e-300)
    complexity = np.log1p(values[:, None] / PENALTIES).sum(axis=0)
    return vectors @ shrunk, (len(y) - 1) / overlap * np.log(left) + complexity


def least_squares(z: Floats, y: Floats) -> Line:
    """Multiple regression on centred columns."""
    return Line(weights=np.linalg.lstsq(z, y - y.mean())[0], intercept=y.mean())


@dataclass(frozen=True)
class Collinearity:
    """Each column's variance inflation factor, and the condition number of them all."""

    inflation: Floats
    condition: float

    @property
    def present(self) -> bool:
        """By the customary thresholds: an inflation above 10 or a condition number above 30."""
        return bool(self.inflation.max() > 10 or self.condition > 30)


def collinearity(z: Floats) -> Collinearity:
    """Diagnose centred columns. Constant ones have an inflation of 1."""
    spread = z.std(axis=0)
    scaled = z / np.where(spread > 0, spread, 1.0)
    correlation = scaled.T @ scaled / len(z)
    np.fill_diagonal(correlation, 1.0)
    values, vectors = np.linalg.eigh(correlation)
    values = np.maximum(values, 1e-12)
    return Collinearity((vectors**2 / values).sum(axis=1), float(np.sqrt(values[-1] / values[0])))
