"""What the two variants have in common."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from firedamp.sampler._space import Axes, Params


class Score(NamedTuple):
    """Lower is better: first the summed constraint violation, then the loss."""

    violation: float
    loss: float


UNSCORED = Score(math.inf, math.inf)


class Whale(NamedTuple):
    """A finished trial. One that was pruned or failed is ``UNSCORED``.

    ``moved`` is false for one that no pod proposed: drawn afresh, enqueued, or another sampler's.
    """

    score: Score
    number: int
    params: Params
    moved: bool


class Pod(Protocol):
    """The state of a search, which depends only on the trials that it was shown."""

    def admit(self, whale: Whale) -> None:
        """Take note of a finished trial."""

    def bar(self, number: int, newcomers: list[Whale]) -> Score:
        """Return the score that trial ``number`` must beat, given earlier trials yet to admit.

        Unless it does, ``admit`` must treat it exactly as if it were unscored.
        """

    def propose(self, generation: int, axes: Axes, rng: np.random.Generator) -> list[Params]:
        """Return parameters for each trial of a generation. Any left out are drawn afresh."""
