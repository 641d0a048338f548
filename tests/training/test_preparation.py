import pytest
import torch

from idiomsearch.models.device import Device
from idiomsearch.training.preparation import device_for
from idiomsearch.training.team import Team
from tests import tiny


@pytest.mark.parametrize(
    ("ranks", "agreed"),
    [(["bf16", "fp16"], "fp16"), (["fp32", "bf16"], "fp32"), (["bf16", "bf16"], "bf16")],
)
def test_workers_on_unlike_hardware_take_one_precision(
    ranks, agreed, backbone, tmp_path, monkeypatch
):
    monkeypatch.setattr(Team, "gather", lambda self, value: ranks)
    for own in ranks:
        device = Device(torch.device("meta"), own)
        monkeypatch.setattr(Device, "choose", lambda *_, device=device, **__: device)
        assert device_for(tiny.make_job(tmp_path, backbone)).precision == agreed
