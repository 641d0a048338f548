"""Sending what Ray, transformers and the workers print to a file in the experiment."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

from idiomsearch.errors import StorageError
from idiomsearch.storage import Location


@contextmanager
def logging_to(root: Location) -> Iterator[TextIO]:
    """Yields the original standard error, for progress lines. A bucket gets the log at the end."""
    target = root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    with ExitStack() as stack:
        if target.is_local:
            target.write_bytes(b"")
            path = Path(str(target))
        else:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / target.name
            stack.callback(_upload, path, target)
        # Never closed: handlers that libraries set up meanwhile keep hold of this stream.
        log = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        terminal = sys.stderr
        if terminal is sys.__stderr__:
            terminal = os.fdopen(os.dup(2), "w", buffering=1, errors="replace")
            stack.callback(_close, terminal)
        with path.open("ab") as file:  # descriptors, since Ray's C++ writes to them directly
            stack.enter_context(_redirected(1, file.fileno()))
            stack.enter_context(_redirected(2, file.fileno()))
        stack.enter_context(redirect_stdout(log))
        stack.enter_context(redirect_stderr(log))
        try:
            yield terminal
        except BaseException as error:  # there may be no terminal left to tell
            with suppress(OSError):
                print(f"The run ends: {str(error) or type(error).__name__}", file=log)
            raise


@contextmanager
def _redirected(descriptor: int, to: int) -> Iterator[None]:
    _flush()
    saved = os.dup(descriptor)
    os.dup2(to, descriptor)
    try:
        yield
    finally:
        _flush()
        os.dup2(saved, descriptor)
        os.close(saved)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()


def _close(terminal: TextIO) -> None:
    with suppress(OSError):  # a closed pipe has been reported already
        terminal.close()


def _upload(path: Path, target: Location) -> None:
    with suppress(StorageError, FileNotFoundError):
        Location(path).copy_to(target)
