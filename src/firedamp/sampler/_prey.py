"""Guessing where the prey is from the places that scored well."""

import numpy as np

from firedamp.sampler._space import Array


def locate_prey(points: Array, losses: Array, *, interactions: bool) -> Array | None:
    """Fit a quadratic to the best points and step from the first towards its lowest point.

    ``points`` lie in the unit box, best first, and have finite ``losses``. With few points, terms
    are dropped, down to a plane; with too few even for that, the answer is None.
    """
    count, dimensions = points.shape
    plane = np.arange(0), np.arange(0)
    bowl = np.diag_indices(dimensions)
    shapes = [np.triu_indices(dimensions), bowl, plane] if interactions else [bowl, plane]
    affordable = [(i, j) for i, j in shapes if count >= dimensions + len(i) + 3]
    if not affordable or not dimensions:
        return None
    i, j = affordable[0]

    # Half as many points again as unknowns: enough to smooth, few enough to stay local.
    used = int(1.5 * (1 + dimensions + len(i))) + 2
    leader, offsets, losses = points[0], points[:used] - points[0], losses[:used]
    rise = losses / 2 - losses[0] / 2  # Halved, as the difference of huge penalties can overflow.
    if rise.max() == 0:
        return None
    scale = np.sqrt(np.mean(offsets**2, axis=0))
    z = offsets / np.where(scale > 0, scale, 1)
    terms = np.column_stack([np.ones(len(z)), z, z[:, i] * z[:, j]])
    coefficients = np.linalg.lstsq(terms, rise / rise.max(), rcond=None)[0]
    slope = coefficients[1 : dimensions + 1]
    half_hessian = np.zeros((dimensions, dimensions))
    half_hessian[i, j] = coefficients[dimensions + 1 :]

    # A coordinate pressed against a bound stays there, and the others adjust to that.
    free = ~(((leader <= 0) & (slope > 0)) | ((leader >= 1) & (slope < 0)))
    curvature, directions = np.linalg.eigh((half_hessian + half_hessian.T)[free][:, free])
    # Newton's step, downhill even on a saddle, and no longer than the points are spread.
    newton = (directions.T @ slope[free]) / np.maximum(abs(curvature), 1e-12)
    step = np.zeros(dimensions)
    step[free] = -directions @ np.clip(newton, -1, 1)
    return np.asarray(leader + step * scale)
