"""How many trials share a card, if the user has left `gpus` unset."""

from collections.abc import Iterable

from idiomsearch.experiment.records import Outcome
from idiomsearch.search.runtime.request import Request
from idiomsearch.training.job import Job


class Sharing:
    """A trial has a whole card until one has ended. Then the largest so far sets every share.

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
        """Take in how an attempt has ended."""
        if self.was_cramped(job, outcome):
            fitting = round(1 / job.gpu_share) // 2
        elif outcome.card_share:
            fitting = int(1 / outcome.card_share)
        else:
            return
        self.on_a_card = self._most = max(1, min(self._most, fitting))
