"""Tensors in safetensors files, on a disk or in a bucket."""

from collections.abc import Mapping

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from idiomsearch.errors import DamagedFileError, StorageError
from idiomsearch.storage import Location


def write_tensors(file: Location, tensors: Mapping[str, Tensor]) -> int:
    """Returns the size of the file. No copy of the tensors is made in memory."""
    with file.staged() as path:
        mode = path.stat().st_mode
        try:
            safetensors.torch.save_file(dict(tensors), path)
        except SafetensorError as error:
            raise StorageError(
                f"{file}: cannot write it ({error}). Check the free space in {path.parent}, and "
                "run the same command again."
            ) from error
        path.chmod(mode)  # safetensors makes it private, which would shut out colleagues
        return path.stat().st_size


def read_tensors(file: Location) -> dict[str, Tensor]:
    try:
        with file.on_disk() as path:
            # Read, not mapped: the file may be deleted from another node while they are in use.
            return safetensors.torch.load_file(path, backend="pread")
    except SafetensorError as error:
        raise DamagedFileError(
            f"{file}: the file is damaged ({error}). Restore it from a copy."
        ) from error
