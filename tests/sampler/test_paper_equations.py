"""The paper variant against equations 2-5, worked out one number at a time."""

import math

import numpy as np
import optuna
import pytest

from firedamp import WOASampler

BOUNDS = {"x": (-3.0, 7.0), "y": (10.0, 50.0)}
WHALES, T_MAX, SEED = 30, 4, 7


def loss(point):
    return (point["x"] - 2) ** 2 + abs(point["y"] - 31)


@pytest.mark.parametrize("t", [0, 1])
def test_a_generation_follows_the_equations(t):
    study = optuna.create_study(sampler=WOASampler(WHALES * (T_MAX + 1), WHALES, "paper", SEED))
    study.optimize(
        lambda trial: loss({k: trial.suggest_float(k, *BOUNDS[k]) for k in BOUNDS}),
        n_trials=WHALES * (t + 2),
    )
    points = [trial.params for trial in study.trials]
    before, after = points[-2 * WHALES : -WHALES], points[-WHALES:]
    leader = min(points[:-WHALES], key=loss)

    rng = np.random.default_rng(np.random.SeedSequence(SEED, spawn_key=[t + 1]))
    r1, r2, p, turn = rng.random((4, WHALES))
    strangers = rng.integers(WHALES, size=WHALES)
    a = 2 - 2 * t / T_MAX
    moves = set()
    for i, whale in enumerate(before):
        A, C, ell = 2 * a * r1[i] - a, 2 * r2[i], 2 * turn[i] - 1
        for name, (low, high) in BOUNDS.items():
            x, best, stranger = whale[name], leader[name], before[strangers[i]][name]
            if p[i] >= 0.5:
                moves.add("spiral")
                expected = best + abs(best - x) * math.exp(ell) * math.cos(2 * math.pi * ell)
            elif abs(A) < 1:
                moves.add("encircle")
                expected = best - A * abs(C * best - x)
            else:
                moves.add("search")
                expected = stranger - A * abs(C * stranger - x)
            assert after[i][name] == pytest.approx(min(max(expected, low), high))
    assert moves == {"spiral", "encircle", "search"}
