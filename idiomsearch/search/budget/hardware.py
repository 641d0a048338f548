"""What a search will train on, and how fast that is."""

import json
import subprocess
import sys
import timeit
from contextlib import suppress
from dataclasses import dataclass, field, replace

from idiomsearch.config.duration import parse_duration
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import InputError, count_of
from idiomsearch.search.machine import usable_memory
from idiomsearch.search.options import RunOptions
from idiomsearch.search.runtime.request import Node

CARD_FLOPS, CARD_BYTES = 30e12, 15 * 10**9
"""Assumed of a card that isn't in this machine. Small batches leave most of one idle."""
_LEAST_SECONDS_FOR_RAY = 300  # on a slow, busy machine it takes a minute to start it and a worker


@dataclass(frozen=True)
class Hardware:
    cores: float
    """Of each node. They are taken to be as fast as this machine's."""
    memory_bytes: float
    nodes: int = 1
    cards: int = 0
    card_flops: float = CARD_FLOPS
    card_bytes: float = CARD_BYTES
    has_ray: bool = True
    slowness: float = 1
    """How long Python takes here, against the machine on which the overheads were timed."""
    _measured: dict[tuple[int, str], float] = field(default_factory=dict, compare=False)

    def flops(self, hidden: int, precision: str) -> float:
        """Of one card, or else of one node."""
        import torch

        from idiomsearch.models.speed import layer_flops

        if self.cards:
            return self.card_flops
        # Half precision on a CPU that lacks it would take minutes to time.
        if (key := (hidden, "mixed" if precision == "mixed" else "fp32")) not in self._measured:
            self._measured[key] = layer_flops(*key) / torch.get_num_threads()
        return self._measured[key] * self.cores

    def __str__(self) -> str:
        parts = count_of(self.cards, "GPU") if self.cards else count_of(self.cores, "core")
        if self.nodes == 1:
            return parts
        return f"{parts} in {self.nodes} nodes" if self.cards else f"{self.nodes} nodes of {parts}"


def these_cpus(*, has_ray: bool = True) -> Hardware:
    import torch

    slowness = min(timeit.repeat("sum(range(10**6))", number=1, repeat=3)) / 0.035
    return Hardware(torch.get_num_threads(), usable_memory(), has_ray=has_ray, slowness=slowness)


def find_hardware(resources: ResourceSettings, options: RunOptions) -> Hardware:
    """The cluster, or else this machine, as far as `resources` lets trials use it."""
    import torch

    found = these_cpus(has_ray=(has_ray := options.executor != "inline"))
    if nodes := _cluster_nodes(options.address) if has_ray else []:
        with_cards = [node for node in nodes if node.gpus and resources.gpus != 0]
        nodes = with_cards or [node for node in nodes if node.cpus] or nodes
        found = replace(
            found,
            cores=max(1, min(node.cpus for node in nodes)),
            memory_bytes=min(node.memory_bytes or found.memory_bytes for node in nodes),
            nodes=len(nodes),
            cards=int(sum(node.gpus for node in with_cards)),
        )
    if resources.gpus != 0 and (found.cards or not nodes) and (card := _measure_card()):
        cards = found.cards or (torch.cuda.device_count() if has_ray else 1)
        found = replace(found, cards=cards, card_flops=card[0], card_bytes=card[1])
    if (trials := resources.concurrency if has_ray else 1) is None:
        return found
    workers = trials * resources.workers
    cores = min(found.cores, workers * (resources.cpus or found.cores))
    nodes_used, cards_used = min(found.nodes, workers), min(found.cards, workers)
    return replace(found, cores=cores, nodes=nodes_used, cards=cards_used)


def suited_to_budget(space: SearchSpace, options: RunOptions) -> RunOptions:
    """A short budget goes without Ray, unless something calls for it."""
    budget, is_parallel = space.search.budget, (space.resources.concurrency or 1) > 1
    is_short = budget and parse_duration(budget) < _LEAST_SECONDS_FOR_RAY
    if is_short and not (options.executor or options.alongside or is_parallel):
        import torch

        with suppress(InputError):  # an option or a resource needs Ray
            (inline := replace(options, executor="inline")).check_executor(space.resources)
            if torch.cuda.device_count() < 2 and not _cluster_nodes(options.address):
                return inline
    return options


def _cluster_nodes(address: str | None) -> list[Node]:
    try:
        from idiomsearch.search.ray.capacity import possible_nodes
        from idiomsearch.search.ray.session import cluster_address, ray_session
    except ImportError:  # the search says so when it needs Ray
        return []
    if cluster_address(address) is None:
        return []
    with ray_session(address):
        return possible_nodes(may_scale=True)


def _measure_card() -> list[float]:
    """Its speed and free memory. Another process asks, as this one would keep hold of the card."""
    import torch

    with suppress(subprocess.SubprocessError):  # the search says why the card can't be used
        if torch.cuda.is_available():
            command = [sys.executable, "-m", "idiomsearch.models.speed"]
            printed = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
            return list(json.loads(printed.splitlines()[-1]))
    return []
