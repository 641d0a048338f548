"""The two ways to run a job inside a Tune trial."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from idiomsearch.errors import InputError, StorageError
from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.capacity import Request
from idiomsearch.training.job import Job

Work = Callable[[Job], Iterator[Outcome]]

# Tune needs some resource for a trial, and a slice of a CPU could keep its own workers out.
_TRIAL_DRIVER = {"memory": 100 * 2**20}


def train_job(job: Job) -> Iterator[Outcome]:
    from idiomsearch.training.loop import train  # torch is for the workers alone

    if not job.experiment.exists():
        raise unshared_storage(str(job.root), job.node)
    return train(job, job.experiment.examples())


def unshared_storage(path: str, node: str) -> InputError:
    return InputError(
        f"{path}: node {node} can't see it. Put it in a folder that all nodes share, or on s3://."
    )


def trainable(executor: str, request: Request, work: Work = train_job) -> Any:
    """What Tune runs for a config of `{"job": Job}`, reporting `{"outcome": JSON}`."""
    if executor == "warm":
        worker = tune.with_parameters(_WarmWorker, work=work)
        return tune.with_resources(worker, tune.PlacementGroupFactory([request.per_worker]))

    def trial_driver(config: dict[str, Any]) -> None:
        _fit(config["job"], request, work)

    return tune.with_resources(trial_driver, tune.PlacementGroupFactory([_TRIAL_DRIVER]))


class _WarmWorker(tune.Trainable):
    """Serves trial after trial in one process, which keeps its imports and backbones."""

    def setup(self, config: dict[str, Any], work: Work = train_job) -> None:
        self._work = work
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._outcomes = _attempt(new_config["job"], self._work)
        return True

    def step(self) -> dict[str, Any]:
        outcome = next(self._outcomes)
        return {"outcome": outcome.model_dump_json(), "done": outcome.status != "running"}


def _fit(job: Job, request: Request, work: Work) -> None:
    from ray import train
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
    from ray.tune.integration.ray_train import TuneReportCallback

    def worker() -> None:
        for outcome in _attempt(job, work):
            train.report({"outcome": outcome.model_dump_json()})

    backend = None  # one worker needs no process group, and then only it imports torch
    if request.workers > 1:
        from ray.train.torch import TorchConfig

        backend = TorchConfig("nccl" if request.gpus == 1 else "gloo")  # NCCL can't share a card
    # Retries and checkpoints are the driver's, so Train's own folder holds nothing worth keeping.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        DataParallelTrainer(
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
                callbacks=[TuneReportCallback()],
            ),
        ).fit()


def _attempt(job: Job, work: Work) -> Iterator[Outcome]:
    """An error is noted for the driver and raised, so that the next attempt gets a new process."""
    try:
        yield from work(replace(job, node=ray.util.get_node_ip_address()))
    except Exception as error:
        with suppress(StorageError):
            if not job.outcome_file.exists():  # the first worker to fail knows the cause
                reason = f"{type(error).__name__}: {str(error).strip()[:500]}"
                write_json(job.outcome_file, Outcome(status="failed", reason=reason))
        raise
