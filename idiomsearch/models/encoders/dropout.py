"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 2**16


def dropout(values: Tensor, probability: float) -> Tensor:
    """As torch's, with the probability rounded to a multiple of 1/65,536 on a CPU.

    torch draws a number for each element, serially, which costs a tenth of a small model's step.
    Here one 64-bit draw decides four elements.
    """
    if probability == 0:
        return values
    if values.device.type != "cpu":
        return functional.dropout(values, probability)
    dropped = min(round(probability * _LEVELS), _LEVELS - 1)
    bits = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    levels = bits.view(torch.int16)[: values.numel()].view(values.shape)
    # Arithmetic, since comparisons and casts from bool aren't vectorised.
    kept = levels.float().sub_(dropped - _LEVELS // 2 - 1).clamp_(0, 1).to(values.dtype)
    return values * kept.mul_(_LEVELS / (_LEVELS - dropped))
