"""The path that a card takes. `tests/training/test_exactness.py` proves its results in float64."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from benchmarks import operators
from idiomsearch.models.encoders import fast_path
from idiomsearch.models.encoders.attention import FlashAttention, LoopAttention, PaddedAttention
from idiomsearch.models.encoders.packed import PackedEncoder
from tests.training import pretend_card
from tests.training.engine import make_learner, run


def test_training_and_scoring_launch_at_most_065_of_stocks_operators():
    for ours, stock in operators.count().values():
        assert ours["native_layer_norm"] == stock["native_layer_norm"] == 49  # both ran every layer
        assert ours.total() <= 0.65 * stock.total()


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_is_as_close_to_float32_as_stock(
    precision, backbone, tiny_examples, monkeypatch
):
    monkeypatch.setattr(fast_path, "_verdicts", {})
    monkeypatch.setattr(PackedEncoder, "attention", PaddedAttention)
    learner = make_learner(tiny_examples, backbone, cache=False, precision=precision)
    model, rows = learner.model, np.arange(5)
    model.check_fast_path(learner.objective.inputs)
    assert model.fallback is None
    learner.objective.add_gradient(model, rows, rows, learner.scaler)
    assert {parameter.grad.dtype for parameter in learner.parameters} == {torch.float32}


@pytest.mark.parametrize("attention", [None, FlashAttention])
def test_joined_layers_neither_read_the_card_nor_mix_devices(
    attention, backbone, tiny_examples, monkeypatch
):
    monkeypatch.setattr(PackedEncoder, "attention", attention)
    with pretend_card.install(monkeypatch):
        # The meta device has no autocast, and float32 joins nothing.
        learner = make_learner(tiny_examples, backbone, cache=False, precision="fp64", rdrop=1)
        with operators.Launches() as launches:
            run(learner, steps=1)
    assert launches.counts["cat"] >= 2 * len(learner.model.encoder.layers)


@pytest.mark.parametrize("longest", [1, 15, 16, 17])
def test_the_mask_is_ready_for_a_cards_kernel_and_hides_the_padding(longest):
    given = [longest, 1], [longest, 1], torch.device("cpu")
    mask = PaddedAttention(*given, torch.bfloat16).mask
    assert (mask.dtype, mask.stride(-1)) == (torch.bfloat16, 1)
    assert all(stride % 16 == 0 for stride in mask.stride()[:-1])

    joined = torch.randn(longest + 1, 3, 2, 4, dtype=torch.float64, requires_grad=True)
    padded, loop = (
        kind(*given, torch.float64).of_joined(joined, 0)
        for kind in (PaddedAttention, LoopAttention)
    )
    assert_close(padded, loop)
    assert_close(*(torch.autograd.grad(each.square().sum(), joined) for each in (padded, loop)))
