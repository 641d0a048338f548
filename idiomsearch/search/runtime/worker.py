"""What runs in the process that trains. It imports torch only then, so a driver can do without."""

from collections.abc import Callable, Iterator
from typing import Any

from idiomsearch.errors import IdiomSearchError, StorageError
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.runtime.request import Request
from idiomsearch.search.runtime.watchdog import pulsing, pulsing_in
from idiomsearch.storage import Location
from idiomsearch.training.job import Job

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
