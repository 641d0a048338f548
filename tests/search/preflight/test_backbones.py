"""What the checks before a search load."""

import pytest

from idiomsearch.config.space_file import load_space
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.preflight.backbones import check_models, pin_models
from tests.search.helpers import write_space


@pytest.mark.parametrize("parameters", [{"lora_rank": [None, 8]}, {"train_layers": 0}])
def test_a_large_model_is_checked_in_half_precision(
    parameters, backbones, task, tiny_examples, tmp_path, monkeypatch
):
    loaded, load = [], Backbone.model

    def noted(backbone, dtype="float32"):
        loaded.append(dtype)
        return load(backbone, dtype)

    monkeypatch.setattr(Backbone, "model", noted)
    monkeypatch.setattr("idiomsearch.search.preflight.backbones._MANY_WEIGHTS", 1000)
    space = load_space(write_space(tmp_path, backbones("llama"), task, parameters))
    check_models(space, pin_models(space, {}), tiny_examples)
    assert loaded == ["bfloat16"]
