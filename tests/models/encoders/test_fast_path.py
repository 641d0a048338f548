import logging

import pytest
import torch
from torch.testing import assert_close

from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.encoders import fast_path, packed
from idiomsearch.models.encoders.attention import LoopAttention
from idiomsearch.training.checkup import check_training
from tests import tiny
from tests.training.engine import make_learner
from tests.training.test_loop import finish, results


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    monkeypatch.setattr(fast_path, "_verdicts", {})


class Raises(LoopAttention):
    def __call__(self, *arguments):
        raise RuntimeError("no kernel image is available\nCompile with...")


class RaisesWithDropout(LoopAttention):
    def __call__(self, query, key, value, probability):
        assert not probability
        return super().__call__(query, key, value, probability)


class Leaks(LoopAttention):
    """Attends across the sequences of a batch."""

    def __init__(self, query_lengths, key_lengths, *rest):
        super().__init__([sum(query_lengths)], [sum(key_lengths)], *rest)


class GivesNan(LoopAttention):
    def __call__(self, *arguments):
        return super().__call__(*arguments) * torch.nan


class LosesGradient(LoopAttention):
    def __call__(self, query, key, value, probability):
        return super().__call__(query, key.detach(), value.detach(), probability)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (Raises, "failed (RuntimeError: no kernel image is available)"),
        (Leaks, "gave a wrong output"),
    ],
)
def test_broken_fast_path_gives_way_and_says_so_once(
    broken, cause, backbone, tiny_examples, tmp_path, monkeypatch, caplog
):
    parameters = {"precision": "fp64", "dropout": 0, "train_layers": 2, "epochs": 1}
    sound, *jobs = (tiny.make_job(tmp_path / name, backbone, **parameters) for name in "abc")
    assert finish(sound, tiny_examples).fallback is None
    monkeypatch.setattr(packed.PackedEncoder, "attention", broken)
    with caplog.at_level(logging.WARNING, "idiomsearch"):
        for job in jobs:
            assert cause in finish(job, tiny_examples).fallback
            assert_close(results(job), results(sound), rtol=0, atol=1e-6)
    assert caplog.text.count(cause) == 1


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize(
    ("attention", "cause"),
    [
        (LoopAttention, None),
        (RaisesWithDropout, "failed"),
        (Leaks, "wrong output"),
        (GivesNan, "wrong output"),
        (LosesGradient, "wrong gradient"),
    ],
)
def test_each_precision_tells_a_fault_from_its_own_rounding(
    attention, cause, precision, backbone, tiny_examples, monkeypatch
):
    monkeypatch.setattr(packed.PackedEncoder, "attention", attention)
    learner = make_learner(tiny_examples, backbone, cache=False, precision=precision, dropout=0.1)
    learner.model.check_fast_path(learner.objective.inputs)
    assert cause in learner.model.fallback if cause else learner.model.fallback is None


def test_prediction_gives_way_too(backbone, tiny_examples, monkeypatch):
    def probabilities():
        learner = make_learner(tiny_examples, backbone, cache=False)
        return learner.model.probabilities(learner.objective.inputs)

    expected = probabilities()
    monkeypatch.setattr(packed.PackedEncoder, "attention", Leaks)
    assert_close(probabilities(), expected)


def test_the_check_leaves_random_state_gradients_and_result_alone(
    backbone, tiny_examples, tmp_path, monkeypatch
):
    learner = make_learner(tiny_examples, backbone, cache=False, dropout=0.1)
    before = torch.get_rng_state()
    learner.model.check_fast_path(learner.objective.inputs)
    assert len(fast_path._verdicts) == 1
    assert torch.get_rng_state().equal(before)
    assert all(parameter.grad is None for parameter in learner.parameters)

    checked, unchecked = (tiny.make_job(tmp_path / name, backbone, epochs=1) for name in "ab")
    finish(checked, tiny_examples)
    monkeypatch.setattr(Classifier, "check_fast_path", lambda self, inputs: None)
    finish(unchecked, tiny_examples)
    assert_close(results(checked), results(unchecked), rtol=0, atol=0)


def test_the_checkup_reports_a_broken_fast_path_and_still_times_a_step(monkeypatch):
    monkeypatch.setattr("idiomsearch.training.checkup.SHAPES", {"small": (2, 64)})
    monkeypatch.setattr(packed.PackedEncoder, "attention", Raises)
    checkup = check_training(Device.choose(gpu=False))
    assert "no kernel image" in checkup.fallback
    assert checkup.step_seconds > 0 and checkup.stock_step_seconds > 0


@pytest.mark.parametrize(("factor", "is_sound"), [(1 + 2**-7, True), (1.2, False)])
def test_half_weights_leave_room_for_a_cards_rounding(
    factor, is_sound, backbones, tiny_examples, monkeypatch
):
    parameters = {"precision": "bf16", "lora_rank": 2, "train_layers": 2}
    learner = make_learner(tiny_examples, backbones("llama"), cache=False, **parameters)
    encoder, forward = learner.model.encoder, learner.model.encoder.fast_forward
    monkeypatch.setattr(encoder, "fast_forward", lambda b: forward(b) * factor)
    learner.model.check_fast_path(learner.objective.inputs)
    assert (learner.model.fallback is None) == is_sound
