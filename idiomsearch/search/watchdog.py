"""Noticing a worker that is alive but makes no progress, and ending it.

Each worker of a trial rewrites a file in its attempt's folder for as long as batches get through.
The driver watches those files. A trial that still waits for a worker has none, and may wait.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import psutil

from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import read_json, write_json
from idiomsearch.experiment.records import Outcome, Record
from idiomsearch.models import pulse
from idiomsearch.training.job import Job

if TYPE_CHECKING:  # or every worker would import Optuna
    from idiomsearch.search.driver import Driver

_FOLDER = "pulses"


class Worker(Record):
    node: str
    pid: int
    created_at: float

    def end(self) -> None:
        """Run this on its node. Another process that has the same number is left alone."""
        with suppress(psutil.Error):
            if abs((process := psutil.Process(self.pid)).create_time() - self.created_at) < 2:
                process.kill()


@contextmanager
def pulsing(job: Job) -> Iterator[None]:
    """The worker's side: within this block, its progress shows in the attempt's folder."""
    process, due = psutil.Process(), -math.inf
    worker = Worker(node=job.node, pid=process.pid, created_at=process.create_time())

    def show() -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _interval(job.space.resources.stall_seconds)
            with suppress(StorageError):  # the trial's own writes report that
                write_json(job.folder / _FOLDER / f"{worker.pid}.json", worker)

    show()
    pulse.listeners.append(show)
    try:
        yield
    finally:
        pulse.listeners.remove(show)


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
            stamps = (job.folder / _FOLDER).stamps()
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
        for file in (job.folder / _FOLDER).children():
            self._end(read_json(file, Worker))


def _interval(limit: float) -> float:
    return min(30, limit / 5)
