"""A search's dashboard closes with the search. Before that, each open page gets the last views."""

import asyncio
import math
import shlex
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

LONGEST_WAIT_SECONDS = 30
_SILENT_SECONDS = 8
"""A page asks every two seconds. One that has been silent for this long was closed."""
_DELIVERY_SECONDS = 1.5
"""For an answer to pass through Serve's proxy."""


def reopening(folders: Iterable[str]) -> str:
    """The command that serves these experiments again."""
    return shlex.join(["idiomsearch", "dashboard", *folders])


class OpenPages:
    """The pages that still wait for the end, each under a name that it has made up."""

    def __init__(self) -> None:
        self.closing = False
        self._heard: dict[str, float] = {}

    def hear(self, page: str) -> None:
        self._heard = self._recent() | {page: time.monotonic()}

    @contextmanager
    def answering(self, page: str) -> Iterator[None]:
        """The page is waited for during the block, however slow that is, and not after it."""
        self._heard[page] = math.inf
        try:
            yield
        finally:
            self._heard[page] = time.monotonic() - _SILENT_SECONDS + _DELIVERY_SECONDS

    async def close(self) -> None:
        """Return once every page has been answered. With no page open, that is at once."""
        self.closing, deadline = True, time.monotonic() + LONGEST_WAIT_SECONDS
        while self._recent() and time.monotonic() < deadline:
            await asyncio.sleep(0.1)

    def _recent(self) -> dict[str, float]:
        since = time.monotonic() - _SILENT_SECONDS
        return {page: heard for page, heard in self._heard.items() if heard > since}
