"""What the two variants have in common."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from firedamp.sampler._space import Array, Axis


class Score(NamedTuple):
    """Lower is better: first the summed constraint violation, then the loss."""

    violation: float
    loss: float


UNSCORED = Score(math.inf, math.inf)


class Whale(NamedTuple):
    """A finished trial. One that was pruned or failed is ``UNSCORED``."""

    score: Score
    number: int
    params: Mapping[str, Any]


class Pod(Protocol):
    """The state of a search, which depends only on the trials it was shown."""

    def admit(self, whale: Whale) -> None:
        """Take note of a finished trial."""

    def bar(self, newcomers: list[Whale]) -> Score:
        """Return the score that a trial must beat to matter, after ``newcomers``."""

    def propose(
        self, number: int, axes: Mapping[str, Axis], rng: np.random.Generator
    ) -> Array | None:
        """Return a trial's position, NaN where it has no opinion; None to start afresh."""
