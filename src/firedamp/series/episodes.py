"""Warnings as an engineer counts them: crossings caught, lead time and false warnings."""

from dataclasses import dataclass

import numpy as np

from firedamp.series.grid import SECOND
from firedamp.stored import Flags, Floats, Ints

# A warning is never given for a smaller chance, however many false ones the site would bear.
LEAST_CHANCE = 0.05


@dataclass(frozen=True)
class Moments:
    """Scored steps. Only those still below the limit count: high gas is no feat to foresee."""

    rows: Ints
    below: Flags
    crosses: Flags
    """Whether the limit was reached within the horizon."""
    steps: int
    step: int

    def false_per_day(self, warned: Flags) -> float:
        """Warnings less than a horizon apart are one episode: false if no crossing followed.

        An episode counts anew every half hour, or else a warning that never stops would be free.
        """
        on = warned & self.below
        rows = self.rows[on]
        begins = np.diff(rows, prepend=-np.inf) > max(1, self.steps)
        lasted = rows - np.maximum.accumulate(np.where(begins, rows, 0))
        part = lasted // max(1, 3 * self.steps, 1800 * SECOND // self.step)
        episode = np.cumsum(begins | (np.diff(part, prepend=0) > 0))
        false = episode.max(initial=0) - len(np.unique(episode[self.crosses[on]]))
        return float(false / (len(self.rows) * self.step / (86400 * SECOND)))

    def leads(self, warned: Flags) -> Floats:
        """For each crossing, the seconds from the first warning in the horizon before it, or NaN.

        A reading that returns to the limit within a horizon continues the same crossing.
        """
        high = self.rows[self.crosses]
        if self.steps:
            # The step that crosses is itself unscored when an outage follows it.
            next_steps = self.rows[self.below & self.crosses] + 1
            high = np.union1d(self.rows[~self.below], np.setdiff1d(next_steps, self.rows))
        crossings = high[np.diff(high, prepend=self.rows[0]) > max(1, self.steps)]
        times = np.append(self.rows[warned & self.below], np.inf)
        lead = crossings - times[np.searchsorted(times, crossings - self.steps)]
        return np.where(lead >= 0, lead * self.step / SECOND, np.nan)

    def threshold(self, chance: Floats, false_per_day: float) -> float:
        """The lowest chance to warn at that keeps to the rate."""
        candidates = np.linspace(LEAST_CHANCE, 0.99, 95).tolist()
        return next(
            (c for c in candidates if self.false_per_day(chance >= c) <= false_per_day), 1.0
        )
