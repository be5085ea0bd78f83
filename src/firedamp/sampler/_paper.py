"""WOA as published: equations 2-5 of the LASSO-WOA-XGBoost paper."""

import math
from collections.abc import Mapping

import numpy as np

from firedamp.sampler._pod import UNSCORED, Score, Whale
from firedamp.sampler._space import Array, Axis, positions


class PaperPod:
    """Every whale moves in every generation, and only the leader's score is remembered."""

    def __init__(self, size: int, n_trials: int) -> None:
        self._size = size
        self._t_max = max(math.ceil(n_trials / size) - 1, 1)
        self._whales: dict[int, Whale] = {}
        self._leader = Whale(UNSCORED, -1, {})

    def admit(self, whale: Whale) -> None:
        slot = whale.number % self._size
        if slot not in self._whales or self._whales[slot].number < whale.number:
            self._whales[slot] = whale
        if whale.score < self._leader.score:
            self._leader = whale

    def bar(self, newcomers: list[Whale]) -> Score:
        return min(whale.score for whale in [self._leader, *newcomers])

    def propose(
        self, number: int, axes: Mapping[str, Axis], rng: np.random.Generator
    ) -> Array | None:
        generation, slot = divmod(number, self._size)
        if self._leader.score == UNSCORED or slot not in self._whales:
            return None
        # Past the budget the schedule starts again, or `a` would turn negative and grow.
        a = 2 - 2 * ((generation - 1) % self._t_max) / self._t_max
        r1, r2, p, turn, pick = rng.random(5)
        whale = self._whales[slot]
        other = self._whales.get(int(pick * self._size), whale)

        # The equations depend on the origin, so they run in the parameters' own coordinates.
        start, width = np.array([(axis.start, axis.width) for axis in axes.values()]).T
        rows = positions(axes, (w.params for w in (whale, self._leader, other)))
        x, leader, stranger = start + width * np.where(np.isnan(rows), rng.random(rows.shape), rows)

        A, C, ell = 2 * a * r1 - a, 2 * r2, 2 * turn - 1
        if p >= 0.5:  # Spiral, equation 4, with b = 1.
            moved = leader + abs(leader - x) * math.exp(ell) * math.cos(2 * math.pi * ell)
        elif abs(A) < 1:  # Encircling, equation 3.
            moved = leader - A * abs(C * leader - x)
        else:  # Search, equation 5.
            moved = stranger - A * abs(C * stranger - x)
        return np.asarray((moved - start) / width)
