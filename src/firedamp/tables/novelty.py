"""How unlike the training rows a row is. Each factor may be in range, and their mix still new."""

from typing import Self

import numpy as np

from firedamp.core.stored import Floats, Stored, StoredFloats
from firedamp.jobs.answers import conformal_quantile
from firedamp.modelling.predictor import Fit

MOST_LANDMARKS = 1000
ROWS_AT_ONCE = 256
LEAST_USUAL_DISTANCE = 0.5
"""In standard deviations. Within the usual distance, being nearer still says little."""


class Novelty(Stored):
    """Half-widths that grow with the distance to the nearest of some encoded training rows."""

    landmarks: StoredFloats
    least: float
    per_distance: float

    @classmethod
    def calibrated(cls, fit: Fit, errors: Floats, coverage: float) -> Self:
        """`errors` are the sizes of the fit's, with the effect of the level taken out."""
        z = fit.predictor.encoder(fit.examples.x)
        marks = np.unique(np.linspace(0, len(z) - 1, MOST_LANDMARKS).astype(int))
        distances = np.concatenate(
            [_nearest(z[test], z[np.intersect1d(marks, train)]) for train, test in fit.splits]
        )
        usual = max(float(np.median(distances)), LEAST_USUAL_DISTANCE)
        return cls(
            landmarks=z[marks],
            least=conformal_quantile(errors, coverage),
            per_distance=conformal_quantile(errors / np.maximum(distances, usual), coverage),
        )

    def half_widths(self, z: Floats) -> Floats:
        return (self.per_distance * _nearest(z, self.landmarks)).clip(min=self.least)


def _nearest(z: Floats, landmarks: Floats) -> Floats:
    # The nearest landmark l has the largest z·l − ‖l‖²/2, which one product gives for many rows.
    weights = np.vstack([landmarks.T, -(landmarks**2).sum(axis=1) / 2]).astype("float32")
    rows = np.column_stack([z.clip(-1e9, 1e9), np.ones(len(z))]).astype("float32", order="C")
    parts = np.array_split(rows, len(z) // ROWS_AT_ONCE + 1)
    nearest = np.concatenate([(part @ weights).argmax(axis=1) for part in parts])
    return np.asarray(np.linalg.norm(z - landmarks[nearest], axis=1))
