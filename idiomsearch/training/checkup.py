"""The training part of `idiomsearch doctor`. It needs no data, download or Ray."""

import statistics
import tempfile
import time
from dataclasses import dataclass

import numpy as np
import transformers

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import ANY, SPAN
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.tokens import EXAMPLE, FLAGS, ID, POSITION
from idiomsearch.training.learner import Learner
from idiomsearch.training.objective import IdiomObjective
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.team import Team

SHAPES = {"small": (4, 384), "base": (12, 768), "large": (24, 1024)}
"""Layers and hidden size. The last two are XLM-R's."""

_VOCABULARY = 2000  # small, so that both paths spend their time in the layers
_WARM_UP_STEPS = 2


@dataclass(frozen=True)
class TrainingCheckup:
    device: str
    precision: str
    fallback: str | None
    """Why the fast path gave way to the stock one. None if the two agree."""
    step_seconds: float
    stock_step_seconds: float
    """The same steps with transformers' own forward pass, padded to the batch."""


def check_training(device: Device) -> TrainingCheckup:
    """Check the fast path on a random model, and time it against the stock one."""
    shape, steps = ("base", 20) if device.is_gpu else ("small", 4)
    configuration = Configuration(epochs=1)
    inputs = random_inputs((_WARM_UP_STEPS + steps) * configuration.batch_size, _VOCABULARY)
    rows = np.arange(len(inputs))
    with (
        tempfile.TemporaryDirectory() as folder,
        device.explaining_memory("The check", "End the other programs that use the card."),
    ):
        save_random_model(folder, shape, _VOCABULARY)
        backbone = Backbone.pin(folder)
        model = Classifier(backbone, configuration, inputs.vocabulary(rows), device, seed=0)
        model.check_fast_path(inputs)
        objective = IdiomObjective(inputs, rows % 2 == 0, np.ones(len(rows)))
        learner = Learner(model, objective, Schedule(configuration, rows, 0), Team())
        fallback, ours = model.fallback, _step_seconds(learner)
        model.encoder.fallback = "to be timed"
        stock = _step_seconds(learner)
    return TrainingCheckup(device.name, device.precision, fallback, ours, stock)


def save_random_model(folder: str, shape: str, vocabulary: int) -> None:
    """An XLM-R with random weights and no tokenizer."""
    layers, hidden = SHAPES[shape]
    config = transformers.AutoConfig.for_model(
        "xlm-roberta",
        vocab_size=vocabulary,
        num_hidden_layers=layers,
        hidden_size=hidden,
        num_attention_heads=hidden // 64,
        intermediate_size=4 * hidden,
        max_position_embeddings=514,
    )
    transformers.logging.disable_progress_bar()
    transformers.AutoModel.from_config(config).save_pretrained(folder)


def random_inputs(rows: int, vocabulary: int, *, context: bool = False) -> Inputs:
    """As long as the shared task's: 44 tokens on average, or 114 with context."""
    random = np.random.default_rng(0)
    lengths = np.clip(random.lognormal(4.67 if context else 3.71, 0.38, rows), 12, 256).astype(int)
    tokens = np.zeros((lengths.sum(), 5), np.int32)
    tokens[:, ID] = random.integers(4, vocabulary, len(tokens))
    tokens[:, EXAMPLE] = np.repeat(np.arange(rows), lengths)
    tokens[:, POSITION] = np.concatenate([np.arange(length) for length in lengths])
    tokens[:, FLAGS] = ANY | SPAN * np.isin(tokens[:, POSITION], (4, 5, 6))
    return Inputs(tokens, np.zeros((rows, 0), bool))


def _step_seconds(learner: Learner) -> float:
    seconds = []
    for step, rows in learner.schedule.batches():
        began = time.perf_counter()
        learner.step(step, rows).item()  # reading the loss waits for the card
        seconds.append(time.perf_counter() - began)
    return statistics.fmean(seconds[_WARM_UP_STEPS:])
