"""Where a model runs, and in which precision."""

from dataclasses import dataclass

import torch

from idiomsearch.errors import InputError

_HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_CHOICES = ("auto", "mixed")  # they leave the precision to the hardware


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str

    @classmethod
    def choose(cls, precision: str = "auto", *, gpu: bool | None = None) -> "Device":
        """`gpu=None` takes a card if there is one."""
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
        return cls(torch.device("cuda", torch.cuda.current_device()), precision)

    @property
    def is_gpu(self) -> bool:
        return self.place.type == "cuda"

    @property
    def is_half(self) -> bool:
        return self.precision in _HALVES

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name(self.place) if self.is_gpu else "cpu"

    @property
    def weight_dtype(self) -> torch.dtype:
        return torch.float64 if self.precision == "fp64" else torch.float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, _HALVES.get(self.precision), enabled=self.is_half)


def _cpu_has_bf16() -> bool:
    """In hardware. Emulated, it is several times slower than fp32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
