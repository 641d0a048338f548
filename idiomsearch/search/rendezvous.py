"""How the workers of one trial find each other."""

from dataclasses import dataclass
from typing import Any

import ray
from ray._common.network_utils import is_localhost  # type: ignore[attr-defined]
from ray.train.torch.config import TorchConfig, _setup_torch_process_group, _TorchBackend


def torch_config(gpus: float, scratch: str) -> TorchConfig:
    """On loopback they meet in a file: PyTorch's server would listen on every interface."""
    backend = "nccl" if gpus == 1 else "gloo"  # NCCL can't share a card
    if is_localhost(ray.util.get_node_ip_address()):
        return _FileConfig(backend, init_method=f"file://{scratch}/meeting")
    return TorchConfig(backend)


@dataclass
class _FileConfig(TorchConfig):
    @property
    def backend_cls(self) -> Any:
        return _FileBackend


class _FileBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size, join = len(worker_group), _setup_torch_process_group
        backend, meeting = backend_config.backend, backend_config.init_method
        start = worker_group.execute_single_async
        ray.get([start(rank, join, backend, rank, size, meeting) for rank in range(size)])
