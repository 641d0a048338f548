"""LoRA through PEFT, after Hu et al., "LoRA: Low-Rank Adaptation of Large Language Models"."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from idiomsearch.errors import InputError


def require_peft() -> None:
    if importlib.util.find_spec("peft") is None:
        raise InputError('lora_rank needs PEFT, which isn\'t installed. Run "pip install peft".')


def add_adapters(model: Any, layers: Sequence[nn.Module], rank: int) -> Callable[[], None]:
    """Adapt every linear map of these layers. Returns the function that merges the adapters in."""
    require_peft()
    import peft

    maps = {m for layer in layers for m in layer.modules() if isinstance(m, nn.Linear | Conv1D)}
    settings = peft.LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules=[name for name, module in model.named_modules() if module in maps],
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in maps),
    )
    adapted = peft.LoraModel(model, settings, "default")
    for parameter in model.parameters():
        if parameter.requires_grad:  # PEFT gives an adapter the precision of its frozen weights
            parameter.data = parameter.data.float()

    def merge() -> None:
        for module in maps:  # PEFT merges in place, and other trials share these weights
            module.weight.data = module.weight.data.clone()
        adapted.merge_and_unload()

    return merge
