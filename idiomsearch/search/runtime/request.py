"""What a trial asks of the cluster, and how many such trials fit."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import InputError, count_of, did_you_mean
from idiomsearch.experiment.records import Outcome
from idiomsearch.training.job import Job

ACCELERATOR = "accelerator_type:"  # Ray gives a node one unit of this, with its cards' type
_MOST_ON_A_CARD = 8  # they take turns on it, and the sampler learns only from those that have ended


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float
    memory_bytes: float = 0
    """What is free for trials. 0 if that is unknown."""
    resources: Mapping[str, float] = field(default_factory=dict)
    """All that it offers, by Ray's names."""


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
    custom: Mapping[str, float] = field(default_factory=dict)
    most_on_a_card: int = 1
    """So many trials may divide `gpus` among them, if the card's memory turns out to hold them."""

    @classmethod
    def settle(cls, settings: ResourceSettings, nodes: list[Node], work: Workload) -> "Request":
        """Choose the CPUs and GPUs that the settings leave unset. Raises if no trial can fit."""
        custom = custom_resources(settings)
        nodes = _offering(custom, nodes)
        gpus = float(any(n.gpus for n in nodes)) if settings.gpus is None else settings.gpus
        cpus = settings.cpus
        if cpus is None and gpus:
            shares = [_floor(n.cpus * gpus / n.gpus, 100) for n in nodes if n.gpus and n.cpus]
            cpus = min([1.0, *shares])
        elif cpus is None:
            cpus = _threads(settings, nodes, work)
        request = cls(settings.workers, cpus, gpus, custom)
        if not request.fits(nodes):
            largest = max(nodes, key=lambda node: (node.gpus if gpus else 0, node.cpus))
            room = _processors(sum(n.cpus for n in nodes), sum(n.gpus for n in nodes))
            room += f" on {count_of(len(nodes), 'node')}"
            if len(nodes) > 1:
                room += f", and the largest has {_processors(largest.cpus, largest.gpus)}"
            raise InputError(
                f"A trial needs {request}, which can never fit: it can have at most {room}. "
                "Ask for less with --set workers=, cpus=, gpus= or custom_resources=."
            )
        if gpus and settings.gpus is None and settings.workers == 1:
            return replace(request, most_on_a_card=_most_on_a_card(settings, cpus, nodes, work))
        return request

    def divided(self, trials: int) -> "Request":
        """The request of each of so many trials on a card. Ray counts in decimals."""
        return self if trials == 1 else replace(self, gpus=_floor(self.gpus / trials, 1000))

    def with_share(self, share: float) -> "Request":
        """The request for a job that has this `gpu_share`."""
        return replace(self, gpus=share) if self.gpus else self

    def fits(self, nodes: list[Node]) -> int:
        """How many trials can run at once."""
        return sum(self._workers_on(node) for node in nodes) // self.workers

    @property
    def per_worker(self) -> dict[str, float]:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {}) | dict(self.custom)

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def __str__(self) -> str:
        taken = " and ".join([_processors(self.cpus, self.gpus), *self.custom])
        return taken if self.workers == 1 else f"{self.workers} workers with {taken} each"

    def _workers_on(self, node: Node) -> int:
        limits = [node.cpus / self.cpus]
        limits += [node.resources.get(name, 0) / amount for name, amount in self.custom.items()]
        if self.gpus:  # a fraction of a card can't straddle two
            limits.append(int(node.gpus) * _floor(1 / self.gpus))
        return int(_floor(min(limits)))


class Sharing:
    """How many trials share a card, if the user has left `gpus` unset.

    A trial has a whole card until one has ended. Then the largest so far sets every share.
    Ray is asked for just that share, and the worker keeps to it. So no card is overfilled, however
    Ray packs it, and a trial that is larger than those before runs out of memory by itself.
    """

    def __init__(self, request: Request) -> None:
        self._request, self._most = request, request.most_on_a_card
        self.on_a_card = 1

    @property
    def share(self) -> float:
        """The part of a card that the next trial gets."""
        return self._request.divided(self.on_a_card).gpus or 1

    def places(self, jobs: Iterable[Job]) -> int:
        """How many trials of the present share these jobs take the room of."""
        return sum(max(1, round(job.gpu_share / self.share)) for job in jobs)

    def was_cramped(self, job: Job, outcome: Outcome) -> bool:
        """Whether it ran out of memory in a share that was our choice, and not the user's."""
        return outcome.out_of_memory and job.gpu_share < self._request.gpus

    def learn(self, job: Job, outcome: Outcome) -> None:
        if self.was_cramped(job, outcome):
            fitting = round(1 / job.gpu_share) // 2
        elif outcome.card_share:
            fitting = int(1 / outcome.card_share)
        else:
            return
        self.on_a_card = self._most = max(1, min(self._most, fitting))


def custom_resources(settings: ResourceSettings) -> dict[str, float]:
    """What a worker takes beside CPUs and GPUs, by Ray's names."""
    card = {ACCELERATOR + settings.accelerator: 0.001} if settings.accelerator else {}
    return card | settings.custom_resources


def _processors(cpus: float, gpus: float) -> str:
    return f"{count_of(cpus, 'CPU')} and {count_of(gpus, 'GPU') if gpus else 'no GPU'}"


def _offering(custom: Mapping[str, float], nodes: list[Node]) -> list[Node]:
    """The nodes that have every one of these resources. Raises if there is none."""
    for name in custom:
        offered = {key for node in nodes for key in node.resources}
        if not (nodes := [node for node in nodes if node.resources.get(name)]):
            is_card = name.startswith(ACCELERATOR)
            wanted = name.removeprefix(ACCELERATOR)
            known = [
                key.removeprefix(ACCELERATOR)
                for key in offered - {"CPU", "GPU", "memory", "object_store_memory"}
                if key.startswith(ACCELERATOR) == is_card and not key.startswith("node:")
            ]
            hint = did_you_mean(wanted, known) if known else 'See "ray status", or leave it out.'
            key = "accelerator" if is_card else "custom_resources"
            raise InputError(f'{key}: no node that could train has "{wanted}". {hint}')
    return nodes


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


def _most_on_a_card(
    settings: ResourceSettings, cpus: float, nodes: list[Node], work: Workload
) -> int:
    """As many as each node's cores and memory allow, but no more than it takes to run them all.

    Ray fills one card before the next, so with more, some cards would stand idle.
    """
    nodes = [node for node in nodes if node.gpus and node.cpus >= cpus]
    trials = min(work.trials, settings.concurrency or work.trials)
    limits: list[float] = [_MOST_ON_A_CARD, math.ceil(trials / sum(node.gpus for node in nodes))]
    for node in nodes:
        workers = min(node.cpus / cpus, node.memory_bytes / max(1, work.memory_bytes))
        limits.append(workers / node.gpus)
    return max(1, int(min(limits)))


def _floor(number: float, parts: int = 1) -> float:
    return math.floor(number * parts + 1e-9) / parts
