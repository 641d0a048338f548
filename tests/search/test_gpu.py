import pytest
import torch

from idiomsearch.search.gpu import gpu_problem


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
