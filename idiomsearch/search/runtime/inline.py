"""The `inline` executor: trials run one after another in the calling process, with no Ray."""

import gc
import os
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any, TextIO

import torch

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Outcome
from idiomsearch.models import pulse, relatedness
from idiomsearch.models.device import plain_torch
from idiomsearch.models.gpu import card_problem
from idiomsearch.models.ner import tagger
from idiomsearch.search.runtime.executor import Turn
from idiomsearch.search.runtime.progress import Progress
from idiomsearch.search.runtime.request import Node, Request, Workload
from idiomsearch.search.runtime.worker import Worker, failure, run_step, train_job
from idiomsearch.storage import Location
from idiomsearch.training.job import Job


class InlineExecutor:
    name = "inline"
    dashboard: str | None = None
    end_worker: Callable[[Worker], object] | None = None  # a breakpoint would look like a hang

    def __init__(
        self, root: Location, resources: ResourceSettings, progress: Progress, log: TextIO
    ) -> None:
        self._root, self._log = root, log
        has_gpu = resources.gpus != 0 and torch.cuda.is_available()
        if has_gpu and (problem := card_problem()):
            progress.note(f"The GPU can't be used, so trials run on the CPUs: {problem}")
            has_gpu = False
        cpus = torch.get_num_threads() if resources.cpus is None else os.cpu_count() or 1
        self.nodes = [Node(cpus, int(has_gpu))]
        one_at_a_time = resources.model_copy(update={"concurrency": 1})
        self.request = Request.settle(one_at_a_time, self.nodes, Workload(1, 0))

    def capacity(self, on_a_card: int = 1) -> int:
        return 1

    def get_ready(self, manifest: Manifest, models: list[str]) -> None:
        """The checks before the search have run in this very process."""

    def call(self, step: Callable[[float], Any], meanwhile: Callable[[], None]) -> Any:
        with _borrowed(self.request.gpus > 0, meanwhile):
            return run_step(step, self.request, self._root)

    def train(self, turn: Turn) -> None:
        jobs = turn([])
        while jobs:
            (job,) = jobs
            with _borrowed(job.gpu, lambda: turn([])), closing(self._attempt(job)) as outcomes:
                for outcome in outcomes:
                    turn([(job.trial.trial_id, outcome)])
            jobs = turn([(job.trial.trial_id, None)])

    def _attempt(self, job: Job) -> Generator[Outcome, None, None]:
        try:
            yield from train_job(replace(job, node="127.0.0.1"))
        except Exception as error:
            traceback.print_exc(file=self._log)
            yield failure(error)


class _Stop(BaseException):
    """Carries the search's own error out through the training code, which mustn't be blamed."""


@contextmanager
def _borrowed(gpu: bool, meanwhile: Callable[[], object]) -> Iterator[None]:
    """Torch, and the card if one is used, go back to the caller as they were.

    `meanwhile` is called after each batch that this thread computes in the block.
    """
    thread = threading.get_ident()

    def listener() -> None:
        try:
            if threading.get_ident() == thread:
                meanwhile()
        except Exception as error:
            raise _Stop(error) from None

    with plain_torch(gpu), ExitStack() as stack:
        if gpu:
            fraction = torch.cuda.get_per_process_memory_fraction()
            stack.callback(torch.cuda.set_per_process_memory_fraction, fraction)
            stack.callback(torch.cuda.empty_cache)
            stack.callback(gc.collect)
            stack.callback(tagger.loaded_tagger.cache_clear)
            stack.callback(relatedness.loaded_encoder.cache_clear)
        pulse.listeners.append(listener)
        stack.callback(pulse.listeners.remove, listener)
        try:
            yield
        except _Stop as stop:
            raise stop.args[0] from None
