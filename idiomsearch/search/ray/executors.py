"""The two executors, `warm` and `train`, which run a job inside a Tune trial.

Both pass each outcome, an error included, to the driver as a Tune result.
"""

import functools
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from idiomsearch.errors import IdiomSearchError, StorageError
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.machine import hide_gpus
from idiomsearch.search.ray.private import temp_folder
from idiomsearch.search.ray.shared_storage import unshared_storage
from idiomsearch.search.request import Request
from idiomsearch.training.job import Job

Work = Callable[[Job], Iterator[Outcome]]

# Tune must reserve something for a trial. A part of a CPU could leave its workers no room.
_TRIAL_DRIVER = {"memory": 2.0**20}

_TRAIN_SETTINGS = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.1",  # each report waits for a poll: 2 s by default
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process fewer; the driver retries anyway
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


def train_job(job: Job) -> Iterator[Outcome]:
    if not job.gpu:
        hide_gpus()

    from idiomsearch.training.loop import train  # torch is for the workers alone

    if not job.experiment.exists():
        raise unshared_storage(str(job.root), job.node)
    yield from train(job, job.experiment.examples())


def trainable(executor: str, request: Request, work: Work = train_job) -> Any:
    """What Tune runs for a config of `{"job": Job}`, reporting `{"outcome": JSON}`."""
    if executor == "warm":
        worker = tune.with_parameters(_WarmWorker, work=work)
        return tune.with_resources(worker, tune.PlacementGroupFactory([request.per_worker]))

    def trial_driver(config: dict[str, Any]) -> None:
        _fit(config["job"], request, work)

    # Beside the search's driver, so that a lost node takes only the trials that trained on it.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    place = tune.PlacementGroupFactory([_TRIAL_DRIVER], bundle_label_selector=[here])
    return tune.with_resources(trial_driver, place)


class _WarmWorker(tune.Trainable):
    """Serves trial after trial in one process, which keeps its imports and backbones."""

    def setup(self, config: dict[str, Any], work: Work = train_job) -> None:
        self._work = work
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._outcomes = self._work(replace(new_config["job"], node=_node_name()))
        self._error: Exception | None = None
        return True

    def step(self) -> dict[str, Any]:
        if self._error is not None:
            raise self._error  # so that the next attempt gets a new process
        try:
            outcome = next(self._outcomes, None)
        except Exception as error:
            self._error = error
            return _result(_failure(error))
        # "done" comes by itself, since Tune doesn't pass on a result that has it.
        return {"done": True} if outcome is None else _result(outcome)


def _fit(job: Job, request: Request, work: Work) -> None:
    from ray import train
    from ray.tune.integration.ray_train import TuneReportCallback

    from idiomsearch.search.ray.lean_train import LeanTrainer, is_lost_worker

    def worker() -> Outcome:
        logging.getLogger().setLevel(logging.WARNING)  # or Train prints every report
        for outcome in work(replace(job, node=_node_name())):
            if outcome.status == "running":
                train.report(_result(outcome))
        return outcome

    os.environ.update(_TRAIN_SETTINGS | dict(os.environ))
    # Retries and checkpoints are the driver's, so Train's own folder holds nothing worth keeping.
    with temp_folder() as scratch:
        backend = None  # one worker needs no process group, and then only it imports torch
        if request.workers > 1:
            from idiomsearch.search.ray.rendezvous import torch_config

            backend = torch_config(request.gpus, scratch)
        trainer = LeanTrainer(
            worker,
            backend_config=backend,
            scaling_config=train.ScalingConfig(
                num_workers=request.workers,
                use_gpu=request.gpus > 0,
                resources_per_worker=request.per_worker,
            ),
            run_config=train.RunConfig(
                name=f"{job.trial.trial_id}-{job.trial.attempt}",
                storage_path=scratch,
                callbacks=[TuneReportCallback()],  # type: ignore[list-item]
            ),
        )
        try:
            tune.report(_result(trainer.fit().return_value))  # type: ignore[attr-defined]
        except train.WorkerGroupError as error:
            causes = list(error.worker_failures.values())
            if not any(map(is_lost_worker, causes)):
                tune.report(_result(_failure(causes[0])))
        except train.TrainingFailedError as error:
            tune.report(_result(_failure(error)))


def _failure(error: BaseException) -> Outcome:
    """Our own errors explain themselves. Others need their name: a KeyError says only the key."""
    name = "" if isinstance(error, IdiomSearchError) else f"{type(error).__name__}: "
    reason, of_storage = name + str(error).strip()[:500], isinstance(error, StorageError)
    return Outcome(status="failed", reason=reason, error_kind="storage" if of_storage else "other")


def _result(outcome: Outcome) -> dict[str, Any]:
    return {"outcome": outcome.model_dump_json()}


@functools.cache
def _node_name() -> str:
    """This node's name, which is its address unless it was given another."""
    here = ray.get_runtime_context().get_node_id()
    return str(next(node["NodeName"] for node in ray.nodes() if node["NodeID"] == here))
