import json

import pytest
import torch
import transformers
from torch.testing import assert_close

from idiomsearch.models.classifier import Classifier
from idiomsearch.models.encoders.encoder import initialise
from tests import tiny
from tests.training.engine import logits, make_learner
from tests.training.stock import Stock


@pytest.mark.parametrize("family", ["llama", "gemma", "modernbert", "gpt2", "olmo"])
def test_initialising_leaves_nothing_of_a_layer_and_resets_its_norms(family):
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "head_dim": 8}
    shape |= {"num_key_value_heads": 2, "intermediate_size": 16}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **shape))
    layer = (model.h if family == "gpt2" else model.layers)[-1]
    fresh = {name: p.detach().clone() for name, p in layer.named_parameters() if p.ndim == 1}
    for parameter in layer.parameters():
        torch.nn.init.constant_(parameter, 7)
    initialise(layer)
    assert all(parameter.max() < 7 for parameter in layer.parameters())
    assert_close({name: layer.get_parameter(name) for name in fresh}, fresh)


@pytest.mark.parametrize("family", ["rembert", "albert", "bert"])
def test_token_types_that_the_tokenizer_does_not_list_reach_new_weights_only(
    family, tiny_examples, tmp_path
):
    listed = make_learner(tiny_examples, tiny.make_backbone(tmp_path / "listed", family))
    folder = tiny.make_backbone(tmp_path / "unlisted", family)
    file = tmp_path / "unlisted" / "tokenizer_config.json"
    settings = json.loads(file.read_text()) | {"model_input_names": ["input_ids", "attention_mask"]}
    file.write_text(json.dumps(settings))
    learner = make_learner(tiny_examples, folder)
    model, weights = learner.model, learner.model.weights()
    without_types = Stock(model.configuration, model.head)(tiny_examples.to_pylist()[96:136])[0]

    def loaded(weights):
        learner.model = Classifier.load(model.backbone, model.configuration, weights, model.device)
        return logits(learner)

    assert_close(loaded(weights), logits(listed))
    assert not torch.allclose(without_types, logits(listed), atol=1e-3)
    del weights["format"]  # as 0.1.0 wrote them
    assert_close(loaded(weights), without_types)
