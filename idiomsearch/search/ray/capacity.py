"""The nodes that a cluster has, or that its autoscaler may add."""

import functools
import logging
from pathlib import Path
from typing import Any

import ray
import yaml

from idiomsearch.search.ray import kuberay
from idiomsearch.search.runtime.request import ACCELERATOR, Node

_MOST_NODES_OF_A_TYPE = 1000  # KubeRay writes "no limit" as 2**31 - 1


def possible_nodes(*, may_scale: bool, with_gpus: bool = True) -> list[Node]:
    """The nodes that the cluster has, or with an autoscaler the most that it can have."""
    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    scaled = largest_cluster(autoscaler_config()) if may_scale else []
    scaled = [_cards_of_its_like(node, alive) | node for node in scaled]
    most = max(alive, scaled, key=lambda rs: sum(r.get("CPU", 0) + r.get("GPU", 0) for r in rs))
    return [Node(r.get("CPU", 0), r.get("GPU", 0) * with_gpus, r.get("memory", 0), r) for r in most]


def _cards_of_its_like(node: dict[str, float], alive: list[dict[str, float]]) -> dict[str, float]:
    """KubeRay's settings don't name a node's type of card, but a live node of its size does."""
    alike = [r for r in alive if all(r.get(key, 0) == node.get(key, 0) for key in ("CPU", "GPU"))]
    return {name: r[name] for r in alike for name in r if name.startswith(ACCELERATOR)}


def largest_cluster(config: dict[str, Any]) -> list[dict[str, float]]:
    """The resources of each node that an autoscaler's configuration allows, the head first."""
    types = config.get("available_node_types")
    if not types:
        return []
    room = config.get("max_workers", _MOST_NODES_OF_A_TYPE)
    workers = [
        kind.get("resources", {})
        for kind in types.values()
        for _ in range(min(kind.get("max_workers", room), _MOST_NODES_OF_A_TYPE))
    ]
    workers.sort(key=lambda node: (node.get("GPU", 0), node.get("CPU", 0)), reverse=True)
    return [types[config["head_node_type"]].get("resources", {}), *workers[:room]]


@functools.cache
def autoscaler_config() -> dict[str, Any]:
    """The autoscaler's settings, on the head of KubeRay or the cluster launcher. Else empty."""
    try:
        if cluster := kuberay.ray_cluster():
            return kuberay.autoscaler_config(cluster)
        launched = Path.home() / "ray_bootstrap_config.yaml"
        return dict(yaml.safe_load(launched.read_text()) or {}) if launched.exists() else {}
    except Exception as error:  # the head pod may ask only where autoscaling is on
        logging.getLogger("idiomsearch").warning("Counting only the nodes that are up: %s", error)
        return {}
