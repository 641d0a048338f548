"""The speed-ups change nothing: float64, no dropout, strong decay, words that only dev has."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from idiomsearch.models.classifier import Classifier
from idiomsearch.models.encoders import packed
from idiomsearch.models.encoders.attention import PaddedAttention
from idiomsearch.models.encoders.packed import PackedEncoder
from tests import tiny
from tests.training.engine import logits, make_learner, run
from tests.training.stock import Stock

TIGHT = {"rtol": 0, "atol": 1e-7}
HEADS = ["span", "first_token", "span_prediction", "neamer"]
FAMILIES = ["modernbert", "deberta-v2", "rembert", "llama", "qwen2", "qwen3"]
CASES = [
    *[("xlm-roberta", {"head": head}) for head in HEADS],
    *[("bert", {"head": head, "train_layers": 2, "input_form": "both"}) for head in HEADS],
    ("bert", {"pooling": "span+first_token", "locality_features": True, "keep_layers": 2}),
    ("roberta", {"pooling": "span+expression", "input_form": "context"}),
    ("camembert", {"head": "span_prediction", "locality_features": True, "input_form": "plain"}),
    ("rembert", {"head": "span_prediction"}),
    ("deberta-v2", {"train_layers": 1, "keep_layers": 2, "pooling": "span+expression"}),
    ("modernbert", {}),
    ("modernbert", {"train_layers": 1, "schedule": "cosine"}),
    ("rembert", {"train_layers": 2, "schedule": "constant"}),
    ("llama", {"input_form": "repeat"}),
    ("llama", {"input_form": "repeat", "train_layers": 1, "keep_layers": 2}),
    ("qwen2", {"input_form": "repeat", "train_layers": 1}),
    ("qwen3", {"input_form": "repeat", "train_layers": 2}),
    ("gpt2", {"input_form": "repeat"}),
    ("gpt2", {"input_form": "both", "train_layers": 1}),
    ("distilbert", {"head": "first_token"}),
    ("albert", {}),
]


ON_A_CARD = [
    ("xlm-roberta", {"head": "span"}),
    ("roberta", {"head": "span_prediction", "input_form": "context"}),
    ("bert", {"head": "first_token", "train_layers": 2, "input_form": "both"}),
    ("bert", {"pooling": "span+expression", "train_layers": 1}),
]


@pytest.mark.parametrize(
    ("family", "parameters", "attention"),
    [*[(*case, None) for case in CASES], *[(*case, PaddedAttention) for case in ON_A_CARD]],
    ids=str,
)
def test_logits_gradients_and_weights_equal_stock_training(
    family, parameters, attention, backbones, tiny_examples, monkeypatch
):
    monkeypatch.setattr(PackedEncoder, "attention", attention)
    learner = make_learner(tiny_examples, backbones(family), **parameters)
    model, rows = learner.model, tiny_examples.to_pylist()
    assert isinstance(model.encoder, PackedEncoder) == (
        family.replace("xlm-", "") in ("bert", "roberta", "camembert")
    )
    assert any(word in row["target"] for row in rows[96:136] for word in tiny.DEV_ONLY)
    stock = Stock(model.configuration, model.head)
    assert_close(logits(learner), stock(rows[96:136])[0], **TIGHT)

    batch = np.arange(7)
    learner.objective.add_gradient(model, batch, batch, learner.scaler)
    stock(rows[:7])[1].mean().backward()
    assert_close(_gradients(model), {n: p.grad for n, p in _trained(stock).items()}, **TIGHT)
    model.zero_grad()

    adamw, rates = stock.optimiser(20)
    for step, batch in learner.schedule.batches():
        learner.step(step, batch)
        adamw.zero_grad()
        stock([rows[i] for i in batch])[1].mean().backward()
        torch.nn.utils.clip_grad_norm_(stock.parameters(), 1)
        adamw.step()
        rates.step()
    assert (step, model.fallback) == (20, None)
    assert_close(logits(learner), stock(rows[96:136])[0], **TIGHT)
    assert_close(model.head.state_dict(), stock.head.state_dict(), **TIGHT)
    assert_close(model.encoder.stock_model().state_dict(), stock.model.state_dict(), **TIGHT)


def _trained(stock):
    return {name: p for name, p in stock.named_parameters() if p.requires_grad}


def _gradients(model):
    """By the stock model's names, with a gradient for the whole embedding table."""
    found = {}
    for name, parameter in model.trained_parameters().items():
        name = name.removeprefix("encoder.")
        if name.endswith(".rows"):
            table = model.encoder.model.get_input_embeddings()
            dense = torch.zeros_like(table.pretrained)
            found[name[:-4] + "weight"] = dense.index_copy(0, table.trained_ids, parameter.grad)
        elif not name.endswith("shrinkage"):
            found[name] = parameter.grad
    return found


@pytest.mark.parametrize(
    "parameters",
    [
        *[{"head": head} for head in HEADS],
        {"markers": True, "pooling": "span+expression"},
        {"adversarial": 0.5},
        {"rdrop": 1, "dropout": 0.1, "average_decay": 0.9},
        {"train_layers": 0, "head": "span_prediction"},
    ],
    ids=str,
)
def test_cached_frozen_layers_equal_uncached(parameters, backbone, tiny_examples):
    parameters = {"train_layers": 1} | parameters
    make_learner(tiny_examples, backbone, train_layers=1)  # a wrong key would find this entry
    cached = run(make_learner(tiny_examples, backbone, **parameters))
    uncached = run(make_learner(tiny_examples, backbone, cache=False, **parameters))
    assert cached.objective.inputs.frozen is not None
    assert uncached.objective.inputs.frozen is None
    assert_close(cached.state(), uncached.state(), **TIGHT)


@pytest.mark.parametrize("family", FAMILIES)
def test_so_do_those_of_other_families_and_they_do_not_run_again(family, backbones, tiny_examples):
    make_learner(tiny_examples, backbones(family), train_layers=2)  # the next goes on from here
    cached = make_learner(tiny_examples, backbones(family), train_layers=1)
    calls = []
    for layer in cached.model.encoder.layers[:2]:
        next(layer.children()).register_forward_hook(lambda *given: calls.append(1))
    uncached = make_learner(tiny_examples, backbones(family), cache=False, train_layers=1)
    run(cached, steps=1)
    calls.clear()
    assert_close(run(cached, 5).state(), run(run(uncached, 1), 5).state(), **TIGHT)
    assert (calls, cached.model.fallback) == ([], None)


@pytest.mark.parametrize(
    ("family", "train_layers"), [("xlm-roberta", None), *((family, 2) for family in FAMILIES)]
)
def test_lora_equals_pefts_own_training(family, train_layers, backbones, tiny_examples):
    parameters = {"lora_rank": 2, "train_layers": train_layers, "input_form": "repeat"}
    learner, rows = make_learner(tiny_examples, backbones(family), **parameters), tiny_examples
    model, rows = learner.model, rows.to_pylist()
    pretrained = copy.deepcopy(model.backbone.model().state_dict())
    stock = Stock(model.configuration, model.head)
    stock.adapt(model.encoder.model)
    adamw, rates = stock.optimiser(20)
    for step, batch in list(learner.schedule.batches())[:8]:
        learner.step(step, batch)
        adamw.zero_grad()
        stock([rows[i] for i in batch])[1].mean().backward()
        torch.nn.utils.clip_grad_norm_(stock.parameters(), 1)
        adamw.step()
        rates.step()
    assert_close(logits(learner), stock(rows[96:136])[0], **TIGHT)

    weights = model.weights()
    assert all("lora_" in name for name in weights if name.startswith("encoder."))
    merged = Classifier.load_encoder(model.backbone, model.configuration, weights).state_dict()
    theirs = stock.model.merge_and_unload().float().state_dict()
    assert_close(merged, theirs, rtol=0, atol=1e-6)
    assert any(not torch.equal(merged[name], pretrained[name]) for name in merged)
    assert_close(model.backbone.model().state_dict(), pretrained, rtol=0, atol=0)


@pytest.mark.parametrize("family", ["llama", "modernbert", "deberta-v2"])
def test_lora_holds_frozen_weights_in_half_precision(family, backbones, tiny_examples):
    parameters = {"lora_rank": 2, "train_layers": 2}
    half = make_learner(tiny_examples, backbones(family), precision="bf16", **parameters)
    full = make_learner(tiny_examples, backbones(family), precision="fp32", **parameters)
    matrices = [p for p in half.model.parameters() if p.ndim > 1]
    kinds = {(p.requires_grad, p.dtype) for p in matrices}
    assert kinds == {(False, torch.bfloat16), (True, torch.float32)}
    assert_close(logits(run(half, 3)), logits(run(full, 3)), rtol=0, atol=0.03)
    assert half.model.fallback is None


def test_label_smoothing_is_torchs(backbone, tiny_examples):
    learner = make_learner(tiny_examples, backbone, label_smoothing=0.2)
    model, rows = learner.model, np.arange(7)
    learner.objective.add_gradient(model, rows, rows, learner.scaler)
    stock = Stock(model.configuration, model.head)
    by_label = torch.stack([stock(tiny_examples.to_pylist()[:7])[0], torch.zeros(7)], 1)
    labels = torch.tensor(tiny_examples["label"].to_pylist()[:7])
    torch.nn.functional.cross_entropy(by_label, labels, label_smoothing=0.2).backward()
    assert_close(_gradients(model), {n: p.grad for n, p in _trained(stock).items()}, **TIGHT)


def test_moving_average_covers_the_rows_that_training_never_meets(backbone, tiny_examples):
    learner = make_learner(tiny_examples, backbone, average_decay=0.6)
    table = learner.model.encoder.model.get_input_embeddings()
    expected = table.whole_table()
    for step, rows in learner.schedule.batches():
        learner.step(step, rows)
        decay = min(0.6, step / (step + 9))
        expected = decay * expected + (1 - decay) * table.whole_table()
    latest = table.whole_table()
    with learner.averaged():
        assert_close(table.whole_table(), expected, **TIGHT)
    assert_close(table.whole_table(), latest, rtol=0, atol=0)
    assert (latest - expected)[-1].abs().max() > 1e-6  # the last word is in no sentence


def test_only_the_rows_that_training_meets_are_checkpointed(backbone, tiny_examples):
    weights = make_learner(tiny_examples, backbone, input_form="plain").model.weights()
    met = {word for row in tiny.task_rows()[:96] for word in row["target"].split()}
    rows = weights["encoder.model.embeddings.word_embeddings.rows"]
    assert len(rows) == len(met) + len(["<s>", "</s>"])


@pytest.mark.parametrize(
    ("parameters", "joined_layers"),
    [
        ({}, 3),
        ({"pooling": "span+expression", "average_decay": 0.9}, 3),
        ({"rdrop": 1, "dropout": 0.1}, 3),
        ({"adversarial": 0.5}, 3),
        ({"adversarial": 0.5, "train_layers": 2}, 2),
        ({"train_layers": 2, "cache": False}, 2),
        ({"lora_rank": 2}, 0),
    ],
    ids=str,
)
def test_the_path_of_a_gpu_equals_that_of_a_cpu_in_micro_batches(
    parameters, joined_layers, backbone, tiny_examples, monkeypatch
):
    def trained(attention):
        monkeypatch.setattr(PackedEncoder, "attention", attention)
        learner = make_learner(tiny_examples, backbone, **parameters)
        learner.micro_batch_size = 3
        for layer in learner.model.encoder.layers:
            layer.attention.self.dropout.p = 0  # the only dropout that the two draw differently
        return run(learner, steps=4)

    def watched(maps, *rest):
        assert all(each.weight.requires_grad for each in maps)
        joined.add(maps[0])
        return join(maps, *rest)

    joined, join = set(), packed._joined
    monkeypatch.setattr(packed, "_joined", watched)
    cpu = trained(None)
    expected, pretrained = logits(cpu), copy.deepcopy(cpu.model.backbone.model().state_dict())
    assert not joined
    gpu = trained(PaddedAttention)
    assert (len(joined), gpu.model.fallback) == (joined_layers, None)
    assert_close(gpu.state(), cpu.state(), **TIGHT)
    assert_close(logits(gpu), expected, **TIGHT)
    assert_close(gpu.model.backbone.model().state_dict(), pretrained, rtol=0, atol=0)


def test_one_compiled_graph_serves_every_size_and_micro_batch(backbone, tiny_examples):
    graphs = []

    def backend(graph, example_inputs):
        graphs.append(graph)
        return graph.forward

    plain = run(make_learner(tiny_examples, backbone, batch_size=8, rdrop=1))
    compiled = make_learner(tiny_examples, backbone, batch_size=8, rdrop=1)
    compiled.model.encoder.attention, compiled.micro_batch_size = PaddedAttention, 3
    compiled.model.encoder.compile_layers(backend=backend, fullgraph=True)
    assert_close(run(compiled).model.weights(), plain.model.weights(), **TIGHT)
    assert 1 <= len(graphs) <= 2


@pytest.mark.parametrize("parameters", [{}, {"adversarial": 0.5, "class_weights": True}], ids=str)
def test_out_of_memory_goes_on_in_micro_batches_with_the_same_result(
    parameters, backbone, tiny_examples
):
    whole = run(make_learner(tiny_examples, backbone, **parameters), steps=6)
    cramped = make_learner(tiny_examples, backbone, **parameters)

    def card_with_room_for_two(module, arguments):
        if len(arguments[0].lengths) > 2:
            raise torch.OutOfMemoryError

    with cramped.model.register_forward_pre_hook(card_with_room_for_two):
        run(cramped, steps=6)
        probabilities = cramped.model.probabilities(cramped.objective.inputs)
    assert cramped.micro_batch_size == 2
    assert_close(cramped.model.weights(), whole.model.weights(), **TIGHT)
    assert_close(probabilities, whole.model.probabilities(whole.objective.inputs))
