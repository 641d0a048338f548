"""How far a search has come."""

from collections.abc import Sequence
from typing import Literal

from idiomsearch.experiment.lease import is_live
from idiomsearch.experiment.records import Trial
from idiomsearch.storage import Location

State = Literal["running", "interrupted", "failed", "finished"]


def proposals_made(trials: Sequence[Trial]) -> int:
    return len({trial.proposal for trial in trials if trial.purpose == "search"})


def search_state(root: Location, trials: Sequence[Trial], proposals: int) -> State:
    """`failed` if every trial failed; `interrupted` if the same command has more to do."""
    statuses = {trial.status for trial in trials}
    if is_live(root):
        return "running"
    if statuses == {"failed"}:
        return "failed"
    unfinished = not trials or "running" in statuses or proposals_made(trials) < proposals
    return "interrupted" if unfinished else "finished"
