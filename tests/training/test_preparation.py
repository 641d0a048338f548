from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch

from idiomsearch.models.device import Device
from idiomsearch.training.preparation import device_for, prepare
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


@pytest.mark.parametrize(
    ("share", "gpus", "splits"), [(1, None, True), (0.25, 0.25, True), (0.25, None, False)]
)
def test_batches_are_not_split_to_fit_a_share_that_the_search_chose(
    share, gpus, splits, backbone, tmp_path, tiny_examples
):
    def room_for_two(module, arguments):
        if len(arguments[0].lengths) > 2:
            raise torch.OutOfMemoryError

    job = tiny.make_job(tmp_path, backbone, space={"resources": {"gpus": gpus}})
    prepared = prepare(replace(job, gpu_share=share), tiny_examples)
    prepared.learner.model.register_forward_pre_hook(room_for_two)
    with nullcontext() if splits else pytest.raises(torch.OutOfMemoryError):
        prepared.learner.step(1, prepared.splits.train_rows[:8])
    assert prepared.learner.micro_batch_size == (2 if splits else 8)
