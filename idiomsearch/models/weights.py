"""Tensors in safetensors files, on a disk or in a bucket."""

from collections.abc import Mapping

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from idiomsearch.errors import DamagedFileError
from idiomsearch.storage import Location


def write_tensors(file: Location, tensors: Mapping[str, Tensor]) -> int:
    """Returns the size of the file."""
    content = safetensors.torch.save(dict(tensors))
    file.write_bytes(content)
    return len(content)


def read_tensors(file: Location) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(file.read_bytes())
    except SafetensorError as error:
        raise DamagedFileError(
            f"{file}: the file is damaged ({error}). Restore it from a copy."
        ) from error
