"""Asking each node, before any trial, whether it can train.

`custom` names the custom resources that trials take. Nodes without them aren't asked.
"""

import importlib.metadata
import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from idiomsearch.errors import IdiomSearchError, InputError, StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.machine import gpu_problem
from idiomsearch.search.ray.session import result_of
from idiomsearch.search.runtime.worker import Worker
from idiomsearch.storage import Location

_START_SECONDS = "RAY_worker_register_timeout_seconds"  # Ray's own limit, after which it tries anew
_INSTALLERS = {"pip", "uv", "conda", "container", "image_uri"}
_INSTALL_SECONDS = 600  # what Ray allows them by default
_SAME_EVERYWHERE = (
    "Install the same versions of Python and idiomsearch on every node, or submit a job that does: "
    'see "idiomsearch recipes install.yaml".'
)


def check_workers(custom: Iterable[str] = ()) -> None:
    """Raise if a node's workers don't start, or have another version of idiomsearch.

    Ray itself would go on trying to start them for ever, in silence.
    """

    def installed_version() -> str:  # a local function travels whole, so any version can run it
        importlib.import_module("idiomsearch")
        return importlib.metadata.version("idiomsearch")

    context = ray.get_runtime_context()
    seconds = int(os.environ.get(_START_SECONDS, 60))
    if _INSTALLERS & context.runtime_env.keys():
        allowed = context.runtime_env.get("config", {}).get("setup_timeout_seconds", 0)
        seconds += max(allowed, _INSTALL_SECONDS)
    nodes = nodes_with("CPU", *custom)
    answers = [start_on(node, installed_version) for node in nodes]
    started, _ = ray.wait(answers, num_returns=len(answers), timeout=seconds)
    for node, answer in zip(nodes, answers, strict=True):
        try:
            version = ray.get(answer, timeout=None if answer in started else 0)
        except ray.exceptions.GetTimeoutError:
            printed = _last_worker_error(node) if node["NodeID"] == context.get_node_id() else ""
            cause = printed or "see raylet.err in that node's Ray logs"
            raise IdiomSearchError(
                f"Node {node['NodeName']}: no worker started within {seconds} s ({cause}). "
                f"Mend that, or if the machine is only slow, set {_START_SECONDS}=300."
            ) from None
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise IdiomSearchError(
                f"Node {node['NodeName']}: its workers can't run idiomsearch ({cause}). "
                + _SAME_EVERYWHERE
            ) from error
        if version != (ours := installed_version()):
            raise InputError(
                f"Node {node['NodeName']}: it has idiomsearch {version}, and this command is "
                f"{ours}. {_SAME_EVERYWHERE}"
            )


def check_shared_storage(
    experiment: ExperimentFolder, manifest: Manifest, models: list[str], custom: Iterable[str]
) -> None:
    """Every node that can train must see this run's manifest, and the `models` that are folders."""
    if experiment.root.is_local and "/runtime_resources/working_dir_files/" in str(experiment.root):
        raise InputError(
            f"{experiment.root}: this is in the job's working folder, which Ray deletes when the "
            "job ends. Give --out an absolute path that all nodes share, or one on s3://."
        )
    here = ray.get_runtime_context().get_node_id()
    folders = [manifest.model(n, experiment.root)[0] for n in models if is_folder(n)]

    def unseen() -> list[str]:
        experiment.root.children()  # a listing makes NFS drop what it remembers of the folder
        if not experiment.exists() or experiment.manifest().runs != manifest.runs:
            return [str(experiment.root)]
        return [folder for folder in folders if not Location(folder).exists()]

    others = (node for node in nodes_with("CPU", *custom) if node["NodeID"] != here)
    answers = {node["NodeName"]: start_on(node, unseen) for node in others}
    for name, answer in answers.items():
        try:
            paths = result_of(answer)
        except StorageError as error:
            raise InputError(f"Node {name}: {error}") from error
        if paths:
            raise unshared_storage(paths[0], name)


def unshared_storage(path: str, node: str) -> InputError:
    return InputError(
        f"{path}: node {node} can't see it. Put it in a folder that all nodes share, or on s3://."
    )


def check_model_access(
    models: Iterable[Backbone], custom: Iterable[str], meanwhile: Callable[[], None]
) -> None:
    """Raise if a node can't get a model. One that lacks it downloads it now, into its cache."""
    asked = itertools.product(nodes_with("CPU", *custom), models)
    answers = [(node["NodeName"], start_on(node, Backbone.folder, model)) for node, model in asked]
    for name, answer in answers:
        try:
            result_of(answer, meanwhile)
        except IdiomSearchError as error:
            raise InputError(
                f"Node {name}: {error} A node uses its own HF_HOME and HF_TOKEN."
            ) from error


def why_gpus_are_unusable(custom: Iterable[str] = ()) -> str | None:
    """Ray counts a GPU whatever PyTorch can do with it, so each node that has one is asked.

    None if all can be used. Raises if only some can, since Ray would place trials on the others.
    """
    nodes = nodes_with("GPU", *custom)
    shown = {"env_vars": {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}}  # or older Rays hide cards
    problems = ray.get([start_on(n, gpu_problem, max_calls=1, runtime_env=shown) for n in nodes])
    for node, problem in zip(nodes, problems, strict=True):
        if problem and not all(problems):
            raise InputError(
                f"Node {node['NodeName']}: its GPU can't be used, unlike other nodes'. {problem} "
                "Or leave that node out with --set accelerator=TYPE."
            )
    return problems[0] if problems else None


def end_worker(worker: Worker) -> None:
    for node in nodes_with():
        if node["NodeName"] == worker.node:
            ray.wait([start_on(node, Worker.end, worker)], timeout=60)  # or it is asked for again


def nodes_with(*resources: str) -> list[dict[str, Any]]:
    return [n for n in ray.nodes() if n["Alive"] and all(map(n["Resources"].get, resources))]


def start_on(
    node: dict[str, Any], function: Callable[..., Any], *arguments: Any, **options: Any
) -> Any:
    """Call a function on that node, even if its CPUs are all taken. Returns Ray's reference."""
    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
    task: Any = ray.remote(num_cpus=0, **options)(function)
    return task.options(scheduling_strategy=there).remote(*arguments)


def _last_worker_error(node: Mapping[str, Any]) -> str:
    """The last line that this node's workers printed while starting, if there is one."""
    log = Path(node["RayletSocketName"]).parent.parent / "logs" / "raylet.err"
    with suppress(OSError):
        lines = log.read_text("utf-8", "replace").splitlines()
        printed = [line for line in lines if line.strip() and line[0] != "["]
        return printed[-1].strip() if printed else ""  # Ray's own lines begin with a time in [ ]
    return ""
