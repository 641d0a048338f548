"""A trial's own copy of a backbone, for any architecture, run on padded batches."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from idiomsearch.config.checks import check_layer_counts
from idiomsearch.config.configuration import Configuration
from idiomsearch.models.encoders.embedding import PartialEmbedding
from idiomsearch.models.encoders.lora import add_adapters, merge_adapters
from idiomsearch.models.inputs import Batch, to_device

_DEVIATION = 0.02
_USUAL_DROPOUT = 0.1


class Encoder(nn.Module):
    """Cuts, freezes and re-initialises a pretrained model, and leaves the original untouched.

    Frozen weights share the original's memory, and frozen layers run without dropout. Where a
    batch brings their output, they only pass that on.
    """

    fallback: str | None = None
    """Why it runs transformers' own forward pass with no shortcut, if it does."""
    gives_token_types = True

    def __init__(self, pretrained: Any, configuration: Configuration, vocabulary: Tensor) -> None:
        """`vocabulary` has the ids of the tokens that training will meet."""
        super().__init__()
        self.has_half_weights = next(pretrained.parameters()).dtype.itemsize == 2
        shared = {  # norms stay in full precision, as do the sums between layers
            id(p): nn.Parameter(p.data if p.ndim > 1 else p.data.float(), requires_grad=False)
            for p in pretrained.parameters()
        }
        self.model = copy.deepcopy(pretrained, shared)
        self.hidden_size = int(self.model.config.hidden_size)
        self.padding_id = int(getattr(self.model.config, "pad_token_id", None) or 0)
        check_layer_counts(configuration, len(_layer_list(self.model)))

        if configuration.keep_layers is not None:
            del _layer_list(self.model)[configuration.keep_layers :]
            cut_config(self.model.config, configuration.keep_layers)
        self.layers = list(_layer_list(self.model))
        self.trains_embeddings = configuration.train_layers is None and not configuration.lora_rank
        self.frozen_layers = 0
        if configuration.train_layers is not None:
            self.frozen_layers = len(self.layers) - configuration.train_layers

        table = self.model.get_input_embeddings()
        if self.trains_embeddings and type(table) is nn.Embedding:
            ids = torch.cat([vocabulary.long(), torch.tensor([self.padding_id])]).unique()
            self.model.set_input_embeddings(PartialEmbedding(table, ids))
        self._layers_give_tuples: bool | None = None
        if rank := configuration.lora_rank:
            add_adapters(self.model, self._trained_modules(), rank)
        for module in self._trained_modules() if not rank else ():
            for parameter in module.parameters():
                if not parameter.requires_grad:
                    parameter.data = parameter.data.clone()
                    parameter.requires_grad = True
        for layer in self.layers[len(self.layers) - configuration.reinit_layers :]:
            initialise(layer, getattr(self.model.config, "initializer_range", _DEVIATION))
        self.dropout = configuration.dropout
        if self.dropout is None and configuration.rdrop:
            rates = (getattr(*place) for place in _dropout_rates(self.model))
            self.dropout = None if any(rates) else _USUAL_DROPOUT  # or both passes would be equal
        if self.dropout is not None:
            for module, name in _dropout_rates(self.model):
                setattr(module, name, self.dropout)

    def forward(self, batch: Batch) -> Tensor:
        """The last layer's output at the tokens that the head reads: [R, hidden]."""
        return self.stock_forward(batch) if self.fallback else self.fast_forward(batch)

    def stock_forward(self, batch: Batch) -> Tensor:
        return Encoder.fast_forward(self, replace(batch, frozen=None))  # never a subclass's

    def fast_forward(self, batch: Batch) -> Tensor:
        grid = _Grid(batch)
        hidden = self._run(batch, grid, 0 if batch.frozen is None else self.frozen_layers)
        return hidden.flatten(0, 1)[grid.places[batch.read]]

    def frozen_output(self, batch: Batch, layers: range) -> Tensor:
        """The output of these frozen layers: [T, hidden]. `batch` has that of any below them."""
        grid = _Grid(batch)
        output = self._output_of(self.layers[layers[-1]], batch, grid, layers.start)
        hidden: Tensor = output if isinstance(output, Tensor) else output[0]
        return hidden.flatten(0, 1)[grid.places]

    def cost(self, tokens: float) -> tuple[int, float]:
        """Its number of weights, and the operations of its layers on so many tokens."""
        table = self.model.get_input_embeddings()
        whole = table.pretrained if isinstance(table, PartialEmbedding) else table.weight
        others = set(self.model.parameters()) - set(table.parameters())
        if not (in_layers := sum(p.numel() for layer in self.layers for p in layer.parameters())):
            repeats = getattr(self.model.config, "num_hidden_layers", 1)  # they share weights
            in_layers = repeats * sum(p.numel() for p in others)
        return whole.numel() + sum(p.numel() for p in others), 2 * in_layers * tokens

    def _output_of(self, layer: nn.Module, batch: Batch, grid: "_Grid", skipped: int) -> Any:
        outputs = []

        def stop(module: nn.Module, given: Any, output: Any) -> None:
            outputs.append(output)
            raise _Stop

        with layer.register_forward_hook(stop), suppress(_Stop):
            self._run(batch, grid, skipped)
        return outputs[0]

    def _run(self, batch: Batch, grid: "_Grid", skipped: int) -> Tensor:
        """The stock forward pass, in which the lowest `skipped` layers just give `batch.frozen`.

        They stay in their places, since a model may treat each layer by its number.
        """
        if skipped and self._layers_give_tuples is None:
            with torch.no_grad():
                first = self._output_of(self.layers[0], batch, grid, 0)
            self._layers_give_tuples = not isinstance(first, Tensor)
        inputs: dict[str, Any] = {
            "input_ids": grid.padded(batch.ids, self.padding_id),
            "attention_mask": to_device(grid.real.astype(np.int64), batch.ids.device),
        }
        taken = inspect.signature(self.model.forward).parameters
        if "token_type_ids" in taken and self.gives_token_types:
            inputs["token_type_ids"] = grid.padded(batch.types)
        if "use_cache" in taken:
            inputs["use_cache"] = False
        nudge = 0 if batch.nudge is None else grid.padded(batch.nudge)

        def nudged(module: nn.Module, ids: Any, words: Tensor) -> Tensor:
            return (words.float() if self.has_half_weights else words) + nudge

        with ExitStack() as stack:
            stack.enter_context(self.model.get_input_embeddings().register_forward_hook(nudged))
            if skipped:
                assert batch.frozen is not None
                frozen = grid.padded(batch.frozen)
                output = (frozen, None) if self._layers_give_tuples else frozen
                for layer in self.layers[:skipped]:
                    layer.forward = lambda *given, **named: output
                    stack.callback(delattr, layer, "forward")
            hidden: Tensor = self.model(**inputs).last_hidden_state
        return hidden

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        self.training = mode
        for module in self._trained_modules():
            module.train(mode)
        return self

    def depths(self) -> dict[nn.Parameter, int]:
        """For each parameter, how many layers lie above its own."""
        depths = {}
        above = len(self.layers)  # modules are registered from the embeddings up
        layer_of = {p: i for i, layer in enumerate(self.layers) for p in layer.parameters()}
        for name, parameter in self.model.named_parameters():
            if parameter in layer_of:
                above = len(self.layers) - 1 - layer_of[parameter]
            depths[parameter] = len(self.layers) if "embed" in name else above
        return depths

    def stock_model(self) -> Any:
        """The trained model as transformers would hold it. Don't use this encoder afterwards."""
        merge_adapters(self.model)
        table = self.model.get_input_embeddings()
        if isinstance(table, PartialEmbedding):
            self.model.set_input_embeddings(nn.Embedding.from_pretrained(table.whole_table()))
        return self.model

    def _trained_modules(self) -> list[nn.Module]:
        return [self.model] if self.trains_embeddings else self.layers[self.frozen_layers :]


class _Stop(Exception):
    """It ends a forward pass once the wanted layer has run."""


class _Grid:
    """Moves a batch's tokens between lying end to end and a padded row for each sequence."""

    def __init__(self, batch: Batch) -> None:
        lengths = np.array(batch.lengths)
        self.real = np.arange(lengths.max()) < lengths[:, None]  # [sequences, longest]
        self.places = to_device(np.flatnonzero(self.real), batch.ids.device)

    def padded(self, tokens: Tensor, filler: int = 0) -> Tensor:
        grid = tokens.new_full((self.real.size, *tokens.shape[1:]), filler)
        return grid.index_copy(0, self.places, tokens).view(*self.real.shape, *tokens.shape[1:])


def cut_config(config: Any, layers: int) -> None:
    config.num_hidden_layers = layers
    if kinds := getattr(config, "layer_types", None):
        config.layer_types = kinds[:layers]


def layer_names(model: Any) -> list[str]:
    """What the names of each layer's weights begin with."""
    names = {module: name for name, module in model.named_modules()}
    return [f"{names[layer]}." for layer in _layer_list(model)]


def initialise(module: nn.Module, deviation: float = _DEVIATION) -> None:
    """Give a module fresh random weights, the way BERT's were drawn before pretraining."""
    for part in module.modules():
        if isinstance(part, nn.Linear | Conv1D):  # GPT-2's linear layer
            nn.init.normal_(part.weight, std=deviation)
            if part.bias is not None:
                nn.init.zeros_(part.bias)
        elif isinstance(part, nn.LayerNorm):
            part.reset_parameters()
        elif "Norm" in type(part).__name__ and getattr(part, "weight", None) is not None:
            _reset_norm(part)


@torch.no_grad()
def _reset_norm(norm: Any) -> None:
    """Each model has its own RMSNorm. Most multiply by the weight, and Gemma's by 1 + weight."""
    for parameter in norm.parameters():
        parameter.zero_()
    if not norm(torch.ones_like(norm.weight)[None]).any():
        norm.weight.fill_(1)


def _layer_list(model: Any) -> nn.ModuleList:
    """The model's list of layers. Empty if they share weights (ALBERT) or are two lists (T5)."""
    count = getattr(model.config, "num_hidden_layers", None)
    lists = [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == count]
    return lists[0] if len(lists) == 1 else nn.ModuleList()


def _dropout_rates(model: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    """Each module that has a rate of dropout, with the name of that attribute."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            yield module, "p"
        for name in ("dropout", "attention_dropout"):  # where a model keeps a bare number
            if isinstance(getattr(module, name, None), float):
                yield module, name
