"""Signs of progress, by which a search tells a slow worker from one that hangs, and shows it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Count:
    """How far a long stage has come."""

    name: str
    total: float
    of_rows: bool
    done: float = 0
    began: float = field(default_factory=time.monotonic)


listeners: list[Callable[[], None]] = []
counts: list[Count] = []
"""The stages under way. The last is the innermost."""


def beat(rows: int = 0) -> None:
    """Call this from any loop that may go on for minutes. `rows` have just been through a model."""
    if counts and counts[-1].of_rows:
        counts[-1].done += rows
    for listener in listeners:
        listener()


@contextmanager
def stage(name: str, total: float, *, of_rows: bool = False) -> Iterator[Count]:
    """Name a long piece of work. `beat` counts its rows, or else the caller raises `done`."""
    counts.append(Count(name, total, of_rows))
    try:
        yield counts[-1]
    finally:
        counts.pop()
    beat()


class Stopwatch:
    """Counts the time inside its `with` blocks, which must not be nested."""

    seconds = 0.0

    def __enter__(self) -> None:
        self._began = time.perf_counter()

    def __exit__(self, *error: object) -> None:
        self.seconds += time.perf_counter() - self._began
        beat()
