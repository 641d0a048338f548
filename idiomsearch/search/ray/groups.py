"""Ray Train worker groups that stay up and serve trial after trial.

A group is one run of a stock `TorchTrainer`, whose workers ask a dispatcher for jobs. The
dispatcher starts a group for each job that has none, and a group that finds no job ends. A group
serves only the jobs that have its share of a card.
"""

import asyncio
import functools
import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import train
from ray.util.placement_group import PlacementGroup
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from idiomsearch.experiment.records import Outcome
from idiomsearch.search.ray.private import torch_config
from idiomsearch.search.ray.scratch import temp_folder
from idiomsearch.search.runtime.request import Request
from idiomsearch.search.runtime.worker import Work, failure, lost
from idiomsearch.threads import patient_threads
from idiomsearch.training.job import Job

_IDLE_SECONDS = 15  # longer than the driver needs between two trials
_CLOSING_SECONDS = 15
_LONGEST_WAIT_SECONDS = 10**6  # stall_seconds may be infinite
_MOST_AT_ONCE = 10_000
_TRAIN_SETTINGS = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",  # how soon a lost worker is noticed
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "60",  # of waiting for room, for each of three tries
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process fewer; the driver retries anyway
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


@contextmanager
def worker_groups(request: Request, work: Work) -> Iterator[Work]:
    """Yields a function that has `work` done by a group. The groups end with the block."""
    context = ray.get_runtime_context()
    variables = {name: os.environ.get(name, value) for name, value in _TRAIN_SETTINGS.items()}
    variables |= patient_threads()  # the dispatcher hands them on
    variables["RAY_ADDRESS"] = context.gcs_address  # or Train may ask another Ray on this machine
    actor: Any = ray.remote(Dispatcher).options(
        num_cpus=0,
        max_concurrency=_MOST_AT_ONCE,
        runtime_env={"env_vars": variables},
        scheduling_strategy=NodeAffinitySchedulingStrategy(context.get_node_id(), soft=False),
    )
    # Retries and checkpoints are the driver's, so Train's own folder holds nothing worth keeping.
    with temp_folder() as scratch:
        dispatcher = actor.remote(request, work, scratch)
        try:
            yield functools.partial(_pass_on, dispatcher)
        finally:
            ray.wait([dispatcher.close.remote()], timeout=_CLOSING_SECONDS)


def _pass_on(dispatcher: Any, job: Job) -> Iterator[Outcome]:
    """The job's outcomes. If its workers are lost, they stop short of a final one."""
    with suppress(ray.exceptions.RayActorError):
        ray.get(dispatcher.submit.remote(job))
        while outcome := ray.get(dispatcher.next_outcome.remote(job.trial.attempt)):
            yield outcome
            if outcome.status != "running":
                return


@dataclass
class _Group:
    share: float
    job: Job | None = None
    for_rank: defaultdict[int, asyncio.Queue[Job | None]] = field(
        default_factory=lambda: defaultdict(asyncio.Queue)
    )
    """What the first worker has taken, for each of the others."""
    reservation: PlacementGroup | None = None
    """Its CPUs and GPUs, known once a worker has asked for a job."""
    errors: dict[int, Outcome] = field(default_factory=dict)
    """What its workers raised, by rank and in the order of arrival."""


class Dispatcher:
    """A Ray actor that keeps the groups, the jobs that wait for one, and the jobs' outcomes."""

    def __init__(self, request: Request, work: Work, scratch: str) -> None:
        self._request, self._work, self._scratch = request, work, scratch
        self._jobs = defaultdict[float, asyncio.Queue[Job | None]](asyncio.Queue)  # by share
        self._outcomes: dict[str, asyncio.Queue[Outcome | None]] = {}  # by attempt
        self._groups: dict[str, _Group] = {}
        self._names = (f"group-{number}" for number in itertools.count(1))
        self._runs: set[asyncio.Task[None]] = set()
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._closing = self._has_leaked = False
        self._stall_seconds = 0.0

    async def submit(self, job: Job) -> None:
        self._outcomes[job.trial.attempt] = asyncio.Queue()
        self._jobs[job.gpu_share].put_nowait(job)
        self._stall_seconds = job.space.resources.stall_seconds
        self._start_groups()

    async def next_outcome(self, attempt: str) -> Outcome | None:
        outcome = await self._outcomes[attempt].get()
        if outcome is None or outcome.status != "running":
            del self._outcomes[attempt]
        return outcome

    async def next_job(self, name: str, rank: int, reservation: PlacementGroup) -> Job | None:
        """A worker's next job, or None if its group is to end."""
        group = self._groups[name]
        group.reservation = reservation
        if rank > 0:
            return await group.for_rank[rank].get()
        job = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_IDLE_SECONDS):
                job = None if self._closing else await self._jobs[group.share].get()
        if job and name not in self._groups:  # it was lost while it waited
            self._jobs[group.share].put_nowait(job)
            return None
        group.job = job
        for other in range(1, self._request.workers):
            group.for_rank[other].put_nowait(job)
        return job

    async def report(self, name: str, rank: int, outcome: Outcome) -> None:
        group = self._groups[name]
        if outcome.status == "failed":
            group.errors[rank] = outcome  # it may only be the echo of another worker's loss
        elif group.job is not None:
            self._outcomes[group.job.trial.attempt].put_nowait(outcome)
            group.job = group.job if outcome.status == "running" else None

    async def close(self) -> None:
        """End every group, and then this actor. One that is starting ends when it is up."""
        self._closing = True
        for group in self._groups.values():
            self._jobs[group.share].put_nowait(None)
            if group.job is not None:
                _free(group)
        await asyncio.gather(*self._runs)
        ray.kill(ray.get_runtime_context().current_actor)

    def _start_groups(self) -> None:
        free = [group.share for group in self._groups.values() if group.job is None]
        for share, jobs in self._jobs.items():
            for _ in range(0 if self._closing else jobs.qsize() - free.count(share)):
                self._groups[name := next(self._names)] = _Group(share)
                self._runs.add(run := asyncio.create_task(self._run(name)))
                run.add_done_callback(self._runs.discard)

    async def _run(self, name: str) -> None:
        """A group's whole life."""
        serve = functools.partial(_serve, ray.get_runtime_context().current_actor, name, self._work)
        request = self._request.with_share(self._groups[name].share)
        fit = functools.partial(_fit, serve, request, self._scratch, name, self._stall_seconds)
        error = None
        try:
            await asyncio.get_running_loop().run_in_executor(self._threads, fit)
        except Exception as raised:
            error = raised
        group = self._groups.pop(name)
        _free(group)  # Train has done that, unless its controller was killed
        if group.job is not None:
            self._outcomes[group.job.trial.attempt].put_nowait(_cause(group, error))
        elif error is not None and group.reservation is None:
            self._failed_to_start(self._jobs[group.share], error)
        self._start_groups()

    def _failed_to_start(self, jobs: asyncio.Queue[Job | None], error: Exception) -> None:
        """It costs a waiting job an attempt, or a fault would start group after group for ever."""
        cause = getattr(error, "controller_failure", error)
        # A controller that was killed has left its reservation behind, so room may never come.
        self._has_leaked |= isinstance(error, ray.exceptions.RayActorError)
        if "StartupTimeout" in type(cause).__name__ and not self._has_leaked:
            return  # the cluster is busy, or its autoscaler is still at work
        if not jobs.empty() and (job := jobs.get_nowait()):
            last_line = (str(cause).strip() or type(cause).__name__).splitlines()[-1]
            outcome = lost(f"its workers didn't start ({last_line})")
            self._outcomes[job.trial.attempt].put_nowait(outcome)


def _free(group: _Group) -> None:
    """Give its CPUs and GPUs back, which kills its workers."""
    if group.reservation is not None:
        ray.util.remove_placement_group(group.reservation)


def _cause(group: _Group, error: Exception | None) -> Outcome | None:
    """The first error that a worker raised, or None if one was lost without a word."""
    failed_ranks = getattr(error, "worker_failures", {}).keys()
    return None if failed_ranks - group.errors.keys() else next(iter(group.errors.values()), None)


def _fit(
    serve: Callable[[], None], request: Request, scratch: str, name: str, stall_seconds: float
) -> None:
    from ray.train.torch import TorchTrainer

    backend = "nccl" if request.gpus == 1 and request.workers > 1 else "gloo"  # NCCL can't share
    configs: Any = train  # its annotations are those of the old Ray Train
    variables = patient_threads()
    if not request.gpus:
        variables["CUDA_VISIBLE_DEVICES"] = ""  # or Train opens a card before a job does
    # Workers wait for each other for longer than the watchdog does, which knows slow from stuck.
    timeout_seconds = int(min(max(1800, 2 * stall_seconds), _LONGEST_WAIT_SECONDS))
    TorchTrainer(
        lambda: serve(),
        torch_config=torch_config(backend, f"{scratch}/{name}.meeting", timeout_seconds),
        scaling_config=train.ScalingConfig(
            num_workers=request.workers,
            use_gpu=request.gpus > 0,
            resources_per_worker=request.per_worker,
        ),
        run_config=configs.RunConfig(
            name=name,
            storage_path=scratch,
            failure_config=configs.FailureConfig(controller_failure_limit=2),
            worker_runtime_env={"env_vars": variables},
        ),
    ).fit()


def _serve(dispatcher: Any, name: str, work: Work) -> None:
    """What each worker of a group runs. An error ends the group, as the others may be stuck."""
    logging.getLogger().setLevel(logging.WARNING)
    rank = train.get_context().get_world_rank()
    reservation = ray.util.get_current_placement_group()
    while job := ray.get(dispatcher.next_job.remote(name, rank, reservation)):
        try:
            for outcome in work(job):
                if rank == 0:
                    ray.get(dispatcher.report.remote(name, rank, outcome))
        except Exception as error:
            ray.get(dispatcher.report.remote(name, rank, failure(error)))
            raise
