"""How many operators a card is given for one batch, by idiomsearch and by stock transformers.

Run from the repository's root: python -m benchmarks.operators
It needs no card: the CPU takes a card's path in bf16, through 24 narrow layers of XLM-R.
Training is the forward and backward pass with the loss, and without the optimiser.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks import stock
from idiomsearch.config.configuration import Configuration
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.encoders import packed
from idiomsearch.models.encoders.attention import PaddedAttention
from idiomsearch.training.checkup import random_inputs
from idiomsearch.training.objective import IdiomObjective

HIGHEST_TRAINING_RATIO = 0.65
_LAYERS, _EXAMPLES, _VOCABULARY = 24, 16, 2000


class Launches(TorchDispatchMode):
    """Counts operators by name, but for views and allocations, which launch nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = operator.overloadpacket.__name__
        if not (operator.is_view or "view" in name or "empty" in name):
            self.counts[name] += 1
        return operator(*args, **(kwargs or {}))


@contextmanager
def kernels_of_a_card() -> Iterator[None]:
    """Dropout is one operator on a card, and so is attention with dropout. A CPU takes several."""
    attend = functional.scaled_dot_product_attention

    def dropout(values: Tensor, p: float, training: bool = True, inplace: bool = False) -> Tensor:
        return torch.native_dropout(values, p, True)[0] if p and training else values

    def attention(
        q: Tensor, k: Tensor, v: Tensor, attn_mask: Any = None, dropout_p: float = 0, **rest: Any
    ) -> Tensor:
        return attend(q, k, v, attn_mask, **rest)

    with (
        mock.patch.multiple(functional, dropout=dropout, scaled_dot_product_attention=attention),
        mock.patch.object(packed, "dropout", dropout),
        mock.patch.object(packed.PackedEncoder, "attention", PaddedAttention),
    ):
        yield


def launches(model: torch.nn.Module, work: Callable[[], object], training: bool) -> Counter[str]:
    model.train(training)
    with kernels_of_a_card(), torch.set_grad_enabled(training), Launches() as mode:
        work()
    return mode.counts


def count() -> dict[str, tuple[Counter[str], Counter[str]]]:
    """For training and for scoring, our operators and stock's."""
    configuration, device = Configuration(), Device(torch.device("cpu"), "bf16")
    inputs, rows = random_inputs(_EXAMPLES, _VOCABULARY), np.arange(_EXAMPLES)
    config = transformers.AutoConfig.for_model(
        "xlm-roberta",
        vocab_size=_VOCABULARY,
        num_hidden_layers=_LAYERS,
        hidden_size=16,
        num_attention_heads=2,
        intermediate_size=16,
    )
    with tempfile.TemporaryDirectory() as folder:
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        ours = Classifier(
            Backbone.pin(folder), configuration, inputs.vocabulary(rows), device, seed=0
        )
        theirs = stock.StockClassifier(folder, configuration)
    objective = IdiomObjective(inputs, rows % 2 == 0, np.ones(len(rows)))
    scaler = torch.amp.GradScaler("cpu", enabled=False)
    padded = stock.collate(stock.dataset(inputs, rows % 2, rows), config.pad_token_id)

    def run_stock(labels: Tensor | None = None) -> Any:
        with device.computing():
            return theirs(**padded | {"labels": labels})

    return {
        "training": (
            launches(ours, lambda: objective.add_gradient(ours, rows, rows, scaler), True),
            launches(theirs, lambda: run_stock(padded["labels"])["loss"].backward(), True),
        ),
        "scoring": (
            launches(ours, lambda: ours(ours.batch(inputs, rows)), False),
            launches(theirs, run_stock, False),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--by-name", action="store_true", help="list each operator too")
    by_name = parser.parse_args().by_name
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    ratios = {}
    for work, (ours, theirs) in count().items():
        ratios[work] = ours.total() / theirs.total()
        print(
            f"{work}: idiomsearch {ours.total():,}, stock {theirs.total():,}, "
            f"ratio {ratios[work]:.2f}"
        )
        if by_name:
            for name, _ in (ours + theirs).most_common():
                print(f"{ours[name]:7} {theirs[name]:7}  {name}")
    if ratios["training"] > HIGHEST_TRAINING_RATIO:
        sys.exit(f"Training is over the goal of {HIGHEST_TRAINING_RATIO}.")


if __name__ == "__main__":
    main()
