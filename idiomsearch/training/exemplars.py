"""The uses that the exemplar head compares with: drawn in training, remembered for scoring."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from idiomsearch.models.classifier import Classifier
from idiomsearch.models.heads.exemplar import ExemplarHead, span_means
from idiomsearch.models.inputs import Inputs, to_device
from idiomsearch.models.tokens import Ints
from idiomsearch.training.splits import Splits

NONE = -1
_WITHOUT = 0.15  # the share of rows that get none, so that new expressions are still decided well
_CALIBRATION_ROWS = 512
_REMEMBERED = 4  # rows of each expression and label, besides those marked as one-shot examples


class Exemplars:
    """In training, each row gets other rows of its expression as its labelled examples."""

    def __init__(self, model: Classifier, inputs: Inputs, splits: Splits) -> None:
        assert isinstance(model.head, ExemplarHead)
        self.model, self.head, self.inputs = model, model.head, inputs
        self.idiomatic, train = splits.idiomatic, splits.train_rows
        self._uses: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for row in train:
            self._uses[inputs.expressions[row], self.idiomatic[row]].append(row)
        # Any training expression may be asked about later, and only dev's are sure to be marked.
        marked = train[splits.labelled["one_shot"].to_numpy()[train]]
        firsts = np.concatenate([uses[:_REMEMBERED] for uses in self._uses.values()])
        self._remembered = np.concatenate([marked, np.setdiff1d(firsts, marked)])

        spans = self._settled_spans(train[:: -(-len(train) // _CALIBRATION_ROWS)])
        self.head.centre = spans.mean(0)
        self.head.spread = spans.std(0, correction=0).clamp(min=1e-3)

    def draw(self, batch: Ints) -> Ints:
        """[B, 2]: for each row, another that is idiomatic and one that is literal, or NONE.

        The draw follows from the batch, so it is the same for any workers and micro-batches.
        """
        random = np.random.default_rng(batch)
        drawn = np.full((len(batch), 2), NONE)
        for index, row in enumerate(batch):
            uses = self._uses[self.inputs.expressions[row], self.idiomatic[row]]
            # A row that is alone with its label would learn to disagree with its exemplar.
            if len(uses) == 1 or random.random() < _WITHOUT:
                continue
            for column, idiomatic in enumerate((True, False)):
                if uses := self._uses[self.inputs.expressions[row], idiomatic]:
                    while (other := uses[random.integers(len(uses))]) == row:
                        pass
                    drawn[index, column] = other
        return drawn

    def for_training(self, rows: Ints, batch: Ints) -> Tensor:
        """[rows, 2, hidden], with gradients, and zeros for NONE. `rows` is a part of `batch`."""
        drawn = self.draw(batch)[(rows[:, None] == batch).argmax(1)]
        needed, places = np.unique(np.append(drawn, NONE), return_inverse=True)
        spans = torch.cat([torch.zeros_like(self.head.centre)[None], self._spans(needed[1:])])
        return spans[to_device(places[:-1].reshape(-1, 2), spans.device)]

    def remember(self) -> None:
        """Give the head its examples, as the model now sees them."""
        rows, place = self._remembered, self.model.device.place
        self.head.spans = self._settled_spans(rows)
        self.head.expressions = to_device(self.inputs.expressions[rows], place)
        self.head.idiomatic = to_device(self.idiomatic[rows], place)

    @torch.no_grad()
    def _settled_spans(self, rows: Ints) -> Tensor:
        self.model.eval()
        with self.model.stopwatch:
            return self._spans(rows)

    def _spans(self, rows: Ints) -> Tensor:
        parts = self.model.in_parts(
            self.inputs, rows, lambda batch: span_means(self.model.encode(batch), batch)
        )
        return torch.cat([self.head.spans[:0], *parts])
