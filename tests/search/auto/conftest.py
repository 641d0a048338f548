"""A hub whose models have their real shapes and no weights, and hardware of a chosen speed."""

import json
import shutil
from pathlib import Path

import pytest

from idiomsearch.errors import InputError
from idiomsearch.search.budget import hardware

SMALL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHAPES = {
    SMALL: (384, 12, 250_000),
    "FacebookAI/xlm-roberta-base": (768, 12, 250_000),
    "FacebookAI/xlm-roberta-large": (1024, 24, 250_000),
    "FacebookAI/roberta-base": (768, 12, 50_000),
    "FacebookAI/roberta-large": (1024, 24, 50_000),
    "google-bert/bert-base-german-cased": (768, 12, 30_000),
}


@pytest.fixture(scope="session")
def shaped_models(tmp_path_factory):
    from tests import tiny

    original = tiny.make_backbone(tmp_path_factory.mktemp("original"), own=True)
    folders = {}
    for name, (hidden, layers, words) in SHAPES.items():
        folder = folders[name] = tmp_path_factory.mktemp("model")
        shutil.copytree(
            original, folder, ignore=lambda *_: ["model.safetensors"], dirs_exist_ok=True
        )
        config = json.loads(Path(folder, "config.json").read_text())
        config |= {"hidden_size": hidden, "intermediate_size": 4 * hidden, "vocab_size": words}
        config |= {"num_hidden_layers": layers, "max_position_embeddings": 514}
        Path(folder, "config.json").write_text(json.dumps(config))
    return folders


@pytest.fixture
def hub(shaped_models, monkeypatch):
    """The models that can be had, by name. A test may delete some."""
    at_hand = dict(shaped_models)

    def download(name, *_):
        if name not in at_hand:
            raise InputError(f'Model "{name}" can\'t be downloaded.')
        return at_hand[name]

    monkeypatch.setattr("idiomsearch.models.backbone._download", download)
    return at_hand


@pytest.fixture
def machine(monkeypatch):
    """Two cores with so many GFLOP/s, and any cards or cluster."""

    def pretend(gflops=100, memory=16e9, card=(), nodes=()):
        monkeypatch.setattr("torch.get_num_threads", lambda: 2)
        monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
        monkeypatch.setattr("idiomsearch.models.speed.layer_flops", lambda *_: gflops * 1e9)
        monkeypatch.setattr(hardware.timeit, "repeat", lambda *_, **__: [0.035])
        monkeypatch.setattr(hardware, "usable_memory", lambda: memory)
        monkeypatch.setattr(hardware, "_measure_card", lambda: list(card))
        monkeypatch.setattr(hardware, "_cluster_nodes", lambda _: list(nodes))

    pretend()
    return pretend
