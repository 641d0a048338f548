"""Tensors in safetensors files, on a disk or in a bucket."""

import zlib
from collections.abc import Mapping

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from idiomsearch.errors import DamagedFileError, StorageError
from idiomsearch.storage import Location


def write_tensors(file: Location, tensors: Mapping[str, Tensor]) -> int:
    """Returns the size of the file. No copy of the tensors is made in memory."""
    with file.staged() as path:
        mode = path.stat().st_mode
        try:
            safetensors.torch.save_file(dict(tensors), path, {"crc32": _checksum(tensors)})
        except SafetensorError as error:
            raise StorageError(
                f"{file}: cannot write it ({error}). Check the free space in {path.parent}, and "
                "run the same command again."
            ) from error
        path.chmod(mode)  # safetensors makes it private, which would shut out colleagues
        return path.stat().st_size


def read_tensors(file: Location) -> dict[str, Tensor]:
    """Raises DamagedFileError if the file is cut short, or differs from its checksum."""
    try:
        # Read, not mapped: the file may be deleted from another node while they are in use.
        with file.on_disk() as path, safe_open(path, "pt", backend="pread") as opened:
            tensors: dict[str, Tensor] = opened.get_tensors()
            written = (opened.metadata() or {}).get("crc32")
        if written is None or written == _checksum(tensors):
            return tensors
        cause = "its checksum is wrong"
    except SafetensorError as error:
        cause = str(error)
    raise DamagedFileError(f"{file}: the file is damaged ({cause}).")


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().data, zlib.crc32(name.encode(), checksum))
    return str(checksum)
