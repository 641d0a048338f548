"""How the workers of one trial find each other."""

from datetime import timedelta
from typing import Any

import ray
from ray.train.torch import TorchConfig
from torch.distributed import init_process_group

_TorchBackend: Any = TorchConfig().backend_cls


def torch_config(gpus: float, scratch: str) -> TorchConfig:
    """On loopback, workers meet through a file, since PyTorch's server listens everywhere."""
    backend = "nccl" if gpus == 1 else "gloo"  # NCCL can't share a card
    if ray.util.get_node_ip_address() in ("127.0.0.1", "::1", "localhost"):
        return _FileConfig(backend, init_method=f"file://{scratch}/meeting")
    return TorchConfig(backend)


class _FileConfig(TorchConfig):
    @property
    def backend_cls(self) -> Any:
        return _FileBackend


class _FileBackend(_TorchBackend):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size, config = len(worker_group), backend_config
        group = config.backend, config.init_method, timedelta(seconds=config.timeout_s), size
        start = worker_group.execute_single_async
        ray.get([start(rank, init_process_group, *group, rank) for rank in range(size)])
