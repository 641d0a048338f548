"""Noticing a worker that is alive but makes no progress, and ending it.

Each worker of a trial rewrites a file in its attempt's folder for as long as batches get through.
The driver watches those files. A trial that still waits for a worker has none, and may wait.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

import psutil

from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import read_json, write_json
from idiomsearch.experiment.progress import PULSES, Pulse, Stage
from idiomsearch.experiment.records import Outcome
from idiomsearch.models import pulse
from idiomsearch.storage import Location
from idiomsearch.training.job import Job

if TYPE_CHECKING:  # or every worker would import Optuna
    from idiomsearch.search.runtime.driver import Driver

_STAGE_SECONDS = 3  # a stage shows once it has lasted so long, and as often


class Worker(Pulse):
    node: str
    pid: int
    created_at: float

    def end(self) -> None:
        """Run this on its node. Another process that has the same number is left alone."""
        with suppress(psutil.Error):
            if abs((process := psutil.Process(self.pid)).create_time() - self.created_at) < 2:
                process.kill()


def pulsing(job: Job) -> AbstractContextManager[None]:
    """The worker's side: within this block, its progress shows in the attempt's folder."""
    interval = _interval(job.space.resources.stall_seconds)
    return pulsing_in(job.folder, interval, job.node, job.trial.trial_id)


@contextmanager
def pulsing_in(
    folder: Location, interval: float = math.inf, node: str = "", trial_id: str = ""
) -> Iterator[None]:
    process, shown_at = psutil.Process(), -math.inf
    worker = Worker(node=node, pid=process.pid, created_at=process.create_time())

    def show() -> None:
        nonlocal shown_at, worker
        now = time.monotonic()
        stage = _stage(trial_id, now)
        wait = min(interval, _STAGE_SECONDS) if stage else 0 if worker.stage else interval
        if now - shown_at >= wait:
            shown_at, worker = now, worker.model_copy(update={"stage": stage})
            with suppress(StorageError):  # the trial's own writes report that
                write_json(folder / PULSES / f"{worker.pid}.json", worker)

    show()
    pulse.listeners.append(show)
    try:
        yield
    finally:
        pulse.listeners.remove(show)


def _stage(trial_id: str, now: float) -> Stage | None:
    for count in reversed(pulse.counts):
        if (seconds := now - count.began) >= _STAGE_SECONDS:
            share = min(1, count.done / max(1, count.total))
            left = seconds * (1 - share) / share if share else None
            return Stage(name=count.name, trial_id=trial_id, share=share, seconds_left=left)
    return None


class Watchdog:
    """The driver's side. `end` has to run `Worker.end` on the worker's node."""

    def __init__(self, driver: "Driver", end: Callable[[Worker], object]) -> None:
        self._driver, self._end = driver, end
        self._limit = driver.space.resources.stall_seconds
        self._looked_at = time.monotonic()
        self._quiet: dict[str, tuple[object, float]] = {}  # by attempt: its files, and for how long

    def look(self) -> None:
        """Call this often. It reads the folder only now and then."""
        passed, interval = time.monotonic() - self._looked_at, _interval(self._limit)
        if passed < interval:
            return
        passed = min(passed, 2 * interval)  # more, and the driver was suspended with its workers
        self._looked_at, before, self._quiet = time.monotonic(), self._quiet, {}
        for job in self._driver.running.values():
            stamps = (job.folder / PULSES).stamps()
            earlier, seconds = before.get(job.trial.attempt, (None, 0))
            seconds = seconds + passed if stamps and stamps == earlier else 0
            self._quiet[job.trial.attempt] = stamps, seconds
            if seconds >= self._limit:
                self._give_up(job)

    def _give_up(self, job: Job) -> None:
        reason = (
            f"its worker made no progress for {self._limit:g} s. "
            "If it is only slow, raise stall_seconds"
        )
        stalled = Outcome(status="failed", error_kind="lost_worker", reason=reason)
        self._driver.report(job.trial.trial_id, stalled)
        for file in (job.folder / PULSES).children():
            self._end(read_json(file, Worker))


def _interval(limit: float) -> float:
    return min(30, limit / 5)
