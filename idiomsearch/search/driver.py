"""The one writer of an experiment's records: it launches, commits and retries trials."""

import time
import uuid
from collections import Counter, deque
from contextlib import suppress

from idiomsearch.errors import DamagedFileError, IdiomSearchError, StorageError
from idiomsearch.experiment.folder import ExperimentFolder, read_json
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Outcome, Trial
from idiomsearch.experiment.retention import Retention
from idiomsearch.experiment.rungs import Rungs, write_cutoffs
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.planner import Planner
from idiomsearch.search.progress import Progress
from idiomsearch.search.request import Request
from idiomsearch.training.job import STATE_FILE, Job

_FAILURES_TO_GIVE_UP = 3
_LOST = "its worker was lost, as when it is killed, runs out of memory or its node goes down"


class Driver:
    """Knows nothing of how a job is run. Trials that were cut off or failed come first."""

    def __init__(
        self,
        experiment: ExperimentFolder,
        manifest: Manifest,
        request: Request,
        progress: Progress,
        *,
        only_retrained: bool = False,
    ) -> None:
        """With `only_retrained`, a search that is unfinished here is left as it is."""
        self.experiment, self.manifest, self.space = experiment, manifest, manifest.space
        self._request, self._progress = request, progress
        self.running: dict[str, Job] = {}
        self._errors: Counter[str] = Counter()
        self._reported_failures: dict[str, Outcome] = {}
        self._failures = 0
        self._table_is_stale = True
        self._table_next = 0.0

        trials = experiment.trials()
        ended = [trial for trial in trials if trial.status not in ("running", "failed")]
        self._any_trained = bool(ended)
        self._retention = Retention(experiment, self.space.resources.checkpoint_budget, ended)
        self._rungs = Rungs(self.space.search)
        self._cutoffs: list[float] | None = None
        self.planner = Planner(self.space, trials, manifest.proposals, only_retrained)
        for trial in ended:
            self._add_to_rungs(trial)
        self._publish_cutoffs()
        self._waiting: deque[Trial] = deque()
        for trial in self.planner.unfinished():
            self._take_up(trial)
        progress.begin(self.planner)

    def launch(self) -> Job | None:
        """Record the next trial and return its job; None if there is nothing to start just now."""
        trial = self._waiting.popleft() if self._waiting else self.planner.next_trial()
        if trial is None:
            return None
        number = trial.attempts + 1
        changes = {
            "attempt": f"{number:03d}-{uuid.uuid4().hex[:8]}",
            "attempts": number,
            "started_at": trial.started_at or time.time(),
        }
        trial = trial.model_copy(update=changes)
        self._record(trial)
        self.running[trial.trial_id] = self._job(trial)
        self._progress.trial_changed(trial)
        return self.running[trial.trial_id]

    def report(self, trial_id: str, outcome: Outcome) -> None:
        """A running trial has been evaluated, or has met an error."""
        if outcome.status == "failed":  # its worker may be unable to write that down
            self._reported_failures[trial_id] = outcome
        elif outcome.status == "running":
            trial = self.running[trial_id].trial.model_copy(update={"outcome": outcome})
            self._record(trial)
            self._add_to_rungs(trial)
            self._publish_cutoffs()
            self._progress.trial_changed(trial)

    def finish(self, trial_id: str) -> None:
        """An attempt has ended, well or not. Raises if there is no point in going on."""
        job = self.running.pop(trial_id)
        reported = self._reported_failures.pop(trial_id, None)
        try:
            outcome = _read_outcome(job) or reported or Outcome(status="failed", reason=_LOST)
        except StorageError:
            if reported is None:
                raise  # the file may hold a result, which the next run will commit
            outcome = reported
        if outcome.status != "failed":
            self._commit(job, outcome)
            return
        trial = self.planner.trials[trial_id]
        self._errors[trial_id] += 1
        if self._errors[trial_id] <= self.space.search.retries:
            self._progress.note(f"{trial_id} is tried again: {outcome.reason}")
            self._waiting.append(trial)
            return
        failed = trial.outcome.model_copy(update={"status": "failed", "reason": outcome.reason})
        self._end(trial, failed)
        self._failures += 1
        if outcome.reason.startswith((StorageError.__name__, DamagedFileError.__name__)):
            raise StorageError(outcome.reason.partition(": ")[2])
        if self._failures >= _FAILURES_TO_GIVE_UP and not self._any_trained:
            raise everything_failed(self.experiment, outcome.reason)

    def write_table(self, *, now: bool = False) -> None:
        """Bring `trials.parquet` up to date, spending at most a twentieth of the time on it."""
        if self._table_is_stale and (now or time.monotonic() >= self._table_next):
            began = time.monotonic()
            self.experiment.write_trial_table(self.planner.trials.values())
            self._table_is_stale, self._table_next = False, began + 20 * (time.monotonic() - began)

    def _take_up(self, trial: Trial) -> None:
        job = self._job(trial)
        outcome = _read_outcome(job) if trial.attempt else None
        if outcome is not None and outcome.status != "failed":
            self._commit(job, outcome)  # its worker got to the end, and the driver didn't
            return
        self.experiment.predictions_file(trial.trial_id).delete()
        trial = trial.model_copy(update={"outcome": Outcome(), "ended_at": None})
        self.planner.record(trial)
        self._waiting.append(trial)

    def _commit(self, job: Job, outcome: Outcome) -> None:
        trial_id = job.trial.trial_id
        if outcome.dev_f1 is not None:
            job.predictions_file.copy_to(self.experiment.predictions_file(trial_id))
        trial = self._end(job.trial, outcome)
        self._any_trained = True
        self._add_to_rungs(trial)
        self._publish_cutoffs()
        for attempt in self.experiment.attempts_folder(trial_id).children():
            if attempt != job.folder or trial.status != "complete":
                attempt.delete()
        for leftover in (job.folder / STATE_FILE, job.predictions_file, job.outcome_file):
            leftover.delete()
        self._retention.add(trial)

    def _end(self, trial: Trial, outcome: Outcome) -> Trial:
        trial = trial.model_copy(update={"outcome": outcome, "ended_at": time.time()})
        self._record(trial)
        self._progress.trial_changed(trial)
        return trial

    def _record(self, trial: Trial) -> None:
        self.experiment.write_trial(trial)
        self.planner.record(trial)
        self._table_is_stale = True

    def _add_to_rungs(self, trial: Trial) -> None:
        if self.planner.may_prune(trial):
            self._rungs.add(trial.trial_id, trial.outcome.curve)

    def _publish_cutoffs(self) -> None:
        if (cutoffs := self._rungs.cutoffs()) != self._cutoffs:
            write_cutoffs(self.experiment.root, cutoffs)
            self._cutoffs = cutoffs

    def _job(self, trial: Trial) -> Job:
        source, revision = self.manifest.starting_model(trial.configuration, self.experiment.root)
        return Job(
            trial=trial,
            space=self.space,
            backbone=Backbone(source, revision, self.space.resources.trust_remote_code),
            root=self.experiment.root,
            gpu=self._request.gpus > 0,
            gpu_share=self._request.gpus or 1,
            threads=self._request.threads,
            prunable=self.planner.may_prune(trial),
        )


def everything_failed(experiment: ExperimentFolder, reason: str) -> IdiomSearchError:
    return IdiomSearchError(
        f"Every trial has failed so far, the last because {reason.rstrip('.')}. The details are in "
        f"{experiment.root / 'logs'}. Mend the cause and run the same command again."
    )


def _read_outcome(job: Job) -> Outcome | None:
    with suppress(FileNotFoundError, DamagedFileError):
        outcome = read_json(job.outcome_file, Outcome)
        if outcome.dev_f1 is None or job.predictions_file.exists():
            return outcome
    return None
