"""A run's log file, which takes what Ray, transformers and the workers print."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

from idiomsearch.errors import StorageError
from idiomsearch.storage import Location


@contextmanager
def logging_to(root: Location, *, capture: bool) -> Iterator[tuple[TextIO, TextIO]]:
    """Yields the terminal and the log. With `capture`, all that is printed goes to the log.

    A bucket gets the log at the end.
    """
    target = root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    with ExitStack() as stack:
        if target.is_local:
            target.write_bytes(b"")
            path = Path(str(target))
        else:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / target.name
            stack.callback(_quietly, Location(path).copy_to, target)
        log = path.open("a", buffering=1, errors="replace")
        stack.callback(_quietly, log.close)
        terminal = _capture(stack, log) if capture else sys.stderr
        try:
            yield terminal, log
        except BaseException as error:  # there may be no terminal left to tell
            with suppress(OSError):
                print(f"The run ends: {str(error) or type(error).__name__}", file=log)
            raise


def _capture(stack: ExitStack, log: TextIO) -> TextIO:
    """Send standard output and error to the log. Returns the original standard error."""
    terminal = sys.stderr
    if terminal is sys.__stderr__:
        terminal = os.fdopen(os.dup(2), "w", buffering=1, errors="replace")
        stack.callback(_quietly, terminal.close)
    _flush()
    for descriptor in (1, 2):  # Ray's C++ writes to them directly
        saved = os.dup(descriptor)
        stack.callback(os.close, saved)
        stack.callback(os.dup2, saved, descriptor)
        os.dup2(log.fileno(), descriptor)
    stack.callback(_flush)
    # Never closed: handlers that libraries set up meanwhile keep hold of this stream.
    stream = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
    stack.enter_context(redirect_stdout(stream))
    stack.enter_context(redirect_stderr(stream))
    return terminal


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        _quietly(stream.flush)


def _quietly(function: Callable[..., object], *arguments: object) -> None:
    with suppress(OSError, StorageError):  # a closed pipe or a full disk has been reported already
        function(*arguments)
