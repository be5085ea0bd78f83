"""What a sensor read in training, and how far a new reading is from that."""

from typing import Self

import numpy as np

from firedamp.bounds import excess
from firedamp.stored import Flags, Floats, Stored

ZERO_DRIFT = 0.2


class Familiar(Stored):
    least: float
    most: float
    faint: float
    """A tenth of nearly every reading. Below it a sensor is dying, or in another unit, even if
    training had a stray zero."""

    @classmethod
    def of(cls, signal: Floats) -> Self:
        values = signal[~np.isnan(signal)]
        least, low, most = np.quantile(values, [0, 0.01, 1]) if len(values) else np.zeros(3)
        return cls(least=least, most=most, faint=0.1 * low if low > 0 else -np.inf)

    def distance(self, now: Floats) -> Floats:
        """Beyond the range and a margin for slow drift, in widths of the range."""
        margin = 0.02 * (self.most - self.least)
        low, high = self.least - 0.1 * abs(self.least), self.most + 0.1 * abs(self.most)
        return np.maximum(excess(now, low - margin, high + margin), now < self.faint)

    def is_false(self, now: Floats) -> Flags:
        """So far below anything seen that it is a fault code, whatever its status."""
        width = self.most - self.least
        far_below = self.least - 0.1 * abs(self.least) - width
        newly_negative = min(self.least, 0) - ZERO_DRIFT - 0.1 * width
        return now < max(far_below, newly_negative)
