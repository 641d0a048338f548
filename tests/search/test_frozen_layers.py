"""A frozen layer runs once on a token, in a search and in `predict`."""

import collections

import pandas as pd
import pytest
import torch

from idiomsearch.models.classifier import Classifier
from idiomsearch.models.encoders.packed import PackedEncoder
from idiomsearch.training.preparation import prepare
from tests import tiny
from tests.search.helpers import command, run_inline, write_space


@pytest.fixture
def tokens_by_layer(monkeypatch, tmp_path):
    counts, frozen_output = collections.Counter(), PackedEncoder.frozen_output

    def counted(encoder, batch, layers):
        counts.update(dict.fromkeys(layers, len(batch.ids)))
        return frozen_output(encoder, batch, layers)

    monkeypatch.setenv("IDIOMSEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(PackedEncoder, "frozen_output", counted)
    monkeypatch.setattr(Classifier, "check_fast_path", lambda model, inputs: None)
    return counts


def test_shallower_layers_are_not_run_again_after_deeper_ones(
    tmp_path, backbone, task, tokens_by_layer
):
    parameters = {"head": "ridge", "keep_layers": [1, 2, 3]}
    search = {"try_first": [{"keep_layers": 3}], "sampler": "grid", "collapse_threshold": 0}
    space = write_space(tmp_path, backbone, task, parameters, search=search)
    searched = run_inline(space, out=tmp_path / "out", overrides={"method": "mean"})
    assert searched.trials()["keep_layers"][0].as_py() == 3 and len(searched.trials()) == 3
    assert tokens_by_layer[0] == tokens_by_layer[1] == tokens_by_layer[2] > 0

    tokens_by_layer.clear()
    command("predict", searched.path, task / "dev.csv", "--out", tmp_path / "said.csv")
    assert len(searched.ensemble().members) == 3
    assert tokens_by_layer[0] == tokens_by_layer[1] == tokens_by_layer[2] > 0
    stored = searched.ensemble().predictions.to_pandas().query("split == 'dev'")
    assert list(pd.read_csv(tmp_path / "said.csv").IdiomaticProbability) == pytest.approx(
        list(stored.idiomatic_probability), abs=1e-5
    )


def test_a_small_cache_holds_only_the_depth_in_use(
    tmp_path, backbone, tiny_examples, tokens_by_layer, monkeypatch
):
    def cached(size):
        monkeypatch.setenv("IDIOMSEARCH_CACHE", str(tmp_path / size))
        monkeypatch.setenv("IDIOMSEARCH_CACHE_SIZE", size)
        space = {"parameters": {"backbone": backbone, "train_layers": [1, 2]}}
        prepare(tiny.make_job(tmp_path, backbone, space=space, train_layers=1), tiny_examples)
        return sum(file.stat().st_size for file in (tmp_path / size).rglob("*.npy"))

    both = cached("1GB")
    assert 0.4 * both < cached(f"{2 * both}B") < 0.7 * both


@pytest.mark.parametrize(
    ("free", "share", "tokens"),
    [(0, 1, 2048), (16e9, 1, 4096), (79e9, 1, 32768), (79e9, 0.25, 8192), (1e12, 1, 32768)],
)
def test_a_card_scores_in_batches_that_grow_with_its_free_memory(monkeypatch, free, share, tokens):
    class Model:
        device = type("Device", (), {"place": torch.device("cuda", 0)})
        encoder = type("Encoder", (), {"hidden_size": 1024})

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda place: (free, max(free, 80e9)))
    monkeypatch.setattr(torch.cuda, "get_per_process_memory_fraction", lambda place: share)
    assert Classifier._scoring_tokens(Model()) == tokens
