"""What a trial asks of the cluster, and how many such trials fit."""

import math
from dataclasses import dataclass

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import InputError


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float


@dataclass(frozen=True)
class Request:
    """The resources of one trial: so many workers, each with these CPUs and GPUs."""

    workers: int
    cpus: float
    gpus: float

    @classmethod
    def settle(cls, settings: ResourceSettings, nodes: list[Node]) -> "Request":
        """Fill in what the settings leave open. Refuses what can never be placed."""
        gpus = float(any(n.gpus for n in nodes)) if settings.gpus is None else settings.gpus
        cpus = settings.cpus
        if cpus is None and gpus:
            cpus = min(
                [1.0, *(_floor(n.cpus * gpus / n.gpus, 100) for n in nodes if n.gpus and n.cpus)]
            )
        elif cpus is None:
            sizes = [node.cpus for node in nodes if node.cpus] or [1.0]
            sharing = math.ceil(settings.workers * (settings.concurrency or 1) / len(sizes))
            cpus = max(1, min(sizes) // sharing)
        request = cls(settings.workers, cpus, gpus)
        if not request.fits(nodes):
            largest = max(nodes, key=lambda node: (node.gpus if gpus else 0, node.cpus))
            raise InputError(
                f"A trial needs {request}, which can never fit: at most there are {len(nodes)} "
                f"node(s) with {sum(n.cpus for n in nodes):g} CPUs and "
                f"{sum(n.gpus for n in nodes):g} GPUs, the largest with "
                f"{largest.cpus:g} and {largest.gpus:g}. "
                "Ask for less with --set workers=, cpus= or gpus=."
            )
        return request

    def fits(self, nodes: list[Node]) -> int:
        """How many trials can run at once."""
        return sum(self._workers_on(node) for node in nodes) // self.workers

    @property
    def per_worker(self) -> dict[str, float]:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def __str__(self) -> str:
        return f"{self.workers} worker(s) with {self.cpus:g} CPUs and {self.gpus:g} GPUs each"

    def _workers_on(self, node: Node) -> int:
        by_cpus = int(_floor(node.cpus / self.cpus))
        # A fraction of a card can't straddle two.
        return min(by_cpus, int(node.gpus) * int(_floor(1 / self.gpus))) if self.gpus else by_cpus


def _floor(number: float, parts: int = 1) -> float:
    return math.floor(number * parts + 1e-9) / parts
