"""`make test-gpu` runs these on a machine with a card. They need neither Ray nor a download."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from idiomsearch.models.encoders.attention import FlashAttention
from idiomsearch.training.loop import train
from tests import tiny
from tests.training.engine import logits, make_learner, run

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("head", ["span", "first_token", "span_prediction", "neamer"])
def test_gpu_trains_the_model_that_the_cpu_does(head, backbone, tiny_examples):
    cpu, gpu = (run(make_learner(tiny_examples, backbone, gpu=g, head=head)) for g in (False, True))
    assert_close(logits(gpu).cpu(), logits(cpu), rtol=0, atol=1e-4)


def test_flash_attention_equals_padded_attention(backbone, tiny_examples):
    if torch.cuda.get_device_capability()[0] < 8:
        pytest.skip("needs an Ampere card")
    learner = run(make_learner(tiny_examples, backbone, gpu=True, precision="fp16"))
    padded = logits(learner)
    learner.model.encoder.attention = FlashAttention
    assert_close(logits(learner), padded, rtol=0, atol=0.01)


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
@pytest.mark.parametrize("resources", [{}, {"flash_attention": True}], ids=str)
def test_half_precision_learns_the_task(precision, resources, backbone, tiny_examples, tmp_path):
    parameters = {"precision": precision, "epochs": 8, "input_form": "plain"}
    job = tiny.make_job(tmp_path, backbone, space={"resources": resources}, **parameters)
    *_, outcome = train(replace(job, gpu=True), tiny_examples)
    assert outcome.dev_f1 > 0.8
    assert outcome.fallback is None


def test_compiled_layers_add_up_micro_batches(backbone, tiny_examples):
    plain, compiled = (
        make_learner(tiny_examples, backbone, gpu=True, cache=False, precision="fp32", batch_size=8)
        for _ in range(2)
    )
    compiled.model.encoder.compile_layers()
    compiled.micro_batch_size = 4
    assert_close(logits(run(compiled)), logits(run(plain)), rtol=0, atol=0.01)


def test_attention_builds_no_cudnn_plan(backbone, tiny_examples):
    learner = make_learner(tiny_examples, backbone, gpu=True, precision="fp16")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        run(learner, steps=1)
    attention = [event.name for event in profile.events() if "attention" in event.name]
    assert attention and not any("cudnn" in name for name in attention)


def test_trial_keeps_to_its_share_and_gives_memory_back(backbone, tiny_examples, tmp_path):
    job = replace(tiny.make_job(tmp_path, backbone, epochs=1), gpu=True, gpu_share=0.25)
    total, outcomes = torch.cuda.get_device_properties(0).total_memory, train(job, tiny_examples)
    try:
        next(outcomes)
        with pytest.raises(torch.OutOfMemoryError):
            torch.empty(total // 4, dtype=torch.uint8, device="cuda")
        torch.empty(total // 10, dtype=torch.uint8, device="cuda")  # freed, but kept by PyTorch
        assert list(outcomes)[-1].status != "running"
        assert torch.cuda.memory_reserved() < total // 10
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
