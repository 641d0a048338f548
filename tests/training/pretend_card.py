"""The meta device as a card. Its tensors have no values, and mix with no CPU tensor.

It can't show autocast, the choice of kernels, or numerics.
"""

import contextlib
import sys
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from idiomsearch.models.device import Device
from idiomsearch.training.learner import Learner

aten = torch.ops.aten


class PretendCard(TorchDispatchMode):
    """Reading a value gives a made-up one, but within a step, where it would stall a real card."""

    in_step = False
    steps_may_read = False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        if not any(tensor.is_meta for tensor in tensors):
            return op(*args, **kwargs)
        to_host = op is aten._to_copy.default and kwargs.get("device") == torch.device("cpu")
        if to_host or op is aten._local_scalar_dense.default:
            assert self.steps_may_read or not self.in_step, "a step reads the card"
            made_up = torch.ones(args[0].shape, dtype=args[0].dtype)
            return made_up if to_host else made_up.item()
        if op is not aten.copy_.default:
            assert all(t.is_meta for t in tensors if t.ndim), f"{op} mixes devices"
        if op.__name__.startswith("_amp_"):  # the scaler's two in-place kernels have no meta form
            return args[0] if op is aten._amp_update_scale_.default else None
        return op(*args, **kwargs)


def install(monkeypatch):
    card, step = PretendCard(), Learner.step

    def watched_step(*arguments):
        card.in_step = True
        try:
            return step(*arguments)
        finally:
            card.in_step = False

    def choose(precision="auto", *, gpu=None, share=1):
        return Device(torch.device("meta"), "bf16" if precision == "auto" else precision)

    monkeypatch.setattr(Learner, "step", watched_step)
    monkeypatch.setattr(Device, "choose", choose)
    monkeypatch.setattr(Device, "computing", lambda self: contextlib.nullcontext())
    for name, value in {
        "get_device_name": "Pretend card",
        "get_device_capability": (9, 0),
        "get_device_properties": SimpleNamespace(total_memory=16e9),
        "get_per_process_memory_fraction": 0.25,
        "memory_allocated": 3.5e9,
        "max_memory_allocated": 3.5e9,
    }.items():
        monkeypatch.setattr(torch.cuda, name, lambda *place, value=value: value)
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", id)
    return card
