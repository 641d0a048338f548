"""What a search needs of the place where its trials run: this process, or Ray."""

from collections.abc import Callable
from typing import Any, Protocol

from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.runtime.request import Node, Request
from idiomsearch.search.runtime.worker import Worker
from idiomsearch.training.job import Job

News = tuple[str, Outcome | None]
"""A trial's ID, and what its worker says. None means that the attempt is over."""

Turn = Callable[[list[News]], list[Job]]
"""Takes the news since the last call, and returns the jobs to start."""


class Executor(Protocol):
    """The place where trials run: this process, or Ray."""

    name: str
    nodes: list[Node]
    request: Request
    """What each trial gets, until trials share cards."""
    dashboard: str | None
    """The URL of Ray's own dashboard."""
    end_worker: Callable[[Worker], object] | None
    """Ends a worker that hangs, if that can be done."""

    def capacity(self, on_a_card: int = 1) -> int:
        """How many trials can run at once just now, if so many share each card."""

    def get_ready(self, manifest: Manifest, models: list[str]) -> None:
        """Raise if a worker would lack the experiment, or one of these models."""

    def call(self, step: Callable[[float], Any], meanwhile: Callable[[], None]) -> Any:
        """The result of `step(gpus)`, run with a node to itself. `meanwhile` is called often."""

    def train(self, turn: Turn) -> None:
        """Train the jobs that `turn` gives, until it gives none and none is running.

        `turn` is called often, also with no news. If it raises, all training stops.
        """
