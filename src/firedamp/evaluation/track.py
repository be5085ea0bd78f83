"""The live model's track record on rows that it had not seen, and whether it has been wrong."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betainc

from firedamp.core.stored import Stored
from firedamp.evaluation.metrics import robust_deviation

FEWEST_ROWS, MOST_ROWS = 40, 500
SIGNIFICANCE = 0.001
"""It is looked at every night and over several spans, and must seldom cry wolf."""
TOLERATED = {1: 1.5, -1: 3.0}
"""Multiples of the promised share of rows that may lie above `upper`, and below `lower`."""
MOST_INDEPENDENT_ROWS = 16
"""In one night, whose rows may all err alike."""
ROWS_TO_RECOVER = 8


class Track(Stored):
    """Oldest first. A refreshed model takes it over from the one that it replaces."""

    nights: tuple[int, ...] = ()
    errors: tuple[float, ...] = ()
    sides: tuple[int, ...] = ()
    """1 where the true value was above `upper`, −1 where it was below `lower`, and else 0."""

    def __add__(self, later: Self) -> Self:
        return self.replace(**{name: own + getattr(later, name) for name, own in self})

    @property
    def usual_error(self) -> float:
        """Zero while there are too few rows to tell."""
        return robust_deviation(np.array(self.errors)) if len(self.errors) >= FEWEST_ROWS else 0.0

    def last(self, rows: int) -> Self:
        return self.replace(**{name: own[-rows:] for name, own in self})

    def fault(self, coverage: float, overlap: int) -> str:
        """How the true values have lately left the bounds, if more often than chance allows."""
        sides = pd.Series(self.sides, self.nights, dtype=int)
        sizes = sides.groupby(level=0).size()[::-1]
        rows = sizes.cumsum().to_numpy()
        independent = (sizes / overlap).clip(upper=MOST_INDEPENDENT_ROWS).cumsum().to_numpy()
        for side, bound in ((1, "above the upper"), (-1, "below the lower")):
            escaped = (sides == side).groupby(level=0).sum()[::-1].cumsum().to_numpy()
            count, tolerated = escaped / rows * independent, TOLERATED[side] * (1 - coverage) / 2
            # The binomial chance of so many or more, for the last night, the last two, and so on.
            chances = betainc(count, independent - count + 1, min(tolerated, 0.9))
            if len(chances) and chances[span := chances.argmin()] < SIGNIFICANCE:
                return (
                    f"{escaped[span]:,} of the last {rows[span]:,} true values were {bound} bound."
                )
        return ""

    def since_recovery(self, coverage: float) -> Self:
        """Only the newest rows, if those keep to the bounds again."""
        rows = max(ROWS_TO_RECOVER, self.nights.count(self.nights[-1])) if self.nights else 0
        recent = self.last(rows)
        return recent if rows and np.abs(recent.sides).mean() <= 1.5 * (1 - coverage) else self
