"""Temporary folders for Ray. Those that a killed run left are deleted by the next."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

# Ray puts sockets there. It adds about 80 bytes, and on macOS a socket's path ends at 103.
_USABLE_PARENT = re.compile(r"[\w/.-]{1,21}", re.ASCII)
_MARK, _LOCK = "made-by-idiomsearch", "in-use.lock"


@contextmanager
def temp_folder() -> Iterator[str]:
    """A temporary folder with a short path of plain characters, as Ray needs."""
    usable = os.name == "nt" or _USABLE_PARENT.fullmatch(tempfile.gettempdir())
    parent = Path(tempfile.gettempdir() if usable else "/tmp")
    _sweep(parent)
    made = tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True)
    with made as folder, FileLock(Path(folder, _LOCK)):  # a lock ends with its process
        Path(folder, _MARK).touch()  # once it is locked, or another run could sweep it
        yield folder


def _sweep(parent: Path) -> None:
    for folder in parent.glob("ray????????"):
        with suppress(OSError):  # it is in use, or another user's
            if (folder / _MARK).exists():
                FileLock(folder / _LOCK, blocking=False).acquire().lock.release()
                shutil.rmtree(folder)
