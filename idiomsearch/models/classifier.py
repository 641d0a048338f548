"""An encoder and a head: the model that a trial trains."""

import hashlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.cache import cached_array
from idiomsearch.models.device import Device
from idiomsearch.models.encoder import Encoder
from idiomsearch.models.heads.base import Head
from idiomsearch.models.inputs import Batch, Inputs
from idiomsearch.models.packed import PackedEncoder, can_pack
from idiomsearch.models.stopwatch import Stopwatch
from idiomsearch.models.tokens import Ints

SCORING_TOKENS = 2048
HELD_BYTES = 1 << 30


class Classifier(nn.Module):
    def __init__(
        self,
        backbone: Backbone,
        configuration: Configuration,
        vocabulary: Ints,
        device: Device,
        *,
        seed: int,
        make_head: Callable[[Configuration, int, float], Head] | None = None,
    ) -> None:
        """`vocabulary` has the ids of the tokens that training will meet."""
        super().__init__()
        self.backbone, self.configuration, self.device = backbone, configuration, device
        pretrained = backbone.model()
        torch.manual_seed(seed)  # after loading, which draws numbers only the first time
        encoder = PackedEncoder if can_pack(pretrained) else Encoder
        self.encoder = encoder(pretrained, configuration, torch.tensor(vocabulary))
        dropout = configuration.dropout
        if dropout is None:
            dropout = getattr(pretrained.config, "hidden_dropout_prob", 0.1)
        make_head = make_head or pkgutil.resolve_name(
            f"idiomsearch.models.heads.{configuration.needs.code}"
        )
        self.head = make_head(configuration, self.encoder.hidden_size, dropout)
        self.to(device.place, device.weight_dtype).eval()
        self._scoring_tokens = SCORING_TOKENS
        self.stopwatch = Stopwatch()

    @classmethod
    def load(
        cls,
        backbone: Backbone,
        configuration: Configuration,
        weights: Mapping[str, Tensor],
        device: Device,
    ) -> "Classifier":
        """The model that `weights()` was taken from. The caller's random state is left alone."""
        ids = [tensor.numpy() for name, tensor in weights.items() if name.endswith("trained_ids")]
        with torch.random.fork_rng([device.place] if device.is_gpu else []):
            model = cls(backbone, configuration, ids[0] if ids else np.arange(0), device, seed=0)
        model.set_weights(weights)
        return model

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.head(self.encode(batch), batch)
        return scores

    def encode(self, batch: Batch) -> Tensor:
        """What the head reads: [R, hidden]."""
        with self.device.computing():
            hidden: Tensor = self.encoder(batch)
        return hidden.to(self.device.weight_dtype)

    def batch(self, inputs: Inputs, rows: Ints) -> Batch:
        return inputs.batch(rows, sum(self.head.reads), self.device.place)

    def trained_parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.named_parameters() if p.requires_grad}

    def weights(self) -> dict[str, Tensor]:
        """A copy, on the CPU, of all that differs from the backbone."""
        ids = {name: b for name, b in self.named_buffers() if name.endswith("trained_ids")}
        remembered = dict(self.head.named_buffers("head"))
        tensors: dict[str, Tensor] = {**self.trained_parameters(), **ids, **remembered}
        return {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}

    @torch.no_grad()
    def set_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, parameter in self.trained_parameters().items():
            parameter.copy_(weights[name])
        for name, buffer in list(self.head.named_buffers()):  # their sizes follow the data
            setattr(self.head, name, weights[f"head.{name}"].to(buffer, copy=True))

    @torch.no_grad()
    def probabilities(self, inputs: Inputs, rows: Ints | None = None) -> NDArray[np.float32]:
        """The probability that each of these rows, or each row, is idiomatic."""
        self.eval()
        rows = np.arange(len(inputs)) if rows is None else rows
        found = np.zeros(len(inputs), np.float32)
        by_length = rows[np.argsort(inputs.lengths[rows], kind="stable")]  # spares padded encoders
        while len(rows):
            try:
                batches = (
                    self.batch(inputs, chunk)
                    for chunk in inputs.chunks(by_length, self._scoring_tokens)
                )
                logits = torch.cat([self.head.logits(self(batch), batch) for batch in batches])
                found[by_length] = logits.sigmoid().cpu().numpy()
                break
            except torch.OutOfMemoryError:
                if self._scoring_tokens == 1:
                    raise
                self._scoring_tokens //= 2
        return found[rows]

    def cache_frozen_layers(self, inputs: Inputs) -> None:
        """Give `inputs` the output of the frozen layers, computed once on this machine."""
        encoder = self.encoder
        if not isinstance(encoder, PackedEncoder) or not encoder.frozen_layers:
            return

        key = (
            "frozen",
            self.backbone.revision,
            encoder.frozen_layers,
            hashlib.sha256(inputs.tokens.tobytes()).hexdigest(),
            (self.device.name, self.device.precision, encoder.attention, torch.__version__),
        )
        shape = len(inputs.tokens), encoder.hidden_size
        dtype = torch.empty(0, dtype=self.device.weight_dtype).numpy().dtype
        inputs.frozen = cached_array(key, dtype, lambda: (shape, self._frozen_outputs(inputs)))

    def frozen_output(self, inputs: Inputs) -> NDArray[Any] | None:
        """The same, held in memory. None if it is of no use to this encoder, or doesn't fit."""
        if not isinstance(self.encoder, PackedEncoder) or not self.encoder.frozen_layers:
            return None
        shape, dtype = (len(inputs.tokens), self.encoder.hidden_size), self.device.weight_dtype
        if shape[0] * shape[1] * dtype.itemsize > HELD_BYTES:
            return None
        held, start = torch.empty(shape, dtype=dtype).numpy(), 0
        try:
            for output in self._frozen_outputs(inputs):
                held[start : start + len(output)] = output
                start += len(output)
        except torch.OutOfMemoryError:
            return None  # `probabilities` finds a size that the card can take
        return held

    @torch.no_grad()
    def _frozen_outputs(self, inputs: Inputs) -> Iterator[NDArray[Any]]:
        assert isinstance(self.encoder, PackedEncoder)
        for rows in inputs.chunks(np.arange(len(inputs)), self._scoring_tokens):
            with self.stopwatch, self.device.computing():
                hidden = self.encoder.frozen_output(self.batch(inputs, rows))
            yield hidden.to(self.device.weight_dtype).cpu().numpy()
