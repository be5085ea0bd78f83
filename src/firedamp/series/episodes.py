"""Warnings as an engineer counts them: crossings caught, lead time and false warnings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from firedamp.core.stored import Flags, Floats, Ints
from firedamp.evaluation.metrics import auc, finite
from firedamp.series.grid import SECOND

LEAST_CHANCE = 0.05
"""A warning is never given for a smaller chance, however many false ones the site would bear."""
LONGEST_EPISODE = 1800 * SECOND
NEAR_LIMIT = 0.9
"""To warn when the reading is at this share of the limit is the rule that a forecast must beat."""


@dataclass(frozen=True)
class ScoredSteps:
    """Scored steps. Only those still below the limit count: high gas is no feat to foresee."""

    rows: Ints
    below: Flags
    crosses: Flags
    """Whether the limit was reached within the horizon."""
    horizon_steps: int
    step_nanoseconds: int

    @classmethod
    def of(
        cls, rows: Ints, reading: Floats, actual: Floats, limit: float, steps: int, step: int
    ) -> Self:
        return cls(rows, (reading < limit) | (steps == 0), actual >= limit, steps, step)

    def false_per_day(self, warned: Flags) -> float:
        """Warnings less than a horizon apart are one episode: false if no crossing followed.

        An episode counts anew every half hour, or else a warning that never stops would be free.
        """
        on = warned & self.below
        rows = self.rows[on]
        begins = np.diff(rows, prepend=-np.inf) > max(1, self.horizon_steps)
        lasted = rows - np.maximum.accumulate(np.where(begins, rows, 0))
        part = lasted // max(1, 3 * self.horizon_steps, LONGEST_EPISODE // self.step_nanoseconds)
        episode = np.cumsum(begins | (np.diff(part, prepend=0) > 0))
        false = episode.max(initial=0) - len(np.unique(episode[self.crosses[on]]))
        return float(false / (len(self.rows) * self.step_nanoseconds / (86400 * SECOND)))

    def leads(self, warned: Flags) -> Floats:
        """For each crossing, the seconds from the first warning in the horizon before it, or NaN.

        A reading that returns to the limit within a horizon continues the same crossing.
        """
        high = self.rows[self.crosses]
        if self.horizon_steps:
            # The step that crosses is itself unscored when an outage follows it.
            next_steps = self.rows[self.below & self.crosses] + 1
            high = np.union1d(self.rows[~self.below], np.setdiff1d(next_steps, self.rows))
        crossings = high[np.diff(high, prepend=self.rows[0]) > max(1, self.horizon_steps)]
        times = np.append(self.rows[warned & self.below], np.inf)
        lead = crossings - times[np.searchsorted(times, crossings - self.horizon_steps)]
        return np.where(lead >= 0, lead * self.step_nanoseconds / SECOND, np.nan)

    def threshold(self, chance: Floats, false_per_day: float) -> float:
        """The lowest chance to warn at that keeps to the rate."""
        candidates = np.linspace(LEAST_CHANCE, 0.99, 95).tolist()
        return next((c for c in candidates if self.false_per_day(chance >= c) <= false_per_day), 1)


def warning_metrics(
    scored: pd.DataFrame, limit: float | None, steps: int, step: int
) -> dict[str, float]:
    """How well one horizon's answers warned, beside the simple rule."""
    if limit is None or (answered := scored.dropna(subset="prediction")).empty:
        return {}
    rows, reading, actual = (answered[name].to_numpy() for name in ("row", "baseline", "actual"))
    tested = ScoredSteps.of(rows, reading, actual, limit, steps, step)
    found: dict[str, float] = {}
    for prefix, chance, warned in (
        ("", answered["p_exceed"].to_numpy(), answered["warning"].to_numpy(bool)),
        ("baseline_", reading, reading >= NEAR_LIMIT * limit),
    ):
        leads = pd.Series(tested.leads(warned))
        found["crossings"] = len(leads)
        found[f"{prefix}auc"] = auc(tested.crosses[tested.below], chance[tested.below])
        found[f"{prefix}crossings_caught"] = leads.count()
        found[f"{prefix}lead_seconds"] = leads.dropna().median() if leads.count() else np.nan
        found[f"{prefix}false_warnings_per_day"] = tested.false_per_day(warned)
    return finite(found)
