"""The engine's parts, put together as the training loop does."""

import numpy as np

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.training.learner import Learner
from idiomsearch.training.objective import IdiomObjective
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.splits import Splits
from idiomsearch.training.team import Team

# Learning rate times decay is 2e-3, so a row that missed its decay is far off after 20 steps.
EXACT = {
    "precision": "fp64",
    "dropout": 0,
    "learning_rate": 4e-3,
    "weight_decay": 0.5,
    "batch_size": 5,  # 96 rows make 20 steps, the last with one row
    "epochs": 1,
    "warmup": 0.1,
    "feature_entity": False,
}


def make_learner(examples, backbone, *, cache=True, gpu=False, **parameters):
    configuration = Configuration(backbone=backbone, **EXACT | parameters)
    pinned, splits = Backbone.pin(backbone), Splits(examples, None)
    inputs = Inputs.of(splits.labelled, pinned, configuration, cache=cache)
    device = Device.choose(configuration.precision, gpu=gpu)
    model = Classifier(pinned, configuration, inputs.vocabulary(splits.train_rows), device, seed=0)
    if cache:
        model.cache_frozen_layers(inputs)
    objective = IdiomObjective(inputs, splits.idiomatic, splits.weights(configuration))
    return Learner(model, objective, Schedule(configuration, splits.train_rows, 0), Team())


def run(learner, steps=None):
    for step, rows in list(learner.schedule.batches())[:steps]:
        learner.step(step, rows)
    return learner


def logits(learner, rows=None):
    """On dev unless rows are given."""
    model = learner.model.eval()
    batch = model.batch(learner.objective.inputs, np.arange(96, 136) if rows is None else rows)
    return model.head.logits(model(batch), batch).detach()
