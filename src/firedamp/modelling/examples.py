"""The table that both jobs become, and the ways to split it without a leak."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from firedamp.schemas.errors import InputError
from firedamp.stored import Floats, Ints

FEWEST_TO_FIT = 5


class Split(NamedTuple):
    """Positions of the rows to fit on and of the rows to score."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Examples:
    """Factors and their target.

    For a table, rows of one `group` always share a fold. For a series, `group` is the row's step
    on the time grid, and `gap` is how many steps ahead its label looks.
    """

    x: pd.DataFrame
    y: Floats
    group: Ints
    base: Floats
    """What an anchored model corrects: a series' current reading, and otherwise zero."""
    base_column: str | None = None
    """The same as a factor, for the recipes that do not start from it."""
    gap: int | None = None
    horizon: str = ""
    forced: frozenset[str] = frozenset()
    directions: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def floor(self) -> float:
        """Zero for a target that is never negative."""
        return 0.0 if self.y.min() >= 0 else -np.inf

    def take(self, rows: Ints) -> Self:
        return replace(
            self, x=self.x.iloc[rows], y=self.y[rows], group=self.group[rows], base=self.base[rows]
        )

    def folds(self, count: int, seed: int) -> list[Split]:
        """Rolling origin for a series; for a table, shuffled folds that keep groups whole."""
        rows = np.arange(len(self))
        if self.gap is not None:
            # The first origin has two blocks behind it: one is too little to learn from.
            splits = [
                self.testing(part) for part in np.array_split(rows, count + 2)[2:] if len(part)
            ]
            if usable := [split for split in splits if len(split.train) >= FEWEST_TO_FIT]:
                return usable
            raise InputError(
                f"Too few readings for the horizon {self.horizon}: none are left to learn from "
                "once some are set aside for testing. Add readings, or shorten the horizon."
            )
        _, member, sizes = np.unique(self.group, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            member, sizes = rows, np.ones_like(rows)
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
        fold = (np.argsort(largest_first) % count)[member]
        return [Split(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]

    def testing(self, test: Ints) -> Split:
        """Score `test`, and fit on every row that cannot give it away."""
        if self.gap is not None:
            return Split(np.flatnonzero(self.group + self.gap < self.group[test[0]]), test)
        others = np.setdiff1d(np.arange(len(self)), test)
        strangers = others[~np.isin(self.group[others], self.group[test])]
        # Where most rows repeat a test row, repeats are what the model will meet in use too.
        return Split(strangers if 2 * len(strangers) >= len(others) else others, test)

    def holdout(self, size: float, *, whole_groups: bool = False) -> Split:
        """Hold out the last rows: a share of them, or an exact count that keeps its twins."""
        rows = np.arange(len(self))
        count = size if isinstance(size, int) else max(2, round(size * len(self)))
        if whole_groups:
            newest_first = pd.unique(self.group[::-1])
            reached = np.cumsum(np.bincount(self.group)[newest_first])
            last = newest_first[: min(int(np.searchsorted(reached, count)) + 1, len(reached) - 1)]
            return self.testing(rows[np.isin(self.group, last)])
        if isinstance(size, int) and self.gap is None:
            return Split(rows[:-count], rows[-count:])
        return self.testing(rows[-count:])
