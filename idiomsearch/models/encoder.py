"""A trial's own copy of a backbone, for any architecture, run on padded batches."""

import copy
import inspect
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from idiomsearch.config.checks import check_layer_counts
from idiomsearch.config.configuration import Configuration
from idiomsearch.models.embedding import PartialEmbedding
from idiomsearch.models.inputs import Batch, to_device

_DEVIATION = 0.02


class Encoder(nn.Module):
    """Cuts, freezes and re-initialises a pretrained model, and leaves the original untouched.

    Frozen weights share the original's memory, and frozen layers run without dropout.
    """

    def __init__(self, pretrained: Any, configuration: Configuration, vocabulary: Tensor) -> None:
        """`vocabulary` has the ids of the tokens that training will meet."""
        super().__init__()
        shared = {id(p): nn.Parameter(p.data, requires_grad=False) for p in pretrained.parameters()}
        self.model = copy.deepcopy(pretrained, shared)
        self.hidden_size = int(self.model.config.hidden_size)
        self.padding_id = int(getattr(self.model.config, "pad_token_id", None) or 0)
        check_layer_counts(configuration, count_layers(self.model))

        if configuration.keep_layers is not None:
            del _layer_list(self.model)[configuration.keep_layers :]
            self.model.config.num_hidden_layers = configuration.keep_layers
            if kinds := getattr(self.model.config, "layer_types", None):
                self.model.config.layer_types = kinds[: configuration.keep_layers]
        self.layers = list(_layer_list(self.model))
        self.trains_embeddings = configuration.train_layers is None
        self.frozen_layers = 0
        if configuration.train_layers is not None:
            self.frozen_layers = len(self.layers) - configuration.train_layers

        table = self.model.get_input_embeddings()
        if self.trains_embeddings and type(table) is nn.Embedding:
            ids = torch.cat([vocabulary.long(), torch.tensor([self.padding_id])]).unique()
            self.model.set_input_embeddings(PartialEmbedding(table, ids))
        for module in self._trained_modules():
            for parameter in module.parameters():
                if not parameter.requires_grad:
                    parameter.data = parameter.data.clone()
                    parameter.requires_grad = True
        for layer in self.layers[len(self.layers) - configuration.reinit_layers :]:
            initialise(layer, getattr(self.model.config, "initializer_range", _DEVIATION))
        if configuration.dropout is not None:
            _set_dropout(self.model, configuration.dropout)

    def forward(self, batch: Batch) -> Tensor:
        """The last layer's output at the tokens that the head reads: [R, hidden]."""
        lengths, device = np.array(batch.lengths), batch.ids.device
        real = np.arange(lengths.max()) < lengths[:, None]  # [sequences, longest]
        places = to_device(np.flatnonzero(real), device)

        def padded(tokens: Tensor, filler: int) -> Tensor:
            grid = tokens.new_full((real.size, *tokens.shape[1:]), filler)
            return grid.index_copy(0, places, tokens).view(*real.shape, *tokens.shape[1:])

        inputs = {
            "input_ids": padded(batch.ids, self.padding_id),
            "attention_mask": to_device(real.astype(np.int64), device),
        }
        if "token_type_ids" in inspect.signature(self.model.forward).parameters:
            inputs["token_type_ids"] = padded(batch.types, 0)
        nudge = 0 if batch.nudge is None else padded(batch.nudge, 0)
        with self.model.get_input_embeddings().register_forward_hook(lambda m, i, o: o + nudge):
            hidden: Tensor = self.model(**inputs).last_hidden_state
        return hidden.flatten(0, 1)[places[batch.read]]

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
        table = self.model.get_input_embeddings()
        if isinstance(table, PartialEmbedding):
            self.model.set_input_embeddings(nn.Embedding.from_pretrained(table.whole_table()))
        return self.model

    def _trained_modules(self) -> list[nn.Module]:
        return [self.model] if self.trains_embeddings else self.layers[self.frozen_layers :]


def count_layers(model: Any) -> int:
    return len(_layer_list(model))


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


def _set_dropout(model: nn.Module, probability: float) -> None:
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = probability
        for name in ("dropout", "attention_dropout"):  # where a model keeps a bare number
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, probability)
