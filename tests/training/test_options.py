"""Each option does what it says."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch.distributions import Bernoulli, kl_divergence
from torch.testing import assert_close

from idiomsearch.config.configuration import FEATURES, Configuration
from idiomsearch.models.device import Device
from idiomsearch.training.loop import train
from idiomsearch.training.splits import Splits
from tests import tiny
from tests.training.engine import logits, make_learner, run
from tests.training.stock import Stock


def with_column(examples, name, values):
    return examples.set_column(examples.schema.get_field_index(name), name, pa.array(values))


@pytest.mark.parametrize("head", ["span", "first_token", "span_prediction", "neamer"])
def test_every_head_learns_the_task(head, backbone, tiny_examples, tmp_path):
    parameters = {"head": head, "input_form": "plain", "feature_entity": False, "epochs": 14}
    job = tiny.make_job(tmp_path, backbone, evaluations_per_epoch=1, keep_layers=1, **parameters)
    *_, outcome = train(job, tiny_examples)
    assert outcome.status == "complete"
    assert outcome.dev_f1 > 0.8


@pytest.mark.parametrize(
    "option",
    [
        {"markers": True},
        {"pooling": "span+first_token"},
        {"pooling": "span+expression"},
        {"input_form": "context"},
        {"average_decay": 0.9},
        {"rdrop": 1},
        {"adversarial": 0.5},
        {"layer_decay": 0.5},
        {"reinit_layers": 1},
        {"class_weights": True},
        {"one_shot_weight": 4},
        {"max_grad_norm": 0.01},
        {"precision": "bf16"},
        {"precision": "fp16"},
    ],
    ids=str,
)
def test_option_reaches_the_trial(option, backbone, tiny_examples, tmp_path):
    examples = with_column(tiny_examples, "one_shot", np.arange(len(tiny_examples)) < 10)

    def predictions(name, **parameters):
        job = tiny.make_job(
            tmp_path / name,
            backbone,
            epochs=1,
            batch_size=32,
            evaluations_per_epoch=1,
            **parameters,
        )
        list(train(job, examples))
        return job.predictions_file.read_table()["idiomatic_probability"].to_numpy()[:40]

    difference = np.abs(predictions("on", **option) - predictions("off"))
    assert np.isfinite(difference).all()
    assert difference.max() > 1e-5


@pytest.mark.parametrize("head", ["span", "first_token", "span_prediction", "neamer"])
def test_any_head_learns_from_a_feature_unless_it_is_switched_off(head, backbone, tiny_examples):
    coin = np.random.default_rng(0).random(len(tiny_examples)) < 0.5
    examples = with_column(
        with_column(tiny_examples, "quotation", coin), "label", coin.astype("i1")
    )

    def accuracy(**switch):
        parameters = {"head": head, "locality_features": True, "keep_layers": 1, "epochs": 2}
        learner = run(make_learner(examples, backbone, weight_decay=0, **parameters, **switch))
        return np.mean((logits(learner).numpy() < 0) == coin[96:136])

    assert accuracy() > 0.95
    assert accuracy(feature_quotation=False) < 0.75


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_has_its_own_switch(feature):
    features = Configuration(head="neamer", **{f"feature_{feature}": False}).features
    assert set(features) == set(FEATURES) - {feature}


def test_layer_decay_scales_the_first_update_by_depth(backbone, tiny_examples):
    learner = make_learner(tiny_examples, backbone, layer_decay=0.5, warmup=0, weight_decay=0)
    before = learner.model.weights()
    after = run(learner, steps=1).model.weights()

    def moved(part):  # Adam's first step is the learning rate, whatever the gradient's size
        return max((after[n] - before[n]).abs().max().item() for n in after if part in n)

    parts = ["head.", "layer.2.", "layer.1.", "layer.0.", "embeddings."]
    assert [moved(part) / 4e-3 for part in parts] == pytest.approx([1, 1, 0.5, 0.25, 0.125], 1e-3)


def test_reinitialised_layers_are_the_top_ones(backbone, tiny_examples):
    kept = make_learner(tiny_examples, backbone).model.weights()
    fresh = make_learner(tiny_examples, backbone, reinit_layers=2).model.weights()
    changed = {n.split(".")[4] for n in kept if "encoder" in n and not kept[n].equal(fresh[n])}
    assert changed == {"1", "2"}


def test_class_and_one_shot_weights(tiny_examples):
    examples = with_column(tiny_examples.slice(0, 5), "label", np.array([0, 0, 0, 0, 1], "i1"))
    splits = Splits(with_column(examples, "one_shot", [True, False, False, False, False]), None)
    assert splits.weights(Configuration(class_weights=True)) == pytest.approx([5 / 8] * 4 + [5 / 2])
    assert splits.weights(Configuration(one_shot_weight=6)) == pytest.approx([3] + [0.5] * 4)


def test_rdrop_adds_the_divergence_of_two_passes(backbone, tiny_examples):
    learner = make_learner(tiny_examples, backbone, rdrop=3, dropout=0.2)
    model, rows = learner.model.train(), np.arange(6)
    torch.manual_seed(1)
    learner.objective.add_gradient(model, rows, rows, learner.scaler)

    torch.manual_seed(1)
    batch = model.batch(learner.objective.inputs, rows)
    p, q = Bernoulli(logits=model(batch)), Bernoulli(logits=model(batch))
    gold = torch.tensor(learner.objective.idiomatic[rows]).double()
    loss = -p.log_prob(gold) - q.log_prob(gold) + 3 * (kl_divergence(p, q) + kl_divergence(q, p))
    (expected,) = torch.autograd.grad(loss.mean() / 2, model.head.output.weight)
    assert_close(model.head.output.weight.grad, expected)


@pytest.mark.parametrize(("family", "layers"), [("bert", 1), ("bert", None), ("rembert", 1)])
def test_adversarial_training_adds_the_loss_at_the_worst_nudge(
    family, layers, backbones, tiny_examples
):
    learner = make_learner(tiny_examples, backbones(family), adversarial=0.3, train_layers=layers)
    stock, rows = Stock(learner.model.configuration, learner.model.head), np.arange(4)
    learner.objective.add_gradient(learner.model, rows, rows, learner.scaler)

    table = stock.model.get_input_embeddings()
    for row in tiny_examples.slice(0, 4).to_pylist():
        words = []
        with table.register_forward_hook(lambda m, i, out, w=words: w.append(out.requires_grad_())):
            loss = stock([row])[1][0] / 4
        (slope,) = torch.autograd.grad(loss, words, retain_graph=True)
        with table.register_forward_hook(lambda m, i, out, g=slope: out + 0.3 * g / g.norm()):
            (loss + stock([row])[1][0] / 4).backward()
    assert_close(learner.model.head.output.weight.grad, stock.head.output.weight.grad)


@pytest.mark.parametrize(
    ("asked", "hardware", "chosen"),
    [
        ("mixed", {"avx512_bf16": True}, "bf16"),
        ("mixed", {"amx_bf16": True}, "bf16"),
        ("mixed", {"avx512_bf16": False, "avx2": True}, "fp32"),
        ("auto", {"avx512_bf16": True}, "fp32"),
    ],
)
def test_a_cpu_takes_bf16_only_if_asked_and_able(asked, hardware, chosen, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: hardware, raising=False)
    assert Device.choose(asked, gpu=False).precision == chosen


@pytest.mark.parametrize(("flags", "chosen"), [("avx2 amx_bf16", "bf16"), ("avx2 fma", "fp32")])
def test_with_an_older_torch_linux_says_what_the_cpu_can_do(flags, chosen, monkeypatch, tmp_path):
    (tmp_path / "cpuinfo").write_text(f"processor : 0\nflags : {flags}\n")
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    monkeypatch.setattr("idiomsearch.models.device._CPU_INFO", tmp_path / "cpuinfo")
    assert Device.choose("mixed", gpu=False).precision == chosen
