"""One run of an experiment's trials on Ray, whichever command planned them."""

import functools
import platform
import time
from contextlib import ExitStack

import psutil
import ray

from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest, Run, package_versions
from idiomsearch.search.driver import Driver
from idiomsearch.search.interruption import interruptible
from idiomsearch.search.log_file import logging_to
from idiomsearch.search.options import RunOptions
from idiomsearch.search.progress import Progress
from idiomsearch.search.ray.capacity import possible_nodes
from idiomsearch.search.ray.executors import trainable
from idiomsearch.search.ray.lean_train import free_worker_groups
from idiomsearch.search.ray.session import cluster_address, ray_session
from idiomsearch.search.ray.shared_storage import check_shared_storage
from idiomsearch.search.ray.stages import Stages
from idiomsearch.search.ray.tuner import run_trials
from idiomsearch.search.request import Request


def choose_executor(options: RunOptions, workers: int) -> str:
    if options.executor == "warm" and workers > 1:
        raise InputError(
            f"--executor warm: it has one worker for a trial, and workers is {workers}. "
            "Use --executor train, or --set workers=1."
        )
    on_cluster = cluster_address(options.address) is not None
    return options.executor or ("train" if on_cluster or workers > 1 else "warm")


def execute(
    experiment: ExperimentFolder,
    manifest: Manifest,
    lease: Lease,
    options: RunOptions,
    *,
    only_retrained: bool = False,
) -> bool:
    """Train all that the records call for. False if the time ran out first."""
    resources = manifest.space.resources
    executor = choose_executor(options, resources.workers)
    on_cluster = cluster_address(options.address) is not None
    with ExitStack() as stack:
        terminal = stack.enter_context(logging_to(experiment.root))
        progress = stack.enter_context(Progress(terminal))
        with_dashboard = options.alongside is not None  # Serve needs it
        dashboard = stack.enter_context(ray_session(options.address, with_dashboard=with_dashboard))
        stack.enter_context(interruptible())  # after Ray, which sets a handler of its own
        request = Request.settle(resources, nodes := possible_nodes(may_scale=on_cluster))

        @functools.cache
        def say_stalled() -> None:
            progress.note(f"The nodes that are left have no room for {request}. Waiting for more.")

        def capacity() -> int:
            if executor == "train":
                free_worker_groups()
            fitting = request.fits(possible_nodes(may_scale=on_cluster))
            if fitting:
                say_stalled.cache_clear()
            else:
                say_stalled()
            return min(fitting, resources.concurrency or fitting)

        def must_stop() -> bool:
            if lease.lost:
                raise IdiomSearchError(f"{experiment.root}: another search has taken it over.")
            return options.seconds_left() == 0

        run = Run(
            started_at=time.time(),
            executor=executor,
            concurrency=capacity(),
            versions=package_versions(),
            hardware={
                "platform": platform.platform(),
                "driver_memory_bytes": psutil.virtual_memory().total,
                "nodes": len(nodes),
                "cpus": sum(node.cpus for node in nodes),
                "gpus": sum(node.gpus for node in nodes),
                "trial": str(request),
            },
            ray_dashboard=dashboard,
        )
        manifest = manifest.model_copy(update={"runs": (*manifest.runs, run)})
        experiment.write_manifest(manifest)
        check_shared_storage(experiment, manifest)
        progress.note(f"{experiment.root}: {run.concurrency} trial(s) at a time, on {request}.")
        if options.alongside is not None:
            try:
                progress.note(f"Dashboard: {stack.enter_context(options.alongside(dashboard))}")
            except IdiomSearchError as error:  # no reason to end a night's search
                progress.note(f"No dashboard: {error}")

        try:
            manifest = Stages(experiment, request, progress, options).run(manifest)
        except ray.exceptions.GetTimeoutError:
            return False
        driver = Driver(experiment, manifest, request, progress, only_retrained=only_retrained)
        if executor == "train":
            stack.callback(free_worker_groups, in_use_too=True)
        return run_trials(driver, trainable(executor, request), capacity, must_stop)
