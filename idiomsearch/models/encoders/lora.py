"""LoRA through PEFT, after Hu et al., "LoRA: Low-Rank Adaptation of Large Language Models"."""

import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from idiomsearch.errors import InputError


def require_peft(user: str = "lora_rank") -> None:
    if importlib.util.find_spec("peft") is None:
        raise InputError(f'{user} needs PEFT, which isn\'t installed. Run "pip install peft".')


def add_adapters(model: Any, layers: Sequence[nn.Module], rank: int) -> None:
    """Adapt every linear map of these layers."""
    require_peft()
    import peft

    maps = {m for layer in layers for m in layer.modules() if isinstance(m, nn.Linear | Conv1D)}
    settings = peft.LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules=[name for name, module in model.named_modules() if module in maps],
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in maps),
    )
    peft.LoraModel(model, settings, "default")
    for parameter in model.parameters():
        if parameter.requires_grad:  # PEFT gives an adapter the precision of its frozen weights
            parameter.data = parameter.data.float()


def merge_adapters(model: Any) -> None:
    """Leave a plain model that computes the same, whether we or transformers added the adapters."""
    if names := list(getattr(model, "peft_config", ())):
        _merge_within(model)
        with suppress(ValueError):  # if it added them, transformers would go on saving only those
            model.delete_adapter(names)


def _merge_within(parent: Any) -> None:
    for name, module in list(parent.named_children()):
        if hasattr(module, "unload_and_optionally_merge_module"):  # such as a head, saved whole
            setattr(parent, name, module.unload_and_optionally_merge_module(True, False, None))
        elif hasattr(module, "get_base_layer"):
            for parameter in module.get_base_layer().parameters():
                # PEFT merges in place, and trials share it. Half precision would round the sum.
                parameter.data = parameter.data.to(torch.float32, copy=True)
            module.merge()
            setattr(parent, name, module.get_base_layer())
        else:
            _merge_within(module)
