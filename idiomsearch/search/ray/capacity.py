"""The nodes that a cluster has, or that its autoscaler may add."""

import functools
import json
import math
import os
import ssl
import urllib.request
from pathlib import Path
from typing import Any

import ray
import yaml
from pydantic import ByteSize, TypeAdapter

from idiomsearch.errors import logger
from idiomsearch.search.runtime.request import ACCELERATOR, Node

_MOST_NODES_OF_A_TYPE = 1000  # KubeRay writes "no limit" as 2**31 - 1
_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_START_PARAMETERS = {"num-cpus": "CPU", "num-gpus": "GPU", "memory": "memory"}
_NO_LIMIT = 2**31 - 1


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
        if cluster := _ray_cluster():
            return kuberay_config(cluster)
        launched = Path.home() / "ray_bootstrap_config.yaml"
        return dict(yaml.safe_load(launched.read_text()) or {}) if launched.exists() else {}
    except Exception as error:  # the head pod may ask only where autoscaling is on
        logger.warning("Counting only the nodes that are up: %s", error)
        return {}


def _ray_cluster() -> dict[str, Any] | None:
    """This pod's RayCluster object, read from the Kubernetes API. None outside KubeRay."""
    if not (name := os.environ.get("RAY_CLUSTER_NAME")) or not _ACCOUNT.exists():
        return None
    namespace, token = ((_ACCOUNT / file).read_text().strip() for file in ("namespace", "token"))
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    request = urllib.request.Request(
        f"https://{server}/apis/ray.io/v1/namespaces/{namespace}/rayclusters/{name}",
        headers={"Authorization": f"Bearer {token}"},
    )
    trusted = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
    with urllib.request.urlopen(request, timeout=20, context=trusted) as answer:
        return dict(json.load(answer))


def kuberay_config(cluster: dict[str, Any]) -> dict[str, Any]:
    """Its kinds of node, in the form of the cluster launcher's file. Empty if it doesn't scale."""
    spec = cluster["spec"]
    if not spec.get("enableInTreeAutoscaling"):
        return {}
    kinds = {
        f"worker {group['groupName']}": {
            "resources": _resources(group),
            "max_workers": group.get("maxReplicas", _NO_LIMIT) * group.get("numOfHosts", 1),
        }
        for group in spec.get("workerGroupSpecs", [])
    }
    kinds["head"] = {"resources": _resources(spec["headGroupSpec"]), "max_workers": 0}
    return {"head_node_type": "head", "available_node_types": kinds}


def _resources(group: dict[str, Any]) -> dict[str, float]:
    """What Ray will count on such a node. Each source overrides the one before."""
    container = group["template"]["spec"]["containers"][0].get("resources", {})
    limits = container.get("requests", {}) | container.get("limits", {})
    found = {"CPU": limits.get("cpu"), "memory": limits.get("memory")}
    found["GPU"] = next((limits[key] for key in limits if key.endswith("gpu")), None)
    given = group.get("rayStartParams", {})
    found |= {name: given[key] for key, name in _START_PARAMETERS.items() if key in given}
    found |= json.loads(given.get("resources", "{}").strip("\"'").replace("\\", ""))
    found |= group.get("resources", {})
    return {name: _quantity(str(value)) for name, value in found.items() if value is not None}


def _quantity(text: str) -> float:
    """Such as "500m" or "24Gi", rounded up as Ray does."""
    if text.endswith("m"):
        return math.ceil(int(text[:-1]) / 1000)
    if text[-1].isdigit():
        return math.ceil(float(text))
    return int(TypeAdapter(ByteSize).validate_python(f"{text}B"))
