"""An encoder and a head: the model that a trial trains."""

import copy
import functools
import hashlib
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from idiomsearch import upgrade
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.errors import InputError
from idiomsearch.models import pulse
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.cache import Chunks, cache_limit, cached_arrays, stored_arrays
from idiomsearch.models.device import Device
from idiomsearch.models.encoders.encoder import Encoder
from idiomsearch.models.encoders.fast_path import fallback_reason
from idiomsearch.models.encoders.packed import PackedEncoder, can_pack
from idiomsearch.models.heads.base import Head, flag_means
from idiomsearch.models.inputs import Batch, Inputs
from idiomsearch.models.tokens import Ints

T = TypeVar("T")

SCORING_TOKENS = 2048
_MOST_TOKENS = 32768  # on a card. The flags of a batch grow with the square of its size
HELD_BYTES = 1 << 30
_CHECKED_ROWS = 4
_CACHE_PIECES = 32  # at most so many trials share the work, and so many files are open


class Classifier(nn.Module):
    def __init__(
        self,
        backbone: Backbone,
        configuration: Configuration,
        vocabulary: Ints,
        device: Device,
        *,
        seed: int,
        code: Code = NO_CODE,
        make_head: Callable[[Configuration, int, float], Head] | None = None,
    ) -> None:
        """`vocabulary` has the ids of the tokens that training will meet."""
        super().__init__()
        self.backbone, self.configuration, self.device = backbone, configuration, device
        self.code, self.pretrained_dtype = code, _frozen_dtype(backbone, configuration, device)
        pretrained = backbone.model(self.pretrained_dtype)
        gives_types = backbone.zero_types or not backbone.misreads_token_types
        device.seed(seed)  # after loading, which draws numbers only the first time
        encoder = PackedEncoder if can_pack(pretrained) else Encoder
        self.encoder = encoder(pretrained, configuration, torch.tensor(vocabulary))
        self.encoder.gives_token_types = gives_types
        dropout = self.encoder.dropout
        if dropout is None:
            dropout = getattr(pretrained.config, "hidden_dropout_prob", 0.1)
        make_head = make_head or _head_class(configuration, code)
        self.head = make_head(configuration, self.encoder.hidden_size, dropout)
        self.to(device.place, None if self.encoder.has_half_weights else device.weight_dtype).eval()
        self._is_checked = False
        self.other_depths: Collection[int] = ()
        """How many layers other trials freeze. Their output is cached on the way to ours."""
        self.stopwatch = pulse.Stopwatch()

    @classmethod
    def frozen(cls, backbone: Backbone, device: Device, head: Callable[..., Head]) -> "Classifier":
        """A model that is only run. The caller's random state is left alone."""
        configuration = Configuration(backbone=backbone.source, train_layers=0)
        with device.keeping_random_state():
            return cls(backbone, configuration, np.arange(0), device, seed=0, make_head=head)

    @classmethod
    def load(
        cls,
        backbone: Backbone,
        configuration: Configuration,
        weights: Mapping[str, Tensor],
        device: Device,
        code: Code = NO_CODE,
    ) -> "Classifier":
        """The model that `weights()` was taken from. The caller's random state is left alone."""
        backbone = upgrade.as_it_was_run(backbone, upgrade.weights_format(weights))
        with device.keeping_random_state():
            model = cls(backbone, configuration, _vocabulary(weights), device, seed=0, code=code)
        model.set_weights(weights)
        return model

    @classmethod
    def load_encoder(
        cls,
        backbone: Backbone,
        configuration: Configuration,
        weights: Mapping[str, Tensor],
        dtype: str = "float32",
    ) -> Any:
        """The trained encoder alone, as transformers holds it. The head's code isn't needed."""
        backbone = upgrade.as_it_was_run(backbone, upgrade.weights_format(weights))
        with torch.random.fork_rng([]):
            pretrained = backbone.model(dtype)
            encoder = Encoder(pretrained, configuration, torch.tensor(_vocabulary(weights)))
        for name, parameter in encoder.named_parameters("encoder"):
            if parameter.requires_grad:
                parameter.data.copy_(weights[name])
        model = encoder.stock_model()
        if backbone.zero_types:
            _absorb_type_zero(model)
        return model

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.head(self.encode(batch), batch)
        return scores

    def encode(self, batch: Batch) -> Tensor:
        """The encoder's output at the tokens that the head reads: [R, hidden]."""
        if batch.means is not None:
            return batch.means  # the head takes them from the batch, so the encoder needn't run
        with self.device.computing():
            hidden: Tensor = self.encoder(batch)
        return hidden.to(self.device.weight_dtype)

    def batch(self, inputs: Inputs, rows: Ints) -> Batch:
        batch = inputs.batch(rows, sum(self.head.reads), self.device.place)
        if self.backbone.zero_types:
            return replace(batch, types=torch.zeros_like(batch.types), frozen=None)
        return batch

    def in_parts(self, inputs: Inputs, rows: Ints, compute: Callable[[Batch], T]) -> Iterator[T]:
        """`compute` on these rows, a batch at a time. One that runs out of memory is halved."""
        for chunk in inputs.chunks(rows, self._scoring_tokens()):
            pulse.beat()
            try:
                yield compute(self.batch(inputs, chunk))
                pulse.beat(len(chunk))
                continue
            except torch.OutOfMemoryError:
                if len(chunk) == 1:
                    raise
            # Outside the handler, whose traceback holds on to the activations.
            for half in np.array_split(chunk, 2):
                yield from self.in_parts(inputs, half, compute)

    def _scoring_tokens(self) -> int:
        """On a card a batch costs its launches, so it takes up to a sixteenth of the free memory.

        The size is a power of two, so that it seldom differs from one run to the next.
        """
        if self.device.place.type != "cuda":
            return SCORING_TOKENS
        free, total = torch.cuda.mem_get_info(place := self.device.place)
        room = int(min(free, total * torch.cuda.get_per_process_memory_fraction(place))) // 16
        fitting = room // (128 * self.encoder.hidden_size)  # 32 vectors in fp32 for each token
        return min(max(1 << fitting.bit_length() >> 1, SCORING_TOKENS), _MOST_TOKENS)

    @property
    def fallback(self) -> str | None:
        """Why the fast path gave way to the stock one, if it did."""
        return self.encoder.fallback

    def check_fast_path(self, inputs: Inputs) -> None:
        """Take the stock path from now on, if the fast one fails on a few of these examples."""
        has_tokens = len(inputs) and inputs.means is None
        has_shortcut = isinstance(self.encoder, PackedEncoder) or self.encoder.frozen_layers
        if has_shortcut and not self._is_checked and has_tokens:
            rows = np.linspace(0, len(inputs) - 1, min(len(inputs), _CHECKED_ROWS), dtype=int)
            check = functools.partial(fallback_reason, self.encoder, device=self.device)
            self.encoder.fallback = next(self.in_parts(inputs, rows, check))
            self._is_checked = len(rows) > 1 or bool(self.fallback)  # one row shows no packing

    def trained_parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.named_parameters() if p.requires_grad}

    def _own_parameters(self) -> dict[str, nn.Parameter]:
        """A head's frozen parameters count too, since they may have been drawn at random."""
        return self.trained_parameters() | dict(self.head.named_parameters("head"))

    def weights(self) -> dict[str, Tensor]:
        """A copy, on the CPU, of all that differs from the backbone."""
        ids = {name: b for name, b in self.named_buffers() if name.endswith("trained_ids")}
        remembered = dict(self.head.named_buffers("head"))
        tensors: dict[str, Tensor] = {**self._own_parameters(), **ids, **remembered}
        tensors["format"] = torch.tensor(upgrade.MODEL_FORMAT)
        return {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}

    @torch.no_grad()
    def set_weights(self, weights: Mapping[str, Tensor]) -> None:
        parameters, buffers = self._own_parameters(), dict(self.head.named_buffers("head"))
        for name, own in (parameters | buffers).items():
            found = weights.get(name)
            if found is None or (name in parameters and found.shape != own.shape):
                raise InputError(
                    f"The stored weights don't fit {name} of the {self.configuration.head} head's "
                    "model. If that head is your own, give --code the file as it was in training."
                )
            if name in parameters:
                own.copy_(found)
            else:  # a buffer's size follows the data
                owner, _, last = name.rpartition(".")
                setattr(self.get_submodule(owner), last, found.to(own, copy=True))

    @torch.no_grad()
    def probabilities(self, inputs: Inputs, rows: Ints | None = None) -> NDArray[np.float32]:
        """The probability that each of these rows, or each row, is idiomatic."""
        self.eval()
        rows = np.arange(len(inputs)) if rows is None else rows
        found = np.zeros(len(inputs), np.float32)
        by_length = rows[np.argsort(inputs.lengths[rows], kind="stable")]  # spares padded encoders
        if len(rows):
            self.check_fast_path(inputs)
            logits = self.in_parts(inputs, by_length, lambda b: self.head.logits(self(b), b))
            found[by_length] = torch.cat(list(logits)).sigmoid().cpu().numpy()
        return found[rows]

    def cache_frozen_layers(self, inputs: Inputs, name: str = "training") -> None:
        """Give `inputs` what training can't change, computed once on this machine.

        That is the frozen layers' output or, if only the head is trained, the means that it reads.
        `name` says in the progress line what the rows are for.
        """
        if self.configuration.train_layers == 0 and self.configuration.needs.means and len(inputs):
            self._cache_means(inputs, name)
        else:
            self._cache_tokens(inputs, name)

    def frozen_output(self, inputs: Inputs, done: int = 0) -> list[NDArray[Any]] | None:
        """The frozen layers' output, in memory. None if there are none, or it is too large.

        `inputs` has the output of the lowest `done` layers.
        """
        size = len(inputs.tokens) * self.encoder.hidden_size * self.device.weight_dtype.itemsize
        if size > HELD_BYTES or not self._can_skip_frozen_layers(inputs):
            return None
        layers = range(done, self.encoder.frozen_layers)
        return inputs.by_row(self._frozen_outputs(inputs, np.arange(len(inputs)), layers))

    @torch.no_grad()
    def _can_skip_frozen_layers(self, inputs: Inputs) -> bool:
        """Whether the encoder has frozen layers whose output it can be given."""
        self.check_fast_path(inputs)
        runs_whole = self.fallback or self.backbone.zero_types
        return bool(len(inputs) and self.encoder.frozen_layers and not runs_whole)

    def _frozen_outputs(self, inputs: Inputs, rows: Ints, layers: range) -> Iterator[NDArray[Any]]:
        """For rows in rising order. `inputs` has the output of the layers below these."""

        @torch.no_grad()
        def compute(batch: Batch) -> NDArray[Any]:
            with self.stopwatch, self.device.computing():
                out = self.encoder.frozen_output(batch, layers)
                return out.to(self.device.weight_dtype).cpu().numpy()

        if isinstance(self.encoder, PackedEncoder):
            yield from self.in_parts(inputs, rows, compute)
            return
        by_length = rows[np.argsort(inputs.lengths[rows], kind="stable")]  # less padding
        found = np.concatenate([*self.in_parts(inputs, by_length, compute)])
        yield found[np.argsort(inputs.token_indices(by_length))]

    def _cache_tokens(self, inputs: Inputs, name: str) -> None:
        if not self._can_skip_frozen_layers(inputs):
            return
        encoder, key, dtype = self.encoder, self._cache_key(inputs), self._cached_dtype
        # Trials share the pieces, so their bounds can't depend on the memory that is free.
        tokens = _MOST_TOKENS if self.device.place.type == "cuda" else SCORING_TOKENS
        chunks = list(inputs.chunks(np.arange(len(inputs)), tokens))
        size = -(-len(chunks) // _CACHE_PIECES)
        pieces = [chunks[start : start + size] for start in range(0, len(chunks), size)]

        lower, done = copy.copy(inputs), 0  # go on from the highest layer that is cached
        for layers in range(encoder.frozen_layers, 0, -1):
            if stored := stored_arrays((key, "frozen", layers), dtype, len(pieces)):
                lower.frozen, done = inputs.by_row(stored), layers
                break

        def piece(layers: range, chunks: list[Ints]) -> Chunks:
            shape = sum(int(inputs.lengths[rows].sum()) for rows in chunks), encoder.hidden_size
            return shape, self._frozen_outputs(lower, np.concatenate(chunks), layers)

        every = len(self.other_depths) * len(inputs.tokens) * encoder.hidden_size * dtype.itemsize
        has_room = every < cache_limit() / 4  # or they would push out what is in use
        depths = {encoder.frozen_layers, *(self.other_depths if has_room else ())}
        for depth in sorted(d for d in depths if done < d <= encoder.frozen_layers):
            with pulse.stage(f"Frozen layers for {name}", len(pieces)) as count:
                work = [piece(range(done, depth), chunks) for chunks in pieces]
                if not (arrays := cached_arrays((key, "frozen", depth), dtype, work, count)):
                    return
            lower.frozen, done = inputs.by_row(arrays), depth
        inputs.frozen = lower.frozen

    def _cache_means(self, inputs: Inputs, name: str) -> None:
        @torch.no_grad()
        def compute(batch: Batch) -> NDArray[Any]:
            with self.stopwatch:
                return flag_means(self.encode(batch), batch, self.head.reads).cpu().numpy()

        self.check_fast_path(inputs)
        what = "means", self.head.reads, bool(self.fallback)
        key, dtype = (self._cache_key(inputs), what, self.encoder.frozen_layers), self._cached_dtype
        if (found := stored_arrays(key, dtype, 1)) is None:
            self._cache_tokens(inputs, name)  # trials that train the layers above can use it too
            shape = len(inputs), len(self.head.reads), self.encoder.hidden_size
            parts = functools.partial(self.in_parts, inputs, np.arange(len(inputs)), compute)
            with pulse.stage(f"Span vectors for {name}", len(inputs), of_rows=True):
                found = cached_arrays(key, dtype, [(shape, parts())])
                found = found or [np.concatenate([*parts()])]
        inputs.means, inputs.frozen = found[0], None

    def _cache_key(self, inputs: Inputs) -> object:
        """All that a frozen layer's output depends on."""
        tokens = hashlib.sha256(inputs.tokens.tobytes()).hexdigest()
        attention = getattr(self.encoder, "attention", None)
        how = self.device.name, self.device.precision, attention, torch.__version__
        return self.backbone.revision, self.pretrained_dtype, tokens, how

    @property
    def _cached_dtype(self) -> np.dtype[Any]:
        return torch.empty(0, dtype=self.device.weight_dtype).numpy().dtype


def _vocabulary(weights: Mapping[str, Tensor]) -> Ints:
    ids = (tensor.numpy() for name, tensor in weights.items() if name.endswith("trained_ids"))
    return next(ids, np.arange(0))


@torch.no_grad()
def _absorb_type_zero(model: Any) -> None:
    """If the model looks a type up among its words, add word 0 to each, so that it needs none."""
    table, zero, lookups = model.get_input_embeddings(), torch.tensor([[0] * 8]), []
    with table.register_forward_hook(lambda module, ids, words: lookups.append(ids)):
        model(input_ids=zero, token_type_ids=zero)
    if len(lookups) > 1:
        table.weight.data = table.weight + table.weight[0]


def _head_class(configuration: Configuration, code: Code) -> Callable[..., Head]:
    if not (built_in := configuration.needs.code):
        return code.get(configuration.head, configuration)
    found: Callable[..., Head] = pkgutil.resolve_name(f"idiomsearch.models.heads.{built_in}")
    return found


def _frozen_dtype(backbone: Backbone, configuration: Configuration, device: Device) -> str:
    """With LoRA no pretrained weight is trained, so they can be held in half precision.

    The packed families are small, and their fast path is checked against float32.
    """
    if configuration.lora_rank and device.is_half and not can_pack(backbone.skeleton()):
        return "bfloat16" if device.precision == "bf16" else "float16"
    return "float32"
