"""The `warm` and `train` executors, which differ only in their `trainable`."""

import functools
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import ray

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import IdiomSearchError, logger
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.machine import hide_gpus, usable_memory
from idiomsearch.search.options import RunOptions
from idiomsearch.search.ray import workers
from idiomsearch.search.ray.capacity import possible_nodes
from idiomsearch.search.ray.private import noticing_its_death
from idiomsearch.search.ray.session import cluster_address, ray_session, result_of
from idiomsearch.search.ray.tracking import tracking
from idiomsearch.search.ray.trainable import trainable
from idiomsearch.search.ray.tuner import run_tuner
from idiomsearch.search.runtime.executor import Turn
from idiomsearch.search.runtime.interruption import interruptible
from idiomsearch.search.runtime.progress import Progress
from idiomsearch.search.runtime.request import Request, Workload, custom_resources
from idiomsearch.search.runtime.worker import Worker, run_step
from idiomsearch.storage import Location
from idiomsearch.threads import patient_threads

_TRAIN_HELPERS_BYTES = 10**9  # Train runs processes for each worker group beside the driver
_CAPACITY_SECONDS = 5


class RayExecutor:
    def __init__(
        self,
        experiment: ExperimentFolder,
        resources: ResourceSettings,
        work: Workload,
        progress: Progress,
        options: RunOptions,
        session: ExitStack,
    ) -> None:
        """Starts or joins Ray, until `session` ends. Raises if its nodes can't train."""
        self._experiment, self._resources, self._work = experiment, resources, work
        self._progress, self._options, self._session = progress, options, session
        self._on_cluster = cluster_address(options.address) is not None
        default = "train" if self._on_cluster or resources.workers > 1 else "warm"
        self.name = options.executor or default
        self.end_worker: Callable[[Worker], object] | None = workers.end_worker

        served = options.alongside is not None  # Serve needs Ray's own dashboard
        self.dashboard = session.enter_context(ray_session(options.address, with_dashboard=served))
        session.enter_context(interruptible())  # after Ray, which sets a handler of its own
        if not self._on_cluster:
            session.enter_context(noticing_its_death(progress.note))

        workers.check_workers(custom := custom_resources(resources))
        if unusable := resources.gpus != 0 and workers.why_gpus_are_unusable(custom):
            progress.note(f"The GPU can't be used, so trials run on the CPUs: {unusable}")
        self._find_nodes = functools.partial(
            possible_nodes, may_scale=self._on_cluster, with_gpus=not unusable
        )
        self.nodes = self._find_nodes()
        if self.name == "train":
            work = replace(work, trials=min(work.trials, usable_memory() // _TRAIN_HELPERS_BYTES))
        self.request = Request.settle(resources, self.nodes, work)
        self._latest_nodes, self._counted_at = self.nodes, time.monotonic()

    def capacity(self, on_a_card: int = 1) -> int:
        if time.monotonic() - self._counted_at > _CAPACITY_SECONDS:
            nodes = self._find_nodes()
            if self.request.fits(self._latest_nodes) and not self.request.fits(nodes):
                self._progress.note(
                    f"The nodes that are left have no room for a trial ({self.request}). "
                    "Waiting for more."
                )
            self._latest_nodes, self._counted_at = nodes, time.monotonic()
        fitting = self.request.divided(on_a_card).fits(self._latest_nodes)
        return min(fitting, self._resources.concurrency or fitting)

    def get_ready(self, manifest: Manifest, models: list[str]) -> None:
        workers.check_shared_storage(self._experiment, manifest, models, self.request.custom)
        self._serve_dashboard()
        free = ray.available_resources()
        if any(free.get(name, 0) < amount for name, amount in self.request.per_worker.items()):
            self._progress.note("No node has room just now. Trials start as soon as one has.")
        if self._on_cluster:
            trusted = self._resources.trust_remote_code
            hub = [Backbone(n, manifest.revisions[n], trusted) for n in models if not is_folder(n)]
            workers.check_model_access(hub, self.request.custom, self._options.check_time)

    def call(self, step: Callable[[float], Any], meanwhile: Callable[[], None]) -> Any:
        alone = self._resources.model_copy(update={"workers": 1})
        request = Request.settle(alone, self.nodes, replace(self._work, trials=1))
        needs: dict[str, Any] = {"num_cpus": request.cpus, "num_gpus": request.gpus}
        needs["runtime_env"] = {"env_vars": patient_threads()}
        # max_calls ends the process afterwards, which gives the card's memory back.
        task: Any = ray.remote(**needs, resources=dict(request.custom), max_calls=1)(_run_step)
        return result_of(task.remote(step, request, self._experiment.root), meanwhile)

    def train(self, turn: Turn) -> None:
        with (
            tracking(self._experiment.root, self._options, self._progress.note) as callbacks,
            trainable(self.name, self.request) as trains,
        ):
            run_tuner(trains, turn, callbacks)

    def _serve_dashboard(self) -> None:
        if (serve := self._options.alongside) is None:
            return
        # Output goes to the log until Ray ends, which would hide how to reopen the dashboard.
        logger.addHandler(handler := logging.StreamHandler(self._progress.stream))
        self._session.callback(logger.removeHandler, handler)
        try:
            self._progress.note(f"Dashboard: {self._session.enter_context(serve(self.dashboard))}")
        except IdiomSearchError as error:  # no reason to end a night's search
            self._progress.note(f"No dashboard: {error}")


def _run_step(step: Callable[[float], Any], request: Request, root: Location) -> Any:
    if not request.gpus:
        hide_gpus()
    return run_step(step, request, root)
