"""The views. Each turns an experiment's results and a route into blocks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from idiomsearch.config.data import SAMPLE_WARNING
from idiomsearch.report.blocks import Listing, Note, Pickers, Sentences, Table, Tiles
from idiomsearch.report.plots import Plot
from idiomsearch.report.results import Results
from idiomsearch.report.views import (
    ensemble,
    leaderboard,
    mistakes,
    paper,
    progress,
    reproducibility,
    stability,
    trial,
)

Block = Table | Plot | Tiles | Note | Listing | Pickers | Sentences

EXPERIMENTS = "experiments"
"""The one view of all experiments at once."""

SAMPLE_NOTE = Note(SAMPLE_WARNING, "warning")


@dataclass(frozen=True)
class View:
    tab: str
    """Empty for a view that only links lead to."""
    build: Callable[[Results, Mapping[str, str]], Iterable[Block]]
    follows: Literal["clock", "curves", "endings"] = "endings"
    """What makes it stale."""
    routes: Callable[[Results], list[dict[str, str]]] = lambda _: [{}]
    """The forms of it that a report holds, the default first."""


VIEWS = {
    "progress": View("How is it going?", progress.build, "clock"),
    "leaderboard": View("What wins?", leaderboard.build, "curves"),
    "stability": View("What is unstable?", stability.build),
    "ensemble": View("Which ensemble?", ensemble.build, routes=ensemble.routes),
    "mistakes": View("Where is it wrong?", mistakes.build, routes=mistakes.routes),
    "tables": View("Paper tables", paper.build),
    "reproducibility": View("Reproducibility", reproducibility.build, "curves"),
    "trial": View("", trial.build, "curves", trial.routes),
}
