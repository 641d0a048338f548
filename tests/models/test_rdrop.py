import numpy as np
import pytest
import torch

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs


@pytest.mark.parametrize(
    ("family", "parameters", "differ"),
    [
        ("rembert", {"rdrop": 1}, True),
        ("rembert", {"rdrop": 1, "train_layers": 0}, True),
        ("llama", {"rdrop": 1, "head": "span_prediction"}, True),
        ("rembert", {}, False),
        ("rembert", {"rdrop": 1, "dropout": 0}, False),
    ],
)
def test_rdrop_gets_two_different_passes_from_a_backbone_without_dropout(
    family, parameters, differ, backbones, tiny_examples
):
    backbone = Backbone.pin(backbones(family))
    parameters = {"head": "span", "train_layers": 1} | parameters
    configuration = Configuration(backbone=backbone.source, **parameters)
    inputs = Inputs.of(tiny_examples, backbone, configuration, cache=False)
    model = Classifier(backbone, configuration, np.arange(0), Device.choose(gpu=False), seed=0)
    batch = model.train().batch(inputs, np.arange(4))
    assert torch.equal(model(batch), model(batch)) != differ
