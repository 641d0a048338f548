"""Where a model runs, in which precision, and in how much of a card's memory."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from idiomsearch.errors import IdiomSearchError, InputError, logger
from idiomsearch.models.gpu import card_problem

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_CHOICES = ("auto", "mixed")  # they leave the precision to the hardware
_CONTEXT_BYTES = 600 * 10**6  # about what CUDA takes for a process, outside PyTorch's count
_CPU_INFO = Path("/proc/cpuinfo")
_HEADROOM = 1.2  # for the gaps between tensors, and for longer batches
# All but cuDNN's, which builds a plan for each new shape. Nearly every batch has a new one.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str

    @classmethod
    def choose(
        cls, precision: str = "auto", *, gpu: bool | None = None, share: float = 1
    ) -> "Device":
        """`gpu=None` takes a card if one works. A `share` under 1 limits this process's memory.

        Ray only counts shares of a card, and doesn't enforce them.
        """
        if gpu is None and torch.cuda.is_available() and (problem := card_problem()):
            logger.warning(f"Going on without the GPU: {problem}")
            gpu = False
        if gpu and not torch.cuda.is_available():
            raise InputError(
                "This trial was given a GPU, but PyTorch can't use it. "
                "Install a CUDA build of PyTorch that fits the driver, or --set gpus=0."
            )
        if gpu is False or not torch.cuda.is_available():
            if precision == "mixed" and _cpu_has_bf16():
                precision = "bf16"
            return cls(torch.device("cpu"), "fp32" if precision in _CHOICES else precision)
        if precision in _CHOICES:
            precision = (
                "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
            )
        place = torch.device("cuda", torch.cuda.current_device())
        if 0 < share < 1:
            context = _CONTEXT_BYTES / torch.cuda.get_device_properties(place).total_memory
            torch.cuda.set_per_process_memory_fraction(max(share - context, share / 2), place)
        return cls(place, precision)

    @property
    def is_gpu(self) -> bool:
        return self.place.type != "cpu"

    @property
    def is_half(self) -> bool:
        return self.precision in _HALVES

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name(self.place) if self.is_gpu else "cpu"

    @property
    def weight_dtype(self) -> torch.dtype:
        return torch.float64 if self.precision == "fp64" else torch.float32

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Encoders run inside this: it sets the precision and the attention kernels."""
        half = torch.autocast(self.place.type, _HALVES.get(self.precision), enabled=self.is_half)
        with half, sdpa_kernel(_ATTENTION_KERNELS):
            yield

    def seed(self, seed: int) -> None:
        """Unlike `torch.manual_seed`, this leaves the cards that it doesn't use alone."""
        torch.default_generator.manual_seed(seed)
        if self.place.type == "cuda":
            torch.cuda.manual_seed(seed)

    def keeping_random_state(self) -> AbstractContextManager[None]:
        return torch.random.fork_rng([self.place] if self.place.type == "cuda" else [])

    def share_needed(self) -> float | None:
        """The part of the card that holds all that this process has done. None on a CPU."""
        if not self.is_gpu:
            return None
        needed = _HEADROOM * torch.cuda.max_memory_allocated(self.place) + _CONTEXT_BYTES
        return float(needed / torch.cuda.get_device_properties(self.place).total_memory)

    def give_memory_back(self) -> None:
        """PyTorch keeps freed memory for itself, which starves the card's other users."""
        if self.is_gpu:
            gc.collect()
            torch.cuda.empty_cache()

    @contextmanager
    def explaining_memory(self, work: str, remedy: str) -> Iterator[None]:
        """Turn running out of the card's memory into a message with the sizes and the remedy."""
        try:
            yield
        except torch.OutOfMemoryError as error:
            if not self.is_gpu:
                raise
            total = torch.cuda.get_device_properties(self.place).total_memory / 1e9
            allowed = total * torch.cuda.get_per_process_memory_fraction(self.place)
            raise IdiomSearchError(
                f"{work} ran out of memory on the {self.name}. It held "
                f"{torch.cuda.memory_allocated(self.place) / 1e9:.1f} GB and needed more; it may "
                f"use {allowed:.1f} GB of the card's {total:.1f} GB, less what other programs "
                f"hold. {remedy}"
            ) from error


@contextmanager
def plain_torch(gpu: bool = False) -> Iterator[None]:
    """In the block, torch has its defaults. The caller's settings and random state come back."""
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(torch.inference_mode(False))  # which also turns gradients on
        stack.enter_context(torch.autocast("cuda" if gpu else "cpu", enabled=False))
        if torch.get_default_device().type != "cpu":  # only then, as it slows every operation
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(torch.random.fork_rng([torch.cuda.current_device()] if gpu else []))
        yield


def _cpu_has_bf16() -> bool:
    """Whether the CPU has bf16 instructions. Without them, bf16 is far slower than fp32."""
    if hasattr(torch.cpu, "get_capabilities"):
        flags = [name for name, present in torch.cpu.get_capabilities().items() if present]
    else:  # an older PyTorch has no public way to ask, but Linux has
        flags = _CPU_INFO.read_text().split() if _CPU_INFO.exists() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags
