"""Telling a bad configuration, which a search goes past, from a fault that fails every trial."""

from collections.abc import Iterable

from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.remaining_work import resume_command

_IN_A_ROW = 3
_IN_A_ROW_WITH_A_SUSPECT = 8


class TrialsKeepFailing(IdiomSearchError):
    def __init__(self, experiment: ExperimentFolder, what: str, reason: str) -> None:
        super().__init__(
            f"{what}, the last because {reason.rstrip('.')}. The details are in "
            f"{experiment.root / 'logs'}. Mend the cause, and run: {resume_command(experiment)}"
        )


class FailureStreak:
    """The proposals that have failed in this run since a trial last trained."""

    def __init__(self, trained: Iterable[Trial]) -> None:
        self.failed: dict[int, Trial] = {}
        self._worked = {value for trial in trained for value in trial.point.items()}

    def add(self, trial: Trial) -> None:
        if trial.status == "failed":
            self.failed[trial.proposal] = trial
        else:
            self.failed.clear()
            self._worked.update(trial.point.items())

    @property
    def is_too_long(self) -> bool:
        """It may grow longer if all share a value that never trained: the sampler will leave it."""
        points = [set(trial.point.items()) for trial in self.failed.values()]
        suspects = points and set.intersection(*points) - self._worked
        return len(points) >= (_IN_A_ROW_WITH_A_SUSPECT if suspects else _IN_A_ROW)
