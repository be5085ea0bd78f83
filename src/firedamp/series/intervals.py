"""How far a forecast errs on each side, which depends on how volatile and how high the gas is."""

from typing import Self

import numpy as np

from firedamp.core.stored import Flags, Floats, Stored, StoredFloats
from firedamp.jobs.answers import conformal_quantile

KNOTS = 400
STRETCHES = 6
"""The halves take turns, in so many stretches of time."""
CHANCES = (np.arange(KNOTS) + 0.5) / KNOTS
SMOOTHING, LEAST_CONSTANT = 0.1, 0.2
"""In mean absolute errors: the rounding of the loss's corner, and the narrowest bound."""


class Intervals(Stored):
    """Conformalised quantile regression: `scales @ above` is the way up to the upper bound."""

    above: StoredFloats
    below: StoredFloats
    knots: StoredFloats
    """Evenly spaced quantiles of the errors, in units of the way up to the upper bound."""

    @classmethod
    def fit(cls, scales: Floats, errors: Floats, coverage: float) -> Self:
        """The first scale is a constant, and none is negative."""
        above, below = (_quantile(scales, side * errors, (1 + coverage) / 2) for side in (1, -1))
        return cls(above=above, below=below, knots=np.quantile(errors / (scales @ above), CHANCES))

    def chance_above(self, scaled: Floats) -> Floats:
        """Past the largest error seen, the chance keeps falling but never becomes zero."""
        inside = np.interp(scaled, self.knots, 1 - CHANCES)
        return np.asarray(inside / (1 + np.maximum(scaled - self.knots[-1], 0)) ** 2)


def _quantile(scales: Floats, errors: Floats, level: float) -> Floats:
    from scipy.optimize import minimize

    unit, sizes = abs(errors).mean() or 1e-9, scales.mean(axis=0)
    sizes[sizes == 0] = np.inf
    x, y = scales / sizes, errors / unit

    def pinball(weights: Floats, x: Floats, y: Floats) -> tuple[float, Floats]:
        # Its corner is rounded, so that a gradient method finds the bottom.
        miss = (y - x @ weights) / SMOOTHING
        loss = SMOOTHING * (np.logaddexp(0, miss) - (1 - level) * miss).mean()
        return loss, -x.T @ (np.tanh(miss / 2) / 2 + level - 0.5) / len(y)

    # Even a sensor that has long been still keeps some doubt.
    bounds = [(LEAST_CONSTANT, None)] + [(0, None)] * (x.shape[1] - 1)

    def fitted(rows: Flags) -> Floats:
        start = np.full(x.shape[1], LEAST_CONSTANT)
        return np.asarray(minimize(pinball, start, (x[rows], y[rows]), jac=True, bounds=bounds).x)

    # Each half of the errors calibrates the bound that was fitted on the other half.
    later = np.arange(len(y)) * STRETCHES // len(y) % 2 == 1
    scores = np.concatenate([y[rows] / (x[rows] @ fitted(~rows)) for rows in (later, ~later)])
    # Still hours are covered for free. That must not pay for narrower bounds in busy ones.
    factor = max(1.0, conformal_quantile(scores, level))
    return np.asarray(fitted(later | ~later) * factor * unit / sizes)
