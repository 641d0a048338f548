"""Stopping a search so that the same command goes on with it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from idiomsearch.errors import SearchInterrupted
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import resume_command

_CAUSES = {"SIGTERM": "Stopped by SIGTERM", "SIGHUP": "Stopped, as the terminal closed (SIGHUP)"}


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM and a closed terminal (SIGHUP) stop a search as Ctrl-C does, unless under `nohup`."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                if number.name in _CAUSES and signal.getsignal(number) != signal.SIG_IGN:
                    before = signal.signal(number, _stop)
                    stack.callback(signal.signal, number, before or signal.SIG_DFL)
        yield


def _stop(number: int, frame: object) -> None:
    raise KeyboardInterrupt(_CAUSES[signal.Signals(number).name])


@contextmanager
def resumable(experiment: ExperimentFolder, command: str = "") -> Iterator[None]:
    """Turn an interruption into a message that says how to go on."""
    try:
        with interruptible():
            yield
    except KeyboardInterrupt as stop:
        raise _interrupted(experiment, str(stop) or "Stopped", command) from None


def out_of_time(experiment: ExperimentFolder, command: str = "") -> SearchInterrupted:
    return _interrupted(experiment, "The time limit is reached", command)


def _interrupted(experiment: ExperimentFolder, why: str, command: str) -> SearchInterrupted:
    return SearchInterrupted(
        f"{why}. Finished trials are kept in {experiment.root}. "
        f"To go on, run: {command or resume_command(experiment)}"
    )
