"""Stopping a search so that the same command goes on with it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from idiomsearch.errors import SearchInterrupted
from idiomsearch.experiment.folder import ExperimentFolder


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM stops a search as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)


@contextmanager
def resumable(experiment: ExperimentFolder) -> Iterator[None]:
    """Turn Ctrl-C and SIGTERM into a message that says how to go on."""
    try:
        with interruptible():
            yield
    except KeyboardInterrupt:
        raise interrupted(experiment, "Stopped") from None


def interrupted(experiment: ExperimentFolder, why: str = "The time limit is reached") -> Exception:
    return SearchInterrupted(
        f"{why}. Finished trials are kept in {experiment.root}; run the same command to go on."
    )
