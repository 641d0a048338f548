"""Keeping the trials' weights within a budget of bytes."""

from collections.abc import Iterable

from idiomsearch.experiment.ensembles import member_trials
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial


class Retention:
    """Deletes the worst trials' weights first. Records and predictions always stay.

    It spares the members of ensembles, and trials that were trained again to become members,
    even where that breaks the budget.
    """

    def __init__(
        self, experiment: ExperimentFolder, budget_bytes: int, trials: Iterable[Trial]
    ) -> None:
        self._experiment, self._budget_bytes = experiment, budget_bytes
        self._kept = [trial for trial in trials if experiment.has_weights(trial)]
        self._bytes = sum(trial.outcome.weights_bytes for trial in self._kept)

    def add(self, trial: Trial) -> None:
        if trial.status == "complete":
            self._kept.append(trial)
            self._bytes += trial.outcome.weights_bytes
            self.enforce()

    def enforce(self) -> None:
        if self._bytes <= self._budget_bytes:
            return
        members = member_trials(self._experiment)
        for trial in sorted(self._kept, key=lambda trial: trial.outcome.dev_f1 or 0):
            if self._bytes <= self._budget_bytes:
                break
            if trial.trial_id not in members and trial.retrain_of is None:
                self._experiment.attempts_folder(trial.trial_id).delete()
                self._kept.remove(trial)
                self._bytes -= trial.outcome.weights_bytes
