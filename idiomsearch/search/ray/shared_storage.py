"""Making sure that every node sees the experiment."""

import ray

from idiomsearch.errors import InputError, StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import is_folder
from idiomsearch.search.ray.session import result_of
from idiomsearch.search.ray.workers import nodes_with, start_on
from idiomsearch.search.runtime.request import custom_resources
from idiomsearch.storage import Location


def check_shared_storage(
    experiment: ExperimentFolder, manifest: Manifest, models: list[str]
) -> None:
    """Every node that can train must see this run's manifest, and the `models` that are folders."""
    if experiment.root.is_local and "/runtime_resources/working_dir_files/" in str(experiment.root):
        raise InputError(
            f"{experiment.root}: this is in the job's working folder, which Ray deletes when the "
            "job ends. Give --out an absolute path that all nodes share, or one on s3://."
        )
    custom = custom_resources(manifest.space.resources)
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
