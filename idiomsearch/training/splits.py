"""The examples as one trial sees them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch.config.configuration import Configuration
from idiomsearch.data.examples import IDIOMATIC, SELECT, TRAIN
from idiomsearch.data.splits.sampling import nested_sample
from idiomsearch.models.tokens import Ints

_WATCHED_ROWS = 512


class Splits:
    def __init__(
        self, examples: pa.Table, fold: int | None, share: float = 1, seed: int = 0
    ) -> None:
        is_labelled = pc.is_in(examples["role"], pa.array([TRAIN, SELECT]))
        self.labelled = examples.filter(is_labelled)
        """Train and dev in one table, which all folds share in the cache."""
        self.to_predict = examples.filter(pc.invert(is_labelled))
        self.labels = self.labelled["label"].to_numpy()
        self.idiomatic: NDArray[np.bool_] = self.labels == IDIOMATIC
        scored = pc.equal(self.labelled["role"], SELECT)
        if fold is not None:
            scored = pc.and_(scored, pc.equal(self.labelled["fold"], fold).fill_null(False))
        self.dev_rows: Ints = np.flatnonzero(scored.to_numpy())
        self.train_rows: Ints = np.flatnonzero(~scored.to_numpy())
        if share < 1:
            kept = nested_sample(self.labelled.take(self.train_rows), share, seed)
            self.train_rows = self.train_rows[kept]
        self.dev = self.labelled.take(self.dev_rows)
        some = self.train_rows[:: len(self.train_rows) // _WATCHED_ROWS + 1]
        self.watched_rows: Ints = self.dev_rows if len(self.dev) else some
        """What an evaluation predicts. With no dev, training rows show whether it has collapsed."""

    def weights(self, configuration: Configuration) -> NDArray[np.float64]:
        """Each row's weight in the loss: 0 outside training, and 1 on average within it."""
        weights = np.zeros(len(self.labelled))
        weights[self.train_rows] = self.labelled["weight"].to_numpy()[self.train_rows]
        weights[self.labelled["one_shot"].to_numpy()] *= configuration.one_shot_weight
        if configuration.class_weights:
            totals = np.bincount(self.labels, weights, minlength=2)
            weights /= totals[self.labels] ** configuration.class_weight_power
        weights /= weights[self.train_rows].mean()
        return weights
