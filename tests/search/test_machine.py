import pytest
import torch

from idiomsearch.search.machine import gpu_problem, usable_memory


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("The NVIDIA driver on your system is too old (found version 12020). Please", "too old"),
        ("CUDA error: no kernel image is available for execution on the device\nSearch", "kernel"),
        ("CUDA error: out of memory", None),
    ],
)
def test_a_cuda_build_is_judged_by_running_a_kernel(error, cause, monkeypatch):
    def fail(*shape, device):
        raise RuntimeError(error)

    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    if cause is None:
        assert gpu_problem() is None
    else:
        assert cause in gpu_problem() and "Update the driver" in gpu_problem()


def test_apples_gpu_is_not_used(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert "Apple" in gpu_problem()


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": 10**9}),  # a container
        ("0::/job/step", {"job/memory.max": 10**9, "job/step/memory.max": "max"}),  # Slurm
        ("3:cpu:/job\n2:memory:/job", {"memory/job/memory.limit_in_bytes": 10**9}),  # cgroups 1
    ],
)
def test_memory_is_counted_within_the_limit_of_a_container_or_job(groups, limits, tmp_path):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert 0.5 * 10**9 <= usable_memory(tmp_path) < 10**9
