"""A trial that trains only its head reads cached means, and folds share the frozen layers."""

import numpy as np
import pyarrow as pa
import pytest
from torch.testing import assert_close

from idiomsearch.data.numbers import with_column
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.encoders import packed
from idiomsearch.training.loop import train
from tests import tiny
from tests.training.engine import logits, make_learner

HEAD_ONLY = {"train_layers": 0, "precision": "fp64", "learning_rate": 3e-2, "feature_entity": False}


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("idiomsearch.training.stopping.final_collapse", lambda *arguments: None)


@pytest.fixture
def tokens_computed(monkeypatch):
    """How many tokens each run of a layer is given. The fast path's own check is left out."""
    counts, run_layer = [], packed._run_layer

    def counted(layer, queries, hidden, attention):
        counts.append(len(hidden))
        return run_layer(layer, queries, hidden, attention)

    monkeypatch.setattr(packed, "_run_layer", counted)
    monkeypatch.setattr(Classifier, "check_fast_path", lambda *arguments: None)
    return counts


def result(root, backbone, examples, **parameters):
    job = tiny.make_job(root, backbone, epochs=2, **HEAD_ONLY | parameters)
    *_, outcome = train(job, examples)
    found = job.predictions_file.read_table()["idiomatic_probability"].to_numpy()
    return [evaluation.loss for evaluation in outcome.curve], found


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("xlm-roberta", {"pooling": "span+expression", "keep_layers": 2, "markers": True}),
        ("xlm-roberta", {"head": "neamer", "rdrop": 1, "average_decay": 0.9}),
        ("bert", {"head": "exemplar"}),
        ("rembert", {"pooling": "span+first_token"}),
    ],
    ids=str,
)
def test_cached_means_give_what_the_encoder_gives(
    family, parameters, backbones, tiny_examples, tmp_path, monkeypatch
):
    backbone = backbones(family)
    for other in ({}, {"pooling": "span+first_token", "keep_layers": 1}):  # a wrong key finds these
        make_learner(tiny_examples, backbone, train_layers=0, **other)
    losses, probabilities = result(tmp_path, backbone, tiny_examples, **parameters)
    monkeypatch.setattr(Classifier, "cache_frozen_layers", lambda *arguments: None)
    slow_losses, slow = result(tmp_path, backbone, tiny_examples, **parameters)
    assert losses == pytest.approx(slow_losses, rel=1e-10)
    assert probabilities.tolist() == slow.tolist()


def test_means_are_held_in_memory_if_the_cache_has_no_room(
    backbone, tiny_examples, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("IDIOMSEARCH_CACHE_SIZE", "1kB")
        _, uncached = result(tmp_path, backbone, tiny_examples, head="ridge")
    assert not list((tmp_path / "cache").rglob("*.npy"))
    assert result(tmp_path, backbone, tiny_examples, head="ridge")[1] == pytest.approx(uncached)


def test_folds_and_heads_share_one_pass(backbone, tiny_examples, tmp_path, tokens_computed):
    labelled = tiny_examples.slice(0, 136)
    labelled = with_column(labelled, "split", pa.array(["train"] + ["dev"] * 135))
    labelled = with_column(labelled, "fold", pa.array(np.arange(136) % 3, pa.int16()))
    for fold, head in enumerate(["span", "ridge", "first_token"]):
        result(tmp_path, backbone, labelled, head=head, keep_layers=2, trial={"fold": fold})
    passes = sum(tokens_computed)
    learner = make_learner(labelled, backbone, train_layers=1)  # it has the same frozen layers
    assert passes == sum(tokens_computed) == 2 * len(learner.objective.inputs.tokens)


def test_more_frozen_layers_go_on_from_fewer(backbone, tiny_examples, tokens_computed):
    for kept in (1, 3):
        learner = make_learner(tiny_examples, backbone, train_layers=0, keep_layers=kept)
    assert sum(tokens_computed) == 3 * len(learner.objective.inputs.tokens)
    uncached = make_learner(tiny_examples, backbone, train_layers=0, cache=False)
    assert_close(logits(learner), logits(uncached), rtol=1e-10, atol=1e-12)
