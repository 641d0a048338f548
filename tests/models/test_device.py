import torch

from idiomsearch.models.device import Device


def test_a_card_that_is_too_old_gives_way_to_the_cpu(monkeypatch, caplog):
    def fail(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert Device.choose() == Device(torch.device("cpu"), "fp32")
    assert "without the GPU" in caplog.text and "no kernel image" in caplog.text
