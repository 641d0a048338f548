"""From a job and the examples to a model that is ready to learn."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.data.examples import DEV, IDIOMATIC, TRAIN
from idiomsearch.models.attention import FlashAttention
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.packed import PackedEncoder
from idiomsearch.models.tokens import Ints


class Splits:
    """The examples as one trial sees them."""

    def __init__(self, examples: pa.Table, fold: int | None) -> None:
        is_labelled = pc.is_in(examples["split"], pa.array([TRAIN, DEV]))
        self.labelled = examples.filter(is_labelled)
        """Train and dev in one table, which all folds share in the cache."""
        self.to_predict = examples.filter(pc.invert(is_labelled))
        self.labels = self.labelled["label"].to_numpy()
        scored = pc.equal(self.labelled["split"], DEV)
        if fold is not None:
            scored = pc.and_(scored, pc.equal(self.labelled["fold"], fold).fill_null(False))
        self.dev_rows: Ints = np.flatnonzero(scored.to_numpy())
        self.train_rows: Ints = np.flatnonzero(~scored.to_numpy())
        self.dev = self.labelled.take(self.dev_rows)

    def weights(self, configuration: Configuration) -> NDArray[np.float64]:
        """Each row's weight in the loss: 0 outside training, and 1 on average within it."""
        weights = np.zeros(len(self.labelled))
        weights[self.train_rows] = 1
        weights[self.labelled["one_shot"].to_numpy()] *= configuration.one_shot_weight
        if configuration.class_weights:
            weights /= np.bincount(self.labels, weights, minlength=2)[self.labels]
        weights /= weights[self.train_rows].mean()
        return weights

    @property
    def idiomatic(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels == IDIOMATIC)


def apply_gpu_options(model: Classifier, resources: ResourceSettings) -> None:
    """Each option is passed over where it can't apply."""
    encoder, configuration = model.encoder, model.configuration
    if not model.device.is_gpu or not isinstance(encoder, PackedEncoder):
        return
    if (
        resources.flash_attention
        and model.device.is_half
        and torch.cuda.get_device_capability()[0] >= 8
    ):
        encoder.attention = FlashAttention
    # A CUDA graph reuses its output's memory, so it can't run twice in a step.
    if resources.compile and not (configuration.rdrop or configuration.adversarial):
        encoder.compile_layers(mode="reduce-overhead")
