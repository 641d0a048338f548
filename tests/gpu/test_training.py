"""Run these on a machine with a card: pytest -m gpu. They need neither Ray nor a download."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from idiomsearch.models.attention import FlashAttention
from idiomsearch.training.loop import train
from tests import tiny
from tests.training.engine import logits, make_learner, run

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("head", ["span", "first_token", "span_prediction", "neamer"])
def test_gpu_trains_the_model_that_the_cpu_does(head, backbone, tiny_examples):
    cpu, gpu = (run(make_learner(tiny_examples, backbone, gpu=g, head=head)) for g in (False, True))
    assert_close(logits(gpu).cpu(), logits(cpu), rtol=0, atol=1e-4)


def test_flash_attention_equals_masked_attention(backbone, tiny_examples):
    if torch.cuda.get_device_capability()[0] < 8:
        pytest.skip("needs an Ampere card")
    learner = run(make_learner(tiny_examples, backbone, gpu=True, precision="fp16"))
    masked = logits(learner)
    learner.model.encoder.attention = FlashAttention
    assert_close(logits(learner), masked, rtol=0, atol=0.01)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_step_never_waits_for_the_card(precision, backbone, tiny_examples):
    learner = run(make_learner(tiny_examples, backbone, gpu=True, precision=precision), steps=2)
    torch.cuda.set_sync_debug_mode("error")
    try:
        run(learner)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert logits(learner).isfinite().all()


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("resources", [{}, {"flash_attention": True}, {"compile": True}], ids=str)
def test_half_precision_learns_the_task(precision, resources, backbone, tiny_examples, tmp_path):
    parameters = {"precision": precision, "epochs": 8, "input_form": "plain"}
    job = tiny.make_job(tmp_path, backbone, space={"resources": resources}, **parameters)
    *_, outcome = train(replace(job, gpu=True), tiny_examples)
    assert outcome.dev_f1 > 0.8
