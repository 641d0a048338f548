"""What Tune runs for a job. Its processes are kept for the next one.

`warm` trains it in Tune's own actor. With `train`, that actor only passes the job to a Ray Train
worker group, and its outcomes back.
"""

import functools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from idiomsearch.experiment.records import Outcome
from idiomsearch.search.machine import hide_gpus
from idiomsearch.search.ray.groups import worker_groups
from idiomsearch.search.ray.workers import unshared_storage
from idiomsearch.search.runtime.request import Request
from idiomsearch.search.runtime.worker import Work, failure, train_job
from idiomsearch.threads import patient_threads
from idiomsearch.training.job import Job

# Tune must reserve something for a trial. A part of a CPU could leave its workers no room.
_ALMOST_NOTHING = {"memory": 2.0**20}
_ENDINGS = ("complete", "pruned", "collapsed", "failed")


@contextmanager
def trainable(executor: str, request: Request, work: Work = train_job) -> Iterator[Any]:
    """What Tune runs for a config that has a `job`. Each result has its `outcome` as JSON."""
    work = functools.partial(_on_this_node, work)
    if executor == "warm":

        def for_its_share(config: dict[str, Any]) -> tune.PlacementGroupFactory:
            wanted = request.with_share(config["job"].gpu_share)
            return tune.PlacementGroupFactory([wanted.per_worker])

        # Tune reuses an actor only for the same resources, and ends an idle one that has others.
        yield _placed(work, for_its_share)
        return
    # Beside the search's driver, so that a lost node takes only the trials that trained on it.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    place = tune.PlacementGroupFactory([_ALMOST_NOTHING], bundle_label_selector=[here])
    with worker_groups(request, work) as pass_to_a_group:
        yield _placed(pass_to_a_group, place)


def _placed(work: Work, place: Any) -> Any:
    return tune.with_resources(tune.with_parameters(_TrialRunner, work=work), place)


class _TrialRunner(tune.Trainable):
    """Serves trial after trial in one process, which keeps its imports and backbones."""

    def setup(self, config: dict[str, Any], work: Work = train_job) -> None:
        self._work = work
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._outcomes = self._work(new_config["job"])
        self._error: Exception = RuntimeError("The attempt has failed, or lost its worker.")
        return True

    def step(self) -> dict[str, Any]:
        try:
            outcome = next(self._outcomes, None)
        except Exception as error:
            outcome, self._error = failure(error), error
        if outcome is None:
            raise self._error  # so that Tune counts an error, and starts a new process
        done = outcome.status not in ("running", "failed")
        return _metrics(outcome) | {"outcome": outcome.model_dump_json(), "done": done}


def _metrics(outcome: Outcome) -> dict[str, Any]:
    """`eval_f1` is the latest evaluation's score, and `dev_f1` the trial's, once it has ended."""
    flat: dict[str, Any] = {"status": outcome.status}
    if outcome.curve:
        latest = outcome.curve[-1]
        # Tune's own count would begin again when a trial goes on from its saved state.
        flat |= {"training_iteration": len(outcome.curve), "epoch": latest.epoch}
        flat |= {"loss": latest.loss} | _scores("eval_f1", latest.dev_f1, latest.f1_by_language)
        flat["eval_objective"] = latest.objective
    flat |= _scores("dev_f1", outcome.dev_f1, outcome.f1_by_language)
    flat["objective"] = outcome.objective
    if outcome.status != "running":  # loggers keep only numbers
        flat |= {f"status_{ending}": int(outcome.status == ending) for ending in _ENDINGS}
    return {name: value for name, value in flat.items() if value is not None}


def _scores(name: str, f1: float | None, by_language: Mapping[str, float]) -> dict[str, Any]:
    # MLflow refuses a name with other characters.
    return {name: f1} | {re.sub(r"[^\w.-]", "_", f"{name}_{k}"): v for k, v in by_language.items()}


def _on_this_node(work: Work, job: Job) -> Iterator[Outcome]:
    # Tune's actors take no runtime environment of their own, and the Ray job may not be ours.
    os.environ.update(patient_threads())
    if not job.gpu:
        hide_gpus()
    if not job.experiment.exists():
        raise unshared_storage(str(job.root), _node_name())
    yield from work(replace(job, node=_node_name()))


@functools.cache
def _node_name() -> str:
    """This node's name, which is its address unless it was given another."""
    here = ray.get_runtime_context().get_node_id()
    return str(next(node["NodeName"] for node in ray.nodes() if node["NodeID"] == here))
