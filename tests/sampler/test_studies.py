"""Both variants under every way of running a study."""

import math
import pickle
import subprocess
import sys

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages import InMemoryStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from firedamp import WOASampler

SPACE = {
    "rate": FloatDistribution(1e-3, 1, log=True),
    "trees": IntDistribution(1, 500, log=True),
    "depth": IntDistribution(1, 9, step=2),
    "share": FloatDistribution(0.1, 1, step=0.1),
    "shift": FloatDistribution(-2, 3),
    "kind": CategoricalDistribution(["a", "b", None]),
    "fixed": IntDistribution(4, 4),
}


@pytest.fixture(params=["improved", "paper"])
def make(request):
    def make(n_trials=100, population_size=None, seed=0):
        return WOASampler(n_trials, population_size, request.param, seed)

    return make


def loss(params):
    return (
        math.log(params["rate"] * params["trees"] / 20) ** 2
        + abs(params["depth"] - 3)
        + params["share"]
        + (params["shift"] - 1) ** 2
        + (params["kind"] != "b")
    )


def run(study, trials, *, batch=1, score=loss, space=SPACE, prune=False):
    """Ask and tell in batches, pruning the trials that miss their bar if asked to."""
    sign = -1 if study.direction.name == "MAXIMIZE" else 1
    for _ in range(trials // batch):
        asked = [study.ask(space) for _ in range(batch)]
        bars = [study.sampler.score_to_beat(study, trial) if prune else None for trial in asked]
        for trial, bar in zip(asked, bars, strict=True):
            value = score(trial.params)
            if bar is not None and value >= sign * bar:
                study.tell(trial, state=TrialState.PRUNED)
            else:
                study.tell(trial, sign * value)
    return [trial.params for trial in study.get_trials(deepcopy=False)]


def new(sampler, **options):
    return optuna.create_study(sampler=sampler, **options)


def test_the_seed_decides_the_trials(make):
    assert run(new(make()), 30) == run(new(make()), 30) != run(new(make(seed=1)), 30)
    assert run(new(make(seed=None)), 2) != run(new(make(seed=None)), 2)


def test_the_order_of_suggestions_does_not_matter(make):
    assert run(new(make()), 50) == run(new(make()), 50, space=dict(reversed(SPACE.items())))


def test_maximising_mirrors_minimising(make):
    assert run(new(make()), 50) == run(new(make(), direction="maximize"), 50)


@pytest.mark.parametrize("budget", [20, 300, 1000])
def test_batches_of_ten_equal_a_sequential_study(make, budget):
    assert run(new(make(budget)), 60) == run(new(make(budget)), 60, batch=10)


@pytest.mark.parametrize("score", [loss, lambda p: max(round(loss(p)), 3)], ids=["smooth", "flat"])
@pytest.mark.parametrize(
    ("batch", "size", "direction"),
    [(1, 10, "minimize"), (10, None, "maximize"), (10, 7, "minimize")],
)
def test_pruning_the_losers_changes_nothing(make, batch, size, direction, score):
    full, cut = (new(make(200, size), direction=direction) for _ in range(2))
    for study in (full, cut):
        study.enqueue_trial({"rate": 0.1, "trees": 100})
    options = {"batch": batch, "score": score}
    assert run(full, 200, **options) == run(cut, 200, prune=True, **options)
    assert cut.best_trial.number == full.best_trial.number
    assert len(cut.get_trials(deepcopy=False, states=[TrialState.PRUNED])) > 60


def test_the_paper_variants_bar_is_the_best_so_far():
    study = new(WOASampler(variant="paper", seed=0))
    first = study.ask(SPACE)
    assert study.sampler.score_to_beat(study, first) is None
    study.tell(first, 99)
    for _ in range(45):
        trial = study.ask(SPACE)
        assert study.sampler.score_to_beat(study, trial) == study.best_value
        study.tell(trial, loss(trial.params))


def test_infeasible_trials_set_no_bar(make):
    study = new(make())
    for _ in range(20):
        trial = study.ask(SPACE)
        trial.set_constraint("memory", 1.0)
        study.tell(trial, loss(trial.params))
    assert study.sampler.score_to_beat(study, study.ask(SPACE)) is None


def test_a_resumed_study_equals_one_that_ran_through(make, tmp_path):
    for trials in (7, 26, 17):
        storage = JournalStorage(JournalFileBackend(str(tmp_path / "journal")))
        study = new(make(), storage=storage, study_name="s", load_if_exists=True)
        resumed = run(study, trials)
    assert resumed == run(new(make()), 50)


def test_a_study_survives_pickling(make):
    study = new(make())
    run(study, 25)
    assert run(pickle.loads(pickle.dumps(study)), 25) == run(study, 25)


def test_one_sampler_keeps_two_studies_apart(make):
    sampler = make()
    first = new(sampler)
    run(first, 30, score=lambda params: -loss(params))
    assert run(new(sampler), 30) == run(new(make()), 30)


def test_proposals_stay_in_range_whatever_the_objective_returns(make):
    outcomes = [math.nan, math.inf, optuna.TrialPruned(), KeyError(), 1e308, -1e308, -math.inf]

    def objective(trial):
        x, k = trial.suggest_float("x", 1e-9, 0.3, log=True), trial.suggest_int("k", -3, 9, step=3)
        outcome = outcomes[trial.number % 11] if trial.number % 11 < len(outcomes) else x - k
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    study = new(make())
    study.optimize(objective, n_trials=120, catch=KeyError)
    assert all(1e-9 <= t.params["x"] <= 0.3 and t.params["k"] % 3 == 0 for t in study.trials)
    assert all(-3 <= t.params["k"] <= 9 for t in study.trials)


def test_optuna_never_has_to_replace_a_proposal(make):
    study = new(make())
    for _ in range(100):
        trial = study.ask(SPACE)
        assert trial.relative_params.items() <= trial.params.items()
        study.tell(trial, -trial.params["rate"] - trial.params["share"] + trial.params["trees"])
    assert trial.relative_params.keys() == SPACE.keys() - {"fixed"}


def test_a_study_in_which_everything_fails_keeps_exploring(make):
    study = new(make())
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1) * math.nan, n_trials=80)
    assert len({trial.params["x"] for trial in study.trials}) == 80


def test_an_enqueued_trial_steers_the_search(make):
    def late_median(hint):
        study = new(make())
        study.enqueue_trial({"x": hint})
        study.optimize(lambda t: -abs(t.suggest_float("x", -1, 1)) - (t.number == 0), n_trials=100)
        return sorted(trial.params["x"] for trial in study.trials[50:])[25]

    assert late_median(-1.0) < 0 < late_median(1.0)


def test_an_abandoned_trial_does_not_block_the_search(make):
    study = new(make())
    study.ask(SPACE)
    run(study, 99)
    assert study.best_trial.number >= 20


def test_threads_share_a_sampler(make):
    study = new(make())
    study.optimize(lambda t: (t.suggest_float("x", 0, 9) - 6) ** 2, n_trials=100, n_jobs=4)
    assert len({trial.params["x"] for trial in study.trials[:10]}) == 10
    assert study.best_value < 0.5


def test_hyperband_sees_one_pod(make):
    def objective(trial):
        return (trial.suggest_float("x", 0, 9) - 6) ** 2

    plain, banded = new(make()), new(make(), pruner=optuna.pruners.HyperbandPruner(1, 9))
    for study in (plain, banded):
        study.optimize(objective, n_trials=40)
    assert [t.params for t in plain.trials] == [t.params for t in banded.trials]


def test_processes_share_a_storage_and_a_seed(tmp_path):
    worker = """
import sys, optuna
from optuna.storages.journal import JournalFileBackend
from firedamp import WOASampler
storage = optuna.storages.JournalStorage(JournalFileBackend(sys.argv[1]))
study = optuna.load_study(study_name="s", storage=storage, sampler=WOASampler(80, seed=0))
study.optimize(lambda t: sum((t.suggest_float(k, 0, 9) - 6) ** 2 for k in "xy"), n_trials=40)
"""
    path = str(tmp_path / "journal")
    study = optuna.create_study(study_name="s", storage=JournalStorage(JournalFileBackend(path)))
    workers = [subprocess.Popen([sys.executable, "-c", worker, path]) for _ in range(2)]
    assert [process.wait() for process in workers] == [0, 0]
    assert len({tuple(trial.params.values()) for trial in study.trials}) >= 75
    assert study.best_value < 0.01


def test_reads_per_trial_do_not_grow_with_the_study(make):
    class CountingStorage(InMemoryStorage):
        reads = 0

        def get_trial(self, trial_id):
            self.reads += 1
            return super().get_trial(trial_id)

        def get_all_trials(self, *args, **kwargs):
            trials = super().get_all_trials(*args, **kwargs)
            self.reads += len(trials)
            return trials

    storage = CountingStorage()
    study = new(make(), storage=storage)
    reads = []
    for _ in range(4):
        storage.reads = 0
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=50)
        reads.append(storage.reads)
    assert reads[3] <= reads[1]


def test_several_objectives_are_refused(make):
    with pytest.raises(ValueError, match=r"multi-objective.*WOASampler"):
        new(make(), directions=["minimize", "minimize"]).ask(SPACE)


@pytest.mark.parametrize(
    "option",
    [{"n_trials": 0}, {"n_trials": 2.5}, {"population_size": 1}, {"variant": "x"}, {"seed": -1}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        WOASampler(**option)
