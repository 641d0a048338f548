"""What a trial asks of the cluster, and how many such trials fit."""

import math
from dataclasses import dataclass

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import InputError


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float
    memory_bytes: float = 0
    """What is free for trials. 0 if that is unknown."""


@dataclass(frozen=True)
class Workload:
    """What a run has to train, which decides how trials share the CPUs."""

    trials: int
    memory_bytes: int
    """The most that one worker needs."""


@dataclass(frozen=True)
class Request:
    """The resources of one trial: so many workers, each with these CPUs and GPUs."""

    workers: int
    cpus: float
    gpus: float

    @classmethod
    def settle(cls, settings: ResourceSettings, nodes: list[Node], work: Workload) -> "Request":
        """Choose the CPUs and GPUs that the settings leave unset. Raises if no trial can fit."""
        gpus = float(any(n.gpus for n in nodes)) if settings.gpus is None else settings.gpus
        cpus = settings.cpus
        if cpus is None and gpus:
            cpus = min(
                [1.0, *(_floor(n.cpus * gpus / n.gpus, 100) for n in nodes if n.gpus and n.cpus)]
            )
        elif cpus is None:
            cpus = _threads(settings, nodes, work)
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


def _threads(settings: ResourceSettings, nodes: list[Node], work: Workload) -> int:
    """A worker's threads: the fewest that keep every core busy, which is the fastest way.

    A worker gets more where trials are fewer than cores, or memory holds too few workers.
    """
    nodes = [node for node in nodes if node.cpus >= 1] or [Node(1, 0)]
    cores = int(min(node.cpus for node in nodes))
    trials = max(1, min(work.trials, settings.concurrency or work.trials))
    on_a_node = math.ceil(settings.workers * trials / len(nodes))
    if settings.concurrency is not None:
        return max(1, cores // on_a_node)
    needed = math.ceil(settings.workers / len(nodes))  # one trial runs, whatever the memory
    room = [max(needed, node.memory_bytes // work.memory_bytes) for node in nodes]
    for_memory = max(math.ceil(node.cpus / fit) for node, fit in zip(nodes, room, strict=True))
    return max(1, cores // min(on_a_node, max(needed, cores // for_memory)))


def _floor(number: float, parts: int = 1) -> float:
    return math.floor(number * parts + 1e-9) / parts
