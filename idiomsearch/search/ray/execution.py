"""Training an experiment's outstanding trials on Ray, for `search`, `refit` and `retrain`."""

import functools
import logging
import platform
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TextIO

import psutil
import ray

from idiomsearch.errors import IdiomSearchError, count_of
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest, Run, package_versions
from idiomsearch.experiment.stages import stages_of
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.backbones import configurations
from idiomsearch.search.costs import peak_memory, sample_configurations
from idiomsearch.search.driver import Driver
from idiomsearch.search.interruption import interruptible
from idiomsearch.search.log_file import logging_to
from idiomsearch.search.machine import usable_memory
from idiomsearch.search.options import RunOptions
from idiomsearch.search.planner import Planner
from idiomsearch.search.progress import Progress
from idiomsearch.search.ray.capacity import possible_nodes
from idiomsearch.search.ray.executors import trainable
from idiomsearch.search.ray.private import noticing_its_death
from idiomsearch.search.ray.session import cluster_address, ray_session
from idiomsearch.search.ray.shared_storage import check_shared_storage
from idiomsearch.search.ray.stages import Stages
from idiomsearch.search.ray.tracking import tracking
from idiomsearch.search.ray.tuner import run_trials
from idiomsearch.search.ray.workers import (
    check_model_access,
    check_workers,
    end_worker,
    why_gpus_are_unusable,
)
from idiomsearch.search.request import Request, Workload, custom_resources
from idiomsearch.search.watchdog import Watchdog

_TRAIN_HELPERS_BYTES = 10**9  # Train runs processes for each worker group beside the driver


def execute(
    experiment: ExperimentFolder,
    manifest: Manifest,
    lease: Lease,
    options: RunOptions,
    *,
    only_retrained: bool = False,
) -> bool:
    """Train every trial that is left. False if the time ran out first."""
    resources = manifest.space.resources
    options.check_executor(resources.workers)
    on_cluster = cluster_address(options.address) is not None
    executor = options.executor or ("train" if on_cluster or resources.workers > 1 else "warm")
    with ExitStack() as stack:
        session = options.closing_with or stack
        terminal = session.enter_context(logging_to(experiment.root))
        progress = stack.enter_context(Progress(terminal))
        served = options.alongside is not None  # Serve needs Ray's own dashboard
        dashboard = session.enter_context(ray_session(options.address, with_dashboard=served))
        session.enter_context(interruptible())  # after Ray, which sets a handler of its own
        if not on_cluster:
            go_on = "Finished trials are kept, and the same command goes on."
            stack.enter_context(noticing_its_death(progress.note, go_on))
        check_workers(custom := custom_resources(resources))
        if unusable := resources.gpus != 0 and why_gpus_are_unusable(custom):
            progress.note(f"The GPU can't be used, so trials run on the CPUs: {unusable}")
        find_nodes = functools.partial(possible_nodes, may_scale=on_cluster, with_gpus=not unusable)
        work, models = _what_is_coming(experiment, manifest, only_retrained)
        trials_left = max(1, work.trials)
        if executor == "train":
            work = replace(work, trials=min(trials_left, usable_memory() // _TRAIN_HELPERS_BYTES))
        request = Request.settle(resources, nodes := find_nodes(), work)

        @functools.cache
        def say_stalled() -> None:
            progress.note(
                f"The nodes that are left have no room for a trial ({request}). Waiting for more."
            )

        def capacity() -> int:
            fitting = request.fits(find_nodes())
            if fitting:
                say_stalled.cache_clear()
            else:
                say_stalled()
            return min(fitting, resources.concurrency or fitting)

        def must_stop() -> bool:
            lease.check()
            watchdog.look()
            running = [job.trial for job in driver.running.values()]
            progress.show_stages(lambda: stages_of(experiment, running))
            return options.seconds_left() == 0

        run = Run(
            started_at=time.time(),
            executor=executor,
            concurrency=min(capacity(), trials_left),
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
        check_shared_storage(experiment, manifest, models)
        at_once = count_of(run.concurrency, "trial")
        progress.note(f"{experiment.root}: {at_once} at a time. A trial gets {request}.")
        if options.alongside is not None:
            # Output goes to the log until Ray ends, which would hide how to reopen the dashboard.
            session.enter_context(_warnings_to(terminal))
            try:
                progress.note(f"Dashboard: {session.enter_context(options.alongside(dashboard))}")
            except IdiomSearchError as error:  # no reason to end a night's search
                progress.note(f"No dashboard: {error}")

        free = ray.available_resources()
        if any(free.get(name, 0) < amount for name, amount in request.per_worker.items()):
            progress.note("No node has room just now. Trials start as soon as one has.")

        try:
            if on_cluster:
                check_model_access(_hub_models(manifest, models), custom, options.seconds_left())
            alone = resources.model_copy(update={"workers": 1})  # a stage has the node to itself
            for_stage = Request.settle(alone, nodes, Workload(1, work.memory_bytes))
            manifest = Stages(experiment, for_stage, progress, options).run(manifest)
        except ray.exceptions.GetTimeoutError:
            return False
        driver = Driver(
            experiment,
            manifest,
            request,
            progress,
            only_retrained=only_retrained,
            code=options.code,
        )
        watchdog = Watchdog(driver, end_worker)
        callbacks = stack.enter_context(tracking(experiment.root, options, progress.note))
        trains = stack.enter_context(trainable(executor, request))
        return run_trials(driver, trains, capacity, must_stop, callbacks)


@contextmanager
def _warnings_to(terminal: TextIO) -> Iterator[None]:
    logger, handler = logging.getLogger("idiomsearch"), logging.StreamHandler(terminal)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _hub_models(manifest: Manifest, names: list[str]) -> list[Backbone]:
    trusted = manifest.space.resources.trust_remote_code
    return [Backbone(n, manifest.revisions[n], trusted) for n in names if not is_folder(n)]


def _what_is_coming(
    experiment: ExperimentFolder, manifest: Manifest, only_retrained: bool
) -> tuple[Workload, list[str]]:
    """This run's work, and the models that it needs. One that a revision dropped may be gone."""
    space = manifest.space
    planner = Planner(space, experiment.trials(), manifest.proposals, only_retrained)
    coming = [t.configuration for t in planner.unfinished() if not planner.is_dropped(t)]
    if not only_retrained:
        coming += [*configurations(space), *sample_configurations(space)]
    needed = {space.ner.tagger, *(name for c in coming for name in (c.backbone, c.relatedness))}
    work = Workload(planner.trials_left(), peak_memory(coming, manifest, experiment))
    return work, [name for name in manifest.revisions if name in needed]
