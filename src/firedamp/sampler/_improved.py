"""WOA without a pull towards the origin."""

import math
from collections.abc import Mapping

import numpy as np

from firedamp.sampler._pod import UNSCORED, Score, Whale
from firedamp.sampler._space import Array, Axis, positions


class ImprovedPod:
    """The best trials so far, from which each move starts."""

    def __init__(self, size: int, n_trials: int) -> None:
        self._size = size
        self._n_trials = n_trials
        self._whales: list[Whale] = []

    def admit(self, whale: Whale) -> None:
        if whale.score < self.bar([]):
            self._whales = sorted([*self._whales, whale])[: self._size]

    def bar(self, newcomers: list[Whale]) -> Score:
        scores = sorted(whale.score for whale in [*self._whales, *newcomers])
        return scores[self._size - 1] if len(scores) >= self._size else UNSCORED

    def propose(
        self, number: int, axes: Mapping[str, Axis], rng: np.random.Generator
    ) -> Array | None:
        if len(self._whales) < 2:
            return None
        pod = positions(axes, (whale.params for whale in self._whales))
        leader = pod[0]
        x, other = pod[rng.choice(len(pod), 2, replace=False)]
        a = 2 - number % self._n_trials / self._n_trials
        A, ell = a * rng.uniform(-1, 1, len(axes)), rng.uniform(-1, 1, len(axes))
        if rng.random() < 0.5:
            return np.asarray(leader + abs(other - x) * np.exp(ell) * np.cos(2 * math.pi * ell))
        return np.asarray(np.where(abs(A) < 1, leader, other) - A * abs(other - x))
