"""Keeps members loaded between batches, as far as the card's memory, or the CPU's, allows."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TypeVar

import torch
from torch import Tensor, nn

from idiomsearch.config.own_code import Code
from idiomsearch.errors import IdiomSearchError
from idiomsearch.inference.spec import Spec, TrialModel
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device

T = TypeVar("T")

CPU_BYTES = 4 << 30
CARD_SHARE = 0.75
"""Weights may fill this much of a card's free memory. The rest is for computing."""

_REMEDY = "Free the card, or predict on the CPU by setting CUDA_VISIBLE_DEVICES=-1."


class KeptModels:
    """The members that fit stay loaded, with one copy of the pretrained weights that they share.

    Any others are loaded whenever they are asked for.
    """

    def __init__(self, spec: Spec, code: Code) -> None:
        self.device, self._spec, self._code = Device.choose(), spec, code
        self._kept: dict[str, tuple[Classifier, dict[Hashable, Tensor]]] = {}
        self._limit: float | None = None

    def get(self, backbone: Backbone, trial: TrialModel, step: int) -> Classifier:
        if (file := trial.weights[step]) in self._kept:
            return self._kept[file][0]
        device = Device.choose(trial.configuration.precision, gpu=self.device.is_gpu)
        room = self._limit if self._limit is not None else self._room()
        weights = self._spec.read_weights(trial, step)
        # Loaded on the CPU first, so that only what the card lacks is copied to it.
        on_cpu = replace(device, place=torch.device("cpu"))
        model = Classifier.load(backbone, trial.configuration, weights, on_cpu, self._code)
        tensors = _move(model, device, self._tensors())
        size = _size(self._tensors() | tensors)
        if self._limit is None:
            self._limit = max(room, size)  # one member is kept however large it is
        if size <= self._limit:
            self._kept[file] = model, tensors
        return model

    def within_memory(self, work: str, compute: Callable[[], T]) -> T:
        """Call `compute`. While it runs out of the card's memory, keep one member fewer."""
        while True:
            try:
                return compute()
            except (torch.OutOfMemoryError, IdiomSearchError) as error:
                cause = error.__cause__ if isinstance(error, IdiomSearchError) else error
                if not isinstance(cause, torch.OutOfMemoryError):
                    raise
                if not self._kept:
                    self._limit = None  # a later call may find the card emptier
                    with self.device.explaining_memory(work, _REMEDY):
                        raise cause from None
                del cause  # its traceback holds on to the memory
            self._kept.popitem()
            self._limit = _size(self._tensors())
            self.device.give_memory_back()

    def _room(self) -> float:
        if not self.device.is_gpu:
            return CPU_BYTES
        self.device.give_memory_back()
        return CARD_SHARE * torch.cuda.mem_get_info(self.device.place)[0]

    def _tensors(self) -> dict[Hashable, Tensor]:
        return {key: t for _, tensors in self._kept.values() for key, t in tensors.items()}


def _move(
    model: Classifier, device: Device, there: dict[Hashable, Tensor]
) -> dict[Hashable, Tensor]:
    """Move a model to the device, and return its tensors. Those that are `there` are used again."""
    pretrained = model.backbone.model(model.pretrained_dtype).named_parameters()
    names = {p.data_ptr(): (model.backbone.revision, name, p.dtype) for name, p in pretrained}
    own: dict[Tensor, Hashable] = {}
    moved: dict[Hashable, Tensor] = {}
    for module in model.modules():
        found = *module.named_parameters(recurse=False), *module.named_buffers(recurse=False)
        for name, old in found:
            key = names.get(old.data_ptr()) or own.setdefault(old, object())
            if key not in moved:
                moved[key] = there[key] if key in there else old.detach().to(device.place)
            if isinstance(old, nn.Parameter):
                setattr(module, name, nn.Parameter(moved[key], old.requires_grad))
            else:
                setattr(module, name, moved[key])
    model.device = device
    return moved


def _size(tensors: dict[Hashable, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors.values())
