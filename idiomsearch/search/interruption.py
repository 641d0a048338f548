"""Stopping a search so that the same command goes on with it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from idiomsearch.errors import SearchInterrupted
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.work import resume_command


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
def resumable(experiment: ExperimentFolder, command: str = "") -> Iterator[None]:
    """Turn Ctrl-C and SIGTERM into a message that says how to go on."""
    try:
        with interruptible():
            yield
    except KeyboardInterrupt:
        raise _interrupted(experiment, "Stopped", command) from None


def out_of_time(experiment: ExperimentFolder, command: str = "") -> SearchInterrupted:
    return _interrupted(experiment, "The time limit is reached", command)


def _interrupted(experiment: ExperimentFolder, why: str, command: str) -> SearchInterrupted:
    return SearchInterrupted(
        f"{why}. Finished trials are kept in {experiment.root}. "
        f"To go on, run: {command or resume_command(experiment)}"
    )
