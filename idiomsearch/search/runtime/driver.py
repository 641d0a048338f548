"""The driver launches, retries and commits trials. Nothing else writes their records."""

import time
import uuid
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.errors import DamagedFileError, IdiomSearchError, StorageError, count_of
from idiomsearch.experiment.fold_pruning import why_behind
from idiomsearch.experiment.folder import ExperimentFolder, read_json
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Outcome, Trial
from idiomsearch.experiment.remaining_work import resume_command
from idiomsearch.experiment.retention import Retention
from idiomsearch.experiment.rungs import Rungs, write_cutoffs
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.runtime.progress import Progress
from idiomsearch.search.runtime.request import Request, Sharing
from idiomsearch.search.runtime.worker import lost
from idiomsearch.training.job import Job

_LOST = lost("its worker was lost, as when it is killed, runs out of memory or its node goes down")
_DROPPED = lost("it was cut off, and the revised space no longer holds its configuration")
_IN_A_ROW = 3
_IN_A_ROW_WITH_A_SUSPECT = 8


class Driver:
    """Hands out jobs and takes in their outcomes. Trials that were cut off or failed go first."""

    def __init__(
        self,
        experiment: ExperimentFolder,
        manifest: Manifest,
        planner: Planner,
        request: Request,
        progress: Progress,
        code: Code = NO_CODE,
    ) -> None:
        self.experiment, self.manifest, self.space = experiment, manifest, manifest.space
        self._request, self.progress, self._code = request, progress, code
        self.running: dict[str, Job] = {}
        self.sharing = Sharing(request)
        self._errors: Counter[str] = Counter()
        self._endings: dict[str, Outcome] = {}
        self._table_is_stale = True
        self._table_next = 0.0

        self.planner, trials = planner, list(planner.trials.values())
        ended = [trial for trial in trials if trial.status not in ("running", "failed")]
        self._streak = FailureStreak(ended)
        self._failed_before = {trial.trial_id for trial in trials if trial.status == "failed"}
        self._retention = Retention(experiment, self.space.resources.checkpoint_budget, ended)
        self._rungs = Rungs(self.space.search)
        self._cutoffs: list[float] | None = None
        self._add_to_rungs(*ended)
        self._waiting: deque[Trial] = deque()
        progress.begin(self.planner)
        for trial in self.planner.unfinished():
            self._take_up(trial)

    def launch(self, lease_token: str = "") -> Job | None:
        """Record the next trial and return its job; None if there is nothing to start just now."""
        trial = self._waiting.popleft() if self._waiting else self.planner.next_trial()
        if trial is None:
            return None
        number = trial.attempts + 1
        trial = self._record(
            trial,
            attempt=f"{number:03d}-{uuid.uuid4().hex[:8]}",
            attempts=number,
            driver=lease_token,
            started_at=trial.started_at or time.time(),
        )
        self.running[trial.trial_id] = self._job(trial)
        return self.running[trial.trial_id]

    def report(self, trial_id: str, outcome: Outcome) -> None:
        """Take in what a worker says: an evaluation, or how its attempt has ended."""
        if outcome.status != "running":
            self._endings.setdefault(trial_id, outcome)  # a stall outranks the loss that follows
        else:
            trial = self._record(self.running[trial_id].trial, spare=False, outcome=outcome)
            self._add_to_rungs(trial)

    def finish(self, trial_id: str) -> None:
        """Commit or retry an attempt that is over. Raises if the search should stop."""
        job, outcome = self.running.pop(trial_id), self._endings.pop(trial_id, _LOST)
        before = self.sharing.on_a_card
        self.sharing.learn(job, outcome)
        if (now := self.sharing.on_a_card) != before:
            self.progress.note(f"From now on, {count_of(now, 'trial')} at a time on each GPU.")
        if outcome.status != "failed":
            with suppress(FileNotFoundError):
                self._commit(job, outcome)
                return
            outcome = _LOST  # its files went with its node
        trial = self.planner.trials[trial_id]
        if self.sharing.was_cramped(job, outcome):  # no fault of its own, so it costs no retry
            self.progress.note(f"{trial_id} is tried again with more of the GPU's memory.")
            self._waiting.appendleft(trial)
            return
        self._errors[trial_id] += 1
        known_to_fail = trial_id in self._failed_before
        failed_again = known_to_fail and outcome.blames_configuration
        if self._errors[trial_id] <= self.space.search.retries and not failed_again:
            self.progress.note(f"{trial_id} is tried again: {outcome.reason}")
            self._waiting.append(trial)
            return
        failure = outcome.model_dump(include={"status", "reason", "error_kind"})
        trial = self._end(trial, trial.outcome.model_copy(update=failure))  # its curve is kept
        if outcome.error_kind == "storage":
            raise StorageError(outcome.reason)
        if not known_to_fail:  # or bad configurations would stop every later run
            self._streak.add(trial)
        if self._streak.is_too_long:
            what = f"The search has stopped: {len(self._streak.failed)} proposals failed in a row"
            raise TrialsKeepFailing(self.experiment, what, outcome.reason)

    def write_table(self, *, now: bool = False) -> None:
        """Bring `trials.parquet` up to date, spending at most a twentieth of the time on it.

        `now` is for the end of a run: a trial that was still running is then `interrupted`.
        """
        if now or (self._table_is_stale and time.monotonic() >= self._table_next):
            began = time.monotonic()
            trials = self.planner.trials.values()
            self.experiment.write_trial_table(t.interrupted() if now else t for t in trials)
            self._table_is_stale, self._table_next = False, began + 20 * (time.monotonic() - began)

    def _take_up(self, trial: Trial) -> None:
        """Queue an earlier run's trial, unless its worker finished it and left the outcome."""
        job = self._job(trial)
        with suppress(FileNotFoundError, DamagedFileError):
            if trial.attempt and (found := read_json(job.outcome_file, Outcome)).status != "failed":
                self._commit(job, found)
                return
        self.experiment.predictions_file(trial.trial_id).delete()
        if self.planner.is_dropped(trial):
            self._end(trial, _DROPPED)
            return
        trial = trial.model_copy(update={"outcome": Outcome(), "ended_at": None})
        self.planner.record(trial)
        self._waiting.append(trial)

    def _commit(self, job: Job, outcome: Outcome) -> None:
        trial_id = job.trial.trial_id
        if outcome.has_predictions:
            job.predictions_file.copy_to(self.experiment.predictions_file(trial_id))
        ended = job.trial.model_copy(update={"outcome": outcome})
        rivals = [t for t in self.planner.trials.values() if not t.has_earlier_code(self.space)]
        if reason := why_behind(ended, rivals, self.space):
            changes = {"status": "pruned", "reason": reason, "weights_bytes": 0}
            outcome = outcome.model_copy(update=changes)
        trial = self._end(job.trial, outcome)
        self._streak.add(trial)
        self._add_to_rungs(trial)
        self.experiment.clear_attempts(trial)
        self._retention.add(trial)

    def _end(self, trial: Trial, outcome: Outcome) -> Trial:
        return self._record(trial, outcome=outcome, ended_at=time.time())

    def _record(self, trial: Trial, *, spare: bool = True, **changes: Any) -> Trial:
        trial = trial.model_copy(update=changes)
        if spare:
            self.experiment.write_spare_record(trial)
        self.experiment.write_trial(trial)
        self.planner.record(trial)
        self._table_is_stale = True
        self.progress.trial_changed(trial)
        return trial

    def _add_to_rungs(self, *trials: Trial) -> None:
        for trial in filter(self.planner.may_prune, trials):
            self._rungs.add(trial.trial_id, trial.outcome.curve)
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
            gpu_share=self.sharing.share,
            threads=self._request.threads,
            code=self._code,
            prunable=self.planner.may_prune(trial),
        )


class TrialsKeepFailing(IdiomSearchError):
    def __init__(self, experiment: ExperimentFolder, what: str, reason: str) -> None:
        super().__init__(
            f"{what}, the last because {reason.rstrip('.')}. The details are in "
            f"{experiment.root / 'logs'}. Mend the cause, and run: {resume_command(experiment)}"
        )


class FailureStreak:
    """The proposals that have failed in this run since a trial last trained.

    It tells a bad configuration, which a search goes past, from a fault that fails every trial.
    """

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
