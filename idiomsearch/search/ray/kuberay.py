"""The nodes that KubeRay's autoscaler may start, read from the Kubernetes API."""

import json
import math
import os
import ssl
import urllib.request
from pathlib import Path
from typing import Any

from pydantic import ByteSize, TypeAdapter

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_START_PARAMETERS = {"num-cpus": "CPU", "num-gpus": "GPU", "memory": "memory"}
_NO_LIMIT = 2**31 - 1


def ray_cluster() -> dict[str, Any] | None:
    """The RayCluster object that this pod belongs to, or None outside KubeRay."""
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


def autoscaler_config(cluster: dict[str, Any]) -> dict[str, Any]:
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
