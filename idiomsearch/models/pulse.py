"""Signs of progress, by which a search tells a slow worker from one that hangs."""

from collections.abc import Callable

listeners: list[Callable[[], None]] = []


def beat() -> None:
    """Call this from any loop that may go on for minutes."""
    for listener in listeners:
        listener()
