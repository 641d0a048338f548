"""The long stages that workers are in, such as tagging, for the terminal and the dashboard."""

from collections.abc import Iterable
from contextlib import suppress

from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import ExperimentFolder, read_json
from idiomsearch.experiment.lease import is_live
from idiomsearch.experiment.records import Record, Trial
from idiomsearch.experiment.remaining_work import shown_trials

PULSES = "pulses"
"""A folder with a file for each worker. Each attempt has one, and before the trials the root."""


class Stage(Record):
    name: str
    trial_id: str = ""
    share: float
    seconds_left: float | None

    def __str__(self) -> str:
        line = f"{self.trial_id} {self.name}: {self.share:.0%}".strip()
        if (left := self.seconds_left) is None:
            return line
        return f"{line}, about {f'{left / 60:.0f} min' if left >= 90 else f'{left:.0f} s'} left"


class Pulse(Record):
    stage: Stage | None = None


def stages_of(experiment: ExperimentFolder, running: Iterable[Trial]) -> list[Stage]:
    """The stages that these trials are in. With no trial, that of the whole search."""
    stages = []
    for folder in [experiment.attempt_folder(trial) for trial in running] or [experiment.root]:
        with suppress(FileNotFoundError, StorageError):  # a file may go, or be half written
            found = (read_json(file, Pulse) for file in (folder / PULSES).children())
            stages += [pulse.stage for pulse in found if pulse.stage][:1]
    return stages


def current_stages(experiment: ExperimentFolder) -> list[Stage]:
    """Empty unless a driver is at work."""
    if not is_live(experiment.root):
        return []
    running = [t for t in shown_trials(experiment) if t.status == "running" and t.attempt]
    return stages_of(experiment, []) or (stages_of(experiment, running) if running else [])
