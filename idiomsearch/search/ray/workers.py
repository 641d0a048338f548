"""Asking each node, before any trial, whether its workers start and can use its GPUs."""

import os
from collections.abc import Callable
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.search.machine import gpu_problem
from idiomsearch.search.ray.private import last_worker_error

_START_SECONDS = "RAY_worker_register_timeout_seconds"  # Ray's own limit, after which it tries anew
_INSTALLERS = {"pip", "uv", "conda", "container", "image_uri"}
_INSTALL_SECONDS = 600  # what Ray allows them


def check_workers() -> None:
    """Raise if a node's workers don't start. Ray itself would go on trying for ever, in silence."""
    context = ray.get_runtime_context()
    seconds = int(os.environ.get(_START_SECONDS, 60))
    seconds += _INSTALL_SECONDS if _INSTALLERS & context.runtime_env.keys() else 0
    nodes = nodes_with("CPU")
    answers = [start_on(node, _report_for_work) for node in nodes]
    started, _ = ray.wait(answers, num_returns=len(answers), timeout=seconds)
    for node, answer in zip(nodes, answers, strict=True):
        try:
            ray.get(answer, timeout=None if answer in started else 0)
        except ray.exceptions.GetTimeoutError:
            printed = last_worker_error() if node["NodeID"] == context.get_node_id() else ""
            cause = printed or "see raylet.err in that node's Ray logs"
            raise IdiomSearchError(
                f"Node {node['NodeName']}: no worker started within {seconds} s ({cause}). "
                f"Mend that, or if the machine is only slow, set {_START_SECONDS}=300."
            ) from None
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise IdiomSearchError(
                f"Node {node['NodeName']}: its workers can't run idiomsearch ({cause}). "
                "Install the same versions of Python and idiomsearch on every node."
            ) from error


def why_gpus_are_unusable() -> str | None:
    """Ray counts a GPU whatever PyTorch can do with it, so each node that has one is asked.

    None if all can be used. Raises if only some can, since Ray would place trials on the others.
    """
    nodes = nodes_with("GPU")
    problems = ray.get([start_on(node, gpu_problem, max_calls=1) for node in nodes])
    for node, problem in zip(nodes, problems, strict=True):
        if problem and not all(problems):
            raise InputError(
                f"Node {node['NodeName']}: its GPU can't be used, unlike other nodes'. {problem} "
                "Or take that node out of the cluster."
            )
    return problems[0] if problems else None


def nodes_with(resource: str) -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get(resource)]


def start_on(node: dict[str, Any], function: Callable[[], Any], **options: Any) -> Any:
    """Call a function on that node, even if its CPUs are all taken. Returns Ray's reference."""
    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
    task: Any = ray.remote(num_cpus=0, **options)(function)
    return task.options(scheduling_strategy=there).remote()


def _report_for_work() -> None:
    """To call this, a worker has to start and to import idiomsearch."""
