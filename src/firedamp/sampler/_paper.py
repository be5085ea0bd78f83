"""WOA as published: equations 2-5 of the LASSO-WOA-XGBoost paper."""

import math

import numpy as np

from firedamp.sampler._pod import UNSCORED, Score, Whale
from firedamp.sampler._space import Axes, Params, to_params, to_positions


class PaperPod:
    """Every whale moves in every generation, and only the leader's score is remembered."""

    def __init__(self, size: int, n_trials: int) -> None:
        self._size = size
        self._t_max = max(math.ceil(n_trials / size) - 1, 1)
        self._whales: dict[int, Whale] = {}
        self._leader = Whale(UNSCORED, -1, {}, moved=False)

    def admit(self, whale: Whale) -> None:
        slot = whale.number % self._size
        if slot not in self._whales or self._whales[slot].number < whale.number:
            self._whales[slot] = whale
        if whale.score < self._leader.score:
            self._leader = whale

    def bar(self, number: int, newcomers: list[Whale]) -> Score:
        return min(whale.score for whale in [self._leader, *newcomers])

    def propose(self, generation: int, axes: Axes, rng: np.random.Generator) -> list[Params]:
        if self._leader.score == UNSCORED:
            return [{}] * self._size
        r1, r2, p, turn = rng.random((4, self._size, 1))
        strangers = rng.integers(self._size, size=self._size)
        whales = [self._whales[i].params if i in self._whales else {} for i in range(self._size)]
        rows = to_positions(axes, [self._leader.params, *whales])
        rows = np.where(np.isnan(rows), rng.random(rows.shape), rows)

        # The equations depend on the origin, so they run in the parameters' own coordinates.
        start, width = np.array([(axis.start, axis.width) for axis in axes.values()]).T
        leader, x = start + width * rows[0], start + width * rows[1:]

        # Past the budget the schedule starts again, or `a` would turn negative and grow.
        a = 2 - 2 * ((generation - 1) % self._t_max) / self._t_max
        A, C, ell = 2 * a * r1 - a, 2 * r2, 2 * turn - 1
        encircle = leader - A * abs(C * leader - x)  # Equation 3.
        spiral = leader + abs(leader - x) * np.exp(ell) * np.cos(2 * np.pi * ell)  # 4, with b = 1.
        search = x[strangers] - A * abs(C * x[strangers] - x)  # Equation 5.
        moved = np.where(p >= 0.5, spiral, np.where(abs(A) < 1, encircle, search))
        return [to_params(axes, row) for row in (moved - start) / width]
