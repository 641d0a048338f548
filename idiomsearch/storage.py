"""Local and bucket paths behind one interface."""

import errno
import functools
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from idiomsearch.errors import DamagedFileError, InputError, StorageError

T = TypeVar("T")

_S3 = "s3://"
_READS = 3
_PART = ".idiomsearch-"
_STALE_SECONDS = 3600
_LARGEST_MOVE = 5 * 10**9  # S3 moves by copying, and copies no more in one request


class Location:
    """A file or folder, on a disk or under `s3://`.

    A write is all or nothing: a reader sees the old content or the new, even after a kill.
    Reading what isn't there raises FileNotFoundError; any other failure raises StorageError.
    """

    guard: Callable[[], None] | None = None
    """Called just before a write or a deletion here or below. It forbids that by raising."""

    def __init__(self, path: "str | os.PathLike[str] | Location") -> None:
        self.guard = path.guard if isinstance(path, Location) else None
        text = str(path)
        self.is_local = not text.startswith(_S3)
        if self.is_local and "://" in text:
            raise InputError(f"{text}: unknown kind of storage. Give a folder or an s3:// address.")
        self._path = (
            str(Path(text).expanduser().resolve())
            if self.is_local
            else text.removeprefix(_S3).rstrip("/")
        )

    def __str__(self) -> str:
        return self._path if self.is_local else _S3 + self._path

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"guard": None}  # it belongs to this process

    def __truediv__(self, name: str) -> "Location":
        child = object.__new__(Location)
        child.is_local, child._path = self.is_local, f"{self._path.rstrip('/')}/{name}"
        child.guard = self.guard
        return child

    @property
    def name(self) -> str:
        return self._path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(str(self).rpartition("/")[0] or "/")

    def exists(self) -> bool:
        return bool(self._info().type != fs.FileType.NotFound)

    def is_dir(self) -> bool:
        return bool(self._info().type == fs.FileType.Directory)

    def size(self) -> int:
        """The bytes in this file; 0 if it is missing or a folder."""
        return int(self._info().size or 0)

    def children(self) -> list["Location"]:
        """What the folder holds, by name, hidden files apart. A missing folder is empty."""
        return [self / name for name in self.stamps()]

    def stamps(self) -> dict[str, tuple[int, int]]:
        """The modification time and size of each child, from one listing, to notice changes."""
        with self._explained("list"):
            infos = self._fs.get_file_info(fs.FileSelector(self._path, allow_not_found=True))
        return {
            info.base_name: (info.mtime_ns or 0, info.size or 0)
            for info in sorted(infos, key=lambda info: info.base_name)
            if not info.base_name.startswith(".")
        }

    def open(self) -> Any:
        """A seekable binary file to read."""
        with self._explained("read"):
            return self._fs.open_input_file(self._path)

    def read_bytes(self) -> bytes:
        with self.open() as file, self._explained("read"):
            return bytes(file.read())

    def read_with(self, parse: Callable[[bytes], T]) -> T:
        """The file's content, parsed. It is read again if `parse` raises DamagedFileError.

        On S3 one read is two requests, and a file that is replaced between them arrives cut short.
        """
        for _ in range(_READS - 1):
            with suppress(DamagedFileError):
                return parse(self.read_bytes())
        return parse(self.read_bytes())

    def read_table(self) -> pa.Table:
        def parse(content: bytes) -> pa.Table:
            try:
                file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
                return file.read()
            except (pa.ArrowInvalid, OSError) as error:
                raise DamagedFileError(
                    f"{self}: the file is damaged ({error}). Restore it from a copy."
                ) from error

        return self.read_with(parse)

    def write_bytes(self, content: bytes | pa.Buffer) -> None:
        with self.writer() as file:
            file.write(content)

    def write_table(self, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
        self.write_bytes(sink.getvalue())

    @contextmanager
    def writer(self) -> Iterator[Any]:
        """A binary file to write, which takes this name only if the block ends without error."""
        with self.staged() as path, path.open("wb") as file:
            yield file

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """The same, as the path of an empty local file that is renamed or uploaded afterwards."""
        folder = Path(self._path).parent if self.is_local else Path(tempfile.gettempdir())
        path = folder / f"{_PART}{uuid.uuid4().hex}.part"
        self._ask_guard()
        with self._explained("write"):
            folder.mkdir(parents=True, exist_ok=True)
            path.touch()
            try:
                yield path
                if self.is_local:
                    with path.open("r+b") as file:
                        os.fsync(file.fileno())
                self._ask_guard()
                if self.is_local:
                    path.replace(self._path)
                else:  # in one call: a stream that Ctrl-C closed would publish what it had so far
                    fs.copy_files(str(path), self._path, destination_filesystem=self._fs)
            finally:
                path.unlink(missing_ok=True)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """This file as a local path to read. One in a bucket is downloaded for the while."""
        with self._explained("read"):
            if self.is_local:
                yield Path(self._path)
                return
            with (
                tempfile.NamedTemporaryFile(prefix=_PART, suffix=".part") as copy,
                self.open() as source,
            ):
                shutil.copyfileobj(source, copy, 1 << 23)
                copy.flush()
                yield Path(copy.name)

    def copy_to(self, destination: "Location") -> None:
        """Copy this file, or this folder with all that it holds."""
        if self.is_dir():
            for child in self.children():
                child.copy_to(destination / child.name)
            return
        with self.open() as source, destination.writer() as sink:
            shutil.copyfileobj(source, sink, 1 << 23)

    def move_to(self, destination: "Location") -> None:
        """Move this file within its disk or bucket, in place of any that is there."""
        destination._ask_guard()
        if not self.is_local and self.size() > _LARGEST_MOVE:
            self.copy_to(destination)
            self.delete()
            return
        with destination._explained("write"):
            if self.is_local:
                Path(destination._path).parent.mkdir(parents=True, exist_ok=True)
            self._fs.move(self._path, destination._path)

    def delete(self) -> None:
        """Remove this file or folder, if it exists."""
        self._ask_guard()
        # It may go meanwhile, as when a bucket drops a folder that has become empty.
        with self._explained("delete"), suppress(FileNotFoundError):
            if self.is_dir():
                self._fs.delete_dir(self._path)
            elif self.exists():
                self._fs.delete_file(self._path)

    def delete_unfinished_writes(self) -> None:
        """Remove the `.part` files that killed writers left, in this folder or the temporary one.

        The temporary folder serves other searches too, so only old files go from there.
        """
        self._ask_guard()
        for part in Path(self._path).rglob(".*.part") if self.is_local else ():
            part.unlink(missing_ok=True)
        for part in Path(tempfile.gettempdir()).glob(f"{_PART}*.part"):
            with suppress(OSError):  # it may be another user's
                if time.time() - part.stat().st_mtime > _STALE_SECONDS:
                    part.unlink()

    def _ask_guard(self) -> None:
        if self.guard is not None:
            self.guard()

    @property
    def _fs(self) -> Any:
        if self.is_local:
            return fs.LocalFileSystem()
        return _bucket_file_system(
            os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
            os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
            self._path.partition("/")[0],
        )

    def _info(self) -> Any:
        with self._explained("reach"):
            return self._fs.get_file_info(self._path)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) and action == "read":
                raise
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                remedy = "Free some space and run the same command again."
            elif self.is_local:
                remedy = "Check the path and its permissions."
            else:
                remedy = "Check the bucket, the AWS credentials and AWS_ENDPOINT_URL."
            cause = error.strerror or str(error)
            raise StorageError(f"{self}: cannot {action} it ({cause}). {remedy}") from error


@functools.cache
def _bucket_file_system(endpoint: str | None, region: str | None, bucket: str) -> Any:
    if region is None:
        # Only Amazon can be asked for a bucket's region; other servers accept the default one.
        region = "us-east-1" if endpoint else fs.resolve_s3_region(bucket)
    # With a delayed open, a small file takes one request instead of three.
    # Background writes would queue a whole large file in memory.
    return fs.S3FileSystem(
        endpoint_override=endpoint, region=region, allow_delayed_open=True, background_writes=False
    )
