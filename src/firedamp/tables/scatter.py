"""How a table's errors grow with the prediction, and how they lean to one side."""

from typing import Self

import numpy as np
from scipy.optimize import nnls

from firedamp.core.stored import Floats, Stored
from firedamp.jobs.answers import conformal_quantile

LEAST_SIZE = 0.4
"""However low the prediction, its error is at least this share of the mean one."""
ROWS_IN_A_TAIL = 3
"""The lower bound may move in once so many errors are expected beyond it."""


class Scatter(Stored):
    """Multiples of the half-width. The defaults leave it even, and the same at every level."""

    lowest: float = 0.0
    growth: tuple[float, ...] = (1.0,)
    """A polynomial in the prediction's height above the lowest. No coefficient is negative."""
    above: float = 1.0
    below: float = 1.0

    @classmethod
    def fit(cls, predicted: Floats, errors: Floats, coverage: float) -> Self:
        if not (np.ptp(predicted) and np.ptp(sizes := abs(errors))):
            return cls()
        powers = np.vander(predicted - predicted.min(), 3, increasing=True)
        least, *rest = nnls(powers / powers.max(axis=0), sizes / sizes.mean())[0] / powers.max(
            axis=0
        )
        scatter = cls(lowest=predicted.min(), growth=(max(least, LEAST_SIZE), *rest))
        scaled, tail = errors / scatter.size(predicted), (1 - coverage) / 2
        half = conformal_quantile(abs(scaled), coverage) or np.inf
        above, below = (conformal_quantile(side * scaled, 1 - tail) / half for side in (1, -1))
        # Each tail is estimated from few rows, so the upper bound only ever moves out.
        has_tails = len(errors) * tail >= ROWS_IN_A_TAIL
        return scatter.replace(above=max(1.0, above), below=max(0.0, below) if has_tails else 1.0)

    def size(self, prediction: Floats) -> Floats:
        height = np.maximum(prediction - self.lowest, 0)
        return np.asarray(np.polynomial.polynomial.polyval(height, self.growth))
