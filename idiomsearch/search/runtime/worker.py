"""What runs in the process that trains. It imports torch only then, so a driver can do without.

Each worker of a trial rewrites a file in its attempt's folder for as long as batches get through.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psutil

from idiomsearch.errors import IdiomSearchError, StorageError
from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.progress import PULSES, Pulse, Stage
from idiomsearch.experiment.records import Outcome
from idiomsearch.models import pulse
from idiomsearch.search.runtime.request import Request
from idiomsearch.storage import Location
from idiomsearch.training.job import Job

_STAGE_SECONDS = 3  # a stage shows once it has lasted so long, and as often

Work = Callable[[Job], Iterator[Outcome]]


def train_job(job: Job) -> Iterator[Outcome]:
    from idiomsearch.training.loop import train

    with pulsing(job):
        yield from train(job, job.experiment.examples())


def run_step(step: Callable[[float], Any], request: Request, root: Location) -> Any:
    """Run a step of preprocessing, with the threads and the share of a card that it was given."""
    import torch

    torch.set_num_threads(request.threads)
    with pulsing_in(root):
        return step(request.gpus)


def failure(error: BaseException) -> Outcome:
    """Our own errors explain themselves. Others need their name: a KeyError says only the key."""
    reason = str(error).strip()
    if not isinstance(error, IdiomSearchError):
        reason = f"{type(error).__name__}: {reason[:500]}"
    of_storage = isinstance(error, StorageError)
    return Outcome(
        status="failed",
        reason=reason,
        error_kind="storage" if of_storage else "other",
        # Outside PyTorch's allocator, CUDA and cuBLAS tell of it only in their words.
        out_of_memory="out of memory" in reason or "_ALLOC_FAILED" in reason,
    )


def lost(reason: str) -> Outcome:
    return Outcome(status="failed", error_kind="lost_worker", reason=reason)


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
    """Within this block, the worker's progress shows in the attempt's folder."""
    interval = pulse_seconds(job.space.resources.stall_seconds)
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


def pulse_seconds(stall_seconds: float) -> float:
    return min(30, stall_seconds / 5)
