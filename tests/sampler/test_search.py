"""The improved variant finds optima, wherever they lie and whatever the space is made of."""

import math

import numpy as np
import optuna
import pytest

from firedamp import WOASampler


def search(objective, trials=200, seed=0, **options):
    study = optuna.create_study(sampler=WOASampler(trials, seed=seed, **options))
    study.optimize(objective, n_trials=trials)
    return study


def point(trial, dimensions, low=-5, high=5):
    return np.array([trial.suggest_float(f"x{i}", low, high) for i in range(dimensions)])


def slanted_valley(optimum):
    """An ill-conditioned, rotated bowl that no quadratic fits."""
    size = len(optimum)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    return lambda trial: float(
        np.logspace(0, 2, size) @ abs(rotation @ (point(trial, size) - optimum)) ** 1.5
    )


@pytest.mark.parametrize("optimum", [(3, -2, 1, 4), (5, -5, 1, 4.9)], ids=["inside", "on bounds"])
def test_regret_is_under_a_tenth_of_the_paper_variants(optimum):
    def log_regret(variant):
        runs = [search(slanted_valley(optimum), 300, seed, variant=variant) for seed in range(3)]
        return np.mean([math.log10(study.best_value) for study in runs])

    assert log_regret("improved") < log_regret("paper") - 1


def test_moving_the_origin_moves_every_proposal_with_it():
    def offsets(origin):
        def objective(trial):
            return abs(point(trial, 3, origin - 5, origin + 5) - origin - 2).sum()

        return np.array([list(t.params.values()) for t in search(objective, 60).trials]) - origin

    np.testing.assert_allclose(offsets(0), offsets(100), atol=1e-6)


def test_a_quadratic_is_solved_almost_exactly():
    assert search(lambda t: ((point(t, 5) - 3) ** 2).sum(), 100).best_value < 1e-12


def test_a_mixed_space_is_solved():
    def objective(trial):
        return (
            math.log(trial.suggest_float("rate", 1e-6, 1, log=True) / 1e-4) ** 2
            + abs(trial.suggest_int("depth", 1, 12) - 9)
            + abs(trial.suggest_float("share", 0, 1, step=0.1) - 0.3)
            + (trial.suggest_categorical("kind", ["a", None, 3]) != 3)
        )

    expected = {"rate": 1e-4, "depth": 9, "share": 0.3, "kind": 3}
    assert search(objective, 300).best_params == pytest.approx(expected, rel=0.05)


def test_the_better_branch_of_a_conditional_space_is_refined():
    def objective(trial):
        if trial.suggest_categorical("model", ["line", "tree"]) == "line":
            return 1 + trial.suggest_float("penalty", 0, 1)
        return abs(trial.suggest_float("u", 0, 1) - 0.7) + abs(trial.suggest_float("v", 0, 1) - 0.2)

    assert search(objective).best_value < 0.01


def test_the_search_ends_on_the_edge_of_a_constraint():
    def objective(trial):
        x = point(trial, 2)
        trial.set_constraint("sum", 4 - x.sum())
        return x @ x

    assert 8 <= search(objective, 300).best_value < 8.2


def test_a_discrete_space_is_searched_without_repeats():
    def objective(trial):
        return sum(abs(trial.suggest_int(name, 0, 20) - 6) for name in "abc")

    study = search(objective, 100)
    assert study.best_value == 0
    assert len({tuple(trial.params.values()) for trial in study.trials}) >= 97


def test_the_first_generation_covers_every_tenth_of_each_range():
    trials = search(lambda t: point(t, 2, 0, 10).sum(), 10).trials
    for name in ("x0", "x1"):
        assert sorted(int(trial.params[name]) for trial in trials) == list(range(10))


def test_a_stalled_search_starts_again():
    study = search(lambda t: max(abs(point(t, 2) - 3).sum(), 0.5), 300)
    tenths = np.array([trial.params["x0"] + 5 for trial in study.trials], dtype=int)
    assert any(len(set(generation)) == 10 for generation in tenths.reshape(-1, 10)[1:])


@pytest.mark.parametrize("variant", ["improved", "paper"])
def test_the_search_goes_on_past_the_budget(variant):
    study = optuna.create_study(sampler=WOASampler(30, variant=variant, seed=0))
    study.optimize(slanted_valley((3, -2, 1)), n_trials=300)
    values = [trial.value for trial in study.trials]
    assert min(values) < min(values[:30])
    assert np.median(values[-90:]) < np.median(values[:10])


def test_a_long_history_from_another_sampler_is_built_upon():
    objective = slanted_valley((3, -2, 1))
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(objective, n_trials=500)
    ninth_best = sorted(trial.value for trial in study.trials)[8]
    study.sampler = WOASampler(seed=0)
    trial = study.ask()
    assert study.sampler.score_to_beat(study, trial) == ninth_best
