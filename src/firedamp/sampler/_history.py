"""Reading a study into a pod, each trial once."""

import numpy as np
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from firedamp.sampler._pod import UNSCORED, Pod, Score, Whale
from firedamp.sampler._space import Axis, Params

# The system attribute that marks a trial as proposed by a pod.
MOVED = "woa:moved"


class History:
    """A cache of what a study's storage says. Dropping it loses nothing but time."""

    def __init__(self, pod: Pod, seed: int) -> None:
        self._pod = pod
        self._seed = seed
        self._plans: dict[int, list[Params]] = {}
        self.axes: dict[str, Axis] = {}
        self._read_up_to = 0
        self._unfinished: list[int] = []

    def catch_up(self, study: Study, stop: int) -> None:
        """Show the pod every finished trial numbered below ``stop`` that it has not seen."""
        trials = self._unread(study, stop)
        self._read_up_to = max(self._read_up_to, stop)
        self._unfinished = [trial.number for trial in trials if not trial.state.is_finished()]
        for trial in trials:
            if trial.state.is_finished():
                self._learn_axes(trial)
                self._pod.admit(_whale(study, trial))
                self._plans.clear()

    def plan(self, generation: int) -> list[Params]:
        """Return the pod's proposals for a generation."""
        if generation not in self._plans:
            rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[generation]))
            self._plans[generation] = self._pod.propose(generation, self.axes, rng)
        return self._plans[generation]

    def bar(self, study: Study, number: int) -> Score:
        """Return the score to beat, counting finished trials of the same generation too."""
        finished = [trial for trial in self._unread(study, number) if trial.state.is_finished()]
        return self._pod.bar(number, [_whale(study, t) for t in finished if t.number < number])

    def _unread(self, study: Study, stop: int) -> list[FrozenTrial]:
        # Optuna's public interface lists all trials or none, at a cost that grows with the study.
        storage = study._storage
        return [
            storage.get_trial(storage.get_trial_id_from_study_id_trial_number(study._study_id, n))
            for n in [*self._unfinished, *range(self._read_up_to, stop)]
        ]

    def _learn_axes(self, trial: FrozenTrial) -> None:
        for name, distribution in trial.distributions.items():
            known = self.axes.get(name)
            if (known and known.distribution == distribution) or distribution.single():
                continue
            axis = Axis(distribution)
            # A range that depends on another parameter is searched at its widest.
            if known is None or not axis.lies_within(known):
                # Sorted, so that the order of the `suggest` calls does not matter.
                self.axes = dict(sorted({**self.axes, name: axis}.items()))


def _whale(study: Study, trial: FrozenTrial) -> Whale:
    params = {k: v for k, v in trial.params.items() if not trial.distributions[k].single()}
    moved = MOVED in trial.system_attrs
    if trial.state != TrialState.COMPLETE or trial.value is None:
        return Whale(UNSCORED, trial.number, params, moved)
    violation = sum(max(value, 0.0) for value in trial.constraints.values())
    loss = -trial.value if study.direction == StudyDirection.MAXIMIZE else trial.value
    return Whale(Score(violation, loss), trial.number, params, moved)
