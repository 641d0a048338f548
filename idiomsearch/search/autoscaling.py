"""How far an autoscaler may grow the cluster, from its settings: Ray has no call for that."""

import functools
import logging
import os
from pathlib import Path
from typing import Any

import yaml

_MOST_NODES_OF_A_TYPE = 1000  # KubeRay writes "no limit" as 2**31 - 1
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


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
    """That of KubeRay or the cluster launcher, if this machine is their head. Otherwise empty."""
    try:
        if (name := os.environ.get("RAY_CLUSTER_NAME")) and _POD_NAMESPACE.exists():
            return _ask_kubernetes(name, _POD_NAMESPACE.read_text().strip())
        launched = Path.home() / "ray_bootstrap_config.yaml"
        return dict(yaml.safe_load(launched.read_text()) or {}) if launched.exists() else {}
    except Exception as error:  # the head pod may ask only where autoscaling is on
        logging.getLogger("idiomsearch").warning("Counting only the nodes that are up: %s", error)
        return {}


def kuberay_config(ray_cluster: dict[str, Any]) -> dict[str, Any]:
    """A RayCluster resource as its autoscaler understands it."""
    from ray.autoscaler._private.kuberay import autoscaling_config

    if not ray_cluster["spec"].get("enableInTreeAutoscaling"):
        return {}
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(ray_cluster)


def _ask_kubernetes(name: str, namespace: str) -> dict[str, Any]:
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    return kuberay_config(KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}"))
