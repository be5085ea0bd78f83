"""Reading a study into a pod, each trial once."""

from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from firedamp.sampler._pod import UNSCORED, Pod, Score, Whale
from firedamp.sampler._space import Axis


class History:
    """A cache of what a study's storage says. Dropping it loses nothing but time."""

    def __init__(self, pod: Pod) -> None:
        self.pod = pod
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
                self.pod.admit(_whale(study, trial))

    def peek(self, study: Study, stop: int) -> list[Whale]:
        """Return the trials that ``catch_up`` would show the pod."""
        trials = self._unread(study, stop)
        return [_whale(study, trial) for trial in trials if trial.state.is_finished()]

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
    if trial.state != TrialState.COMPLETE or trial.value is None:
        return Whale(UNSCORED, trial.number, trial.params)
    violation = sum(max(value, 0.0) for value in trial.constraints.values())
    loss = -trial.value if study.direction == StudyDirection.MAXIMIZE else trial.value
    return Whale(Score(violation, loss), trial.number, trial.params)
