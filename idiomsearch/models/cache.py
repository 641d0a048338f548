"""Arrays that are computed once on a machine, and memory-mapped by every trial that needs them."""

import functools
import hashlib
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import ByteSize, TypeAdapter, ValidationError

from idiomsearch.errors import InputError, logger
from idiomsearch.models import pulse

Chunks = tuple[tuple[int, ...], Iterable[NDArray[Any]]]
"""An array's shape, and its rows a few at a time."""

_HEADER_BYTES = 128
_VERSION = 2  # raise it when the code that fills the cache changes its results


def cache_folder() -> Path:
    if chosen := os.environ.get("IDIOMSEARCH_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "idiomsearch"


def cache_limit() -> int:
    written = os.environ.get("IDIOMSEARCH_CACHE_SIZE", "20GB")
    try:
        return int(TypeAdapter(ByteSize).validate_python(written))
    except ValidationError as error:
        raise InputError(f"IDIOMSEARCH_CACHE_SIZE={written}: write a size such as 5GB.") from error


def cached_array(key: object, dtype: Any, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """The array stored under `repr(key)`, computed now if it is missing or damaged.

    Processes that want the same array wait for the first. The arrays used longest ago make room.
    One that doesn't fit the limit or the disk is returned without being stored.
    """
    once = functools.cache(compute)
    stored = _fetch(_file(key, dtype), np.dtype(dtype), lambda: (once().shape, [once()]), -1)
    return once() if stored is None else stored


def cached_arrays(
    key: object, dtype: Any, pieces: Sequence[Chunks], count: pulse.Count | None = None
) -> list[NDArray[Any]] | None:
    """As `cached_array`, in pieces, so that processes that want one array share the work.

    Each makes the pieces that no other is making, and only then waits for the rest.
    `count` is told how many pieces exist, whoever made them. None means that they don't fit.
    """
    kind = np.dtype(dtype)
    sizes = [math.prod(shape) * kind.itemsize + _HEADER_BYTES for shape, _ in pieces]
    if sum(sizes) > cache_limit():
        return None
    files = [_file((key, index, len(pieces)), kind) for index in range(len(pieces))]
    arrays: dict[int, NDArray[Any]] = {}
    seconds = 0
    while missing := sorted(set(range(len(pieces))) - arrays.keys()):
        for index in missing:
            pulse.beat()  # waiting is no hang: the process that it waits for is watched too
            with suppress(Timeout):
                make = functools.partial(pieces.__getitem__, index)
                if (array := _fetch(files[index], kind, make, seconds)) is None:
                    return None
                arrays[index] = array
            if count:
                count.done = sum(file.exists() for file in files)
        seconds = 1
    return [arrays[index] for index in range(len(pieces))]


def stored_arrays(key: object, dtype: Any, count: int) -> list[NDArray[Any]] | None:
    """What `cached_arrays` has stored, or None unless all of its `count` pieces are there."""
    with suppress(OSError, ValueError, EOFError):
        return [_open(_file((key, index, count), dtype)) for index in range(count)]
    return None


def _file(key: object, dtype: Any) -> Path:
    name = hashlib.sha256(repr((_VERSION, key, np.dtype(dtype).str)).encode()).hexdigest()[:32]
    return cache_folder() / "arrays" / f"{name}.npy"


def _fetch(
    file: Path, dtype: np.dtype[Any], make: Callable[[], Chunks], seconds: float
) -> NDArray[Any] | None:
    """Raises Timeout if another process is making the array for over `seconds` (-1: no limit)."""
    part = file.with_suffix(".part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock"), timeout=seconds):
            with suppress(FileNotFoundError, ValueError, EOFError):
                return _open(file)
            shape, chunks = make()
            if not _reserve(part, math.prod(shape) * dtype.itemsize + _HEADER_BYTES):
                return None
            try:
                _write(part, shape, dtype, chunks)
                part.replace(file)
            finally:
                part.unlink(missing_ok=True)
            return _open(file)
    except Timeout:  # a kind of OSError
        raise
    except OSError as error:
        logger.warning("Going on without the cache: %s", error)
        return None


def _open(file: Path) -> NDArray[Any]:
    os.utime(file, ns=(now := time.time_ns(), now))  # the disk's own clock is too coarse
    return np.asarray(np.load(file, mmap_mode="r"))


def _reserve(part: Path, size: int) -> bool:
    """Make room, and claim it with a sparse file so that other writers count it."""
    room = cache_limit() - size
    if room < 0:
        return False
    with FileLock(part.parent / "room.lock"):
        part.unlink(missing_ok=True)
        held = {}
        for file in (*part.parent.glob("*.npy"), *part.parent.glob("*.part")):
            with suppress(FileNotFoundError):
                held[file] = file.stat()
        room -= sum(stat.st_size for stat in held.values())
        for file in sorted(held, key=lambda file: held[file].st_mtime_ns):
            if room >= 0:
                break
            # A reader's mapping outlives the name. A writer that loses its file goes without.
            file.unlink(missing_ok=True)
            room += held[file].st_size
        with part.open("wb") as claimed:
            claimed.truncate(size)
    return True


def _write(
    part: Path, shape: tuple[int, ...], dtype: np.dtype[Any], chunks: Iterable[NDArray[Any]]
) -> None:
    # Written, not mapped: a full disk is then an error instead of a SIGBUS.
    with part.open("r+b") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in chunks:
            file.write(np.ascontiguousarray(chunk, dtype).data)
        file.flush()
        os.fsync(file.fileno())
