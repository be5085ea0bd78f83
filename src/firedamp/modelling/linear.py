"""Linear fits: the ridge anchor, least squares, and the collinearity diagnosis."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from firedamp.modelling.examples import Split
from firedamp.modelling.parts import Line
from firedamp.stored import Floats

# Per row, on standardised columns.
PENALTIES = np.logspace(-5, 2, 29)


def ridge(z: Floats, y: Floats, folds: list[Split], signs: Floats) -> Line:
    """Ridge with a cross-validated penalty. A weight keeps the sign given for it, if any."""
    spread = z.std(axis=0)
    spread[spread == 0] = 1.0
    z = z / spread
    errors = np.zeros(len(PENALTIES))
    for train, test in folds:
        centre, mean = z[train].mean(axis=0), y[train].mean()
        a = z[train] - centre
        values, vectors = np.linalg.eigh(a.T @ a / len(a))
        pull = vectors.T @ (a.T @ (y[train] - mean)) / len(a)
        weights = vectors @ (pull[:, None] / (values[:, None] + PENALTIES))
        errors += (((z[test] - centre) @ weights + mean - y[test, None]) ** 2).sum(axis=0)
    gram = z.T @ z / len(z) + PENALTIES[errors.argmin()] * np.eye(z.shape[1])
    root = np.linalg.cholesky(gram)
    goal = np.linalg.solve(root, z.T @ (y - y.mean()) / len(z))
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    fitted = lsq_linear(root.T, goal, bounds, method="bvls").x
    return Line(weights=fitted / spread, intercept=y.mean())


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
