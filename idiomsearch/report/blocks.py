"""What a view is made of. Every string here is plain text, which each renderer escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from idiomsearch.experiment.ensembles import Score
from idiomsearch.experiment.standings import Standing, short_size
from idiomsearch.metrics import Difference

Basis = Literal["selected", "estimated", "held_out", "outside", "training", "folds"]

BASES: dict[Basis, tuple[str, str]] = {
    "selected": (
        "Dev: took part in selection",
        "Dev scores took part in selection (of checkpoints, configurations and members), "
        "so they are optimistic.",
    ),
    "estimated": (
        "Estimate: partly selected",
        "An estimate chooses members and weights without the expressions that it scores, "
        "but dev still chose the trials, their checkpoints and the combiner.",
    ),
    "held_out": (
        "Held out: no part in selection",
        "Scores on held-out splits took no part in any selection that idiomsearch made.",
    ),
    "training": (
        "Training rows: took part in selection",
        "Validation scores are on expressions of the training data. They made every choice, so "
        "they are optimistic.",
    ),
    "folds": (
        "Folds of train and dev: took part in selection",
        "Dev here means cross-validation on train and dev together, so its scores can't be "
        "compared with scores on dev alone. They took part in selection, so they are optimistic.",
    ),
    "outside": (
        "From a file",
        "A file doesn't say whether its system was tuned on these rows. If it was, it is favoured.",
    ),
}
"""How far a score can be trusted: a badge for the page, and a sentence for a caption."""


@dataclass(frozen=True, slots=True)
class Number:
    value: float
    style: str = ".3f"
    spread: float | None = None
    low: float | None = None
    high: float | None = None
    shade: float | None = None
    """From 0 to 1, how strongly to colour its cell."""
    of: tuple[int, int] | None = None
    """The counts behind a rate."""
    text: str = ""
    """How to write it, where no `style` can."""

    @property
    def main(self) -> str:
        return self.text or format(self.value, self.style)

    @property
    def detail(self) -> str:
        if self.spread is not None:
            return f"± {self.spread:{self.style}}"
        if self.low is not None:
            return f"[{self.low:{self.style}}, {self.high:{self.style}}]"
        return f"({self.of[0]:,} of {self.of[1]:,})" if self.of else ""


@dataclass(frozen=True, slots=True)
class Link:
    """A link to another view, of the same experiment unless `route` names one."""

    text: str
    route: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Drill:
    """A button that sets these filters in the sentence browser."""

    text: str | int
    filters: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Tag:
    """A status, in its colour."""

    text: str
    label: str = ""
    route: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Seconds:
    value: float


Cell = str | int | Number | Seconds | Link | Drill | Tag | tuple[Tag, ...] | None


@dataclass(frozen=True)
class Table:
    name: str
    """Unique in its view; also the name of its files."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    basis: Sequence[Basis] = ()
    wide: bool = True
    empty: str = "Nothing yet."
    keys: int = 1
    """How many columns, from the left, name a row. A table printed in parts repeats them."""
    experiment: str = ""
    """The experiment that its exported caption and LaTeX label name."""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it is aligned to the right."""
        return [
            any(_is_numeric(row[column]) for row in self.rows[:50])
            for column in range(len(self.columns))
        ]


@dataclass(frozen=True)
class Tile:
    """One figure in large type. Tiles that follow each other share a row, as pickers do."""

    label: str
    value: str
    detail: str = ""
    basis: Basis | None = None
    progress: float | None = None


@dataclass(frozen=True)
class Note:
    text: str
    tone: Literal["plain", "warning", "problem"] = "plain"
    progress: float | None = None
    """From 0 to 1, for a bar under the text."""


@dataclass(frozen=True)
class Listing:
    name: str
    title: str
    text: str


@dataclass(frozen=True)
class Picker:
    key: str
    label: str
    options: Mapping[str, str]
    chosen: str


@dataclass(frozen=True)
class Sentences:
    """The sentence browser. It is drawn in the page, from the data that `setup` names."""

    setup: Mapping[str, Any] = field(default_factory=dict)


def number(value: float | None, style: str = ".3f", spread: float | None = None) -> Number | None:
    return None if value is None else Number(value, style, spread)


def size(weights: int | None) -> Number | None:
    return None if weights is None else Number(weights, text=short_size(weights))


def rate(count: int, total: int, *, shaded: bool = False) -> Number | None:
    if not total:
        return None
    return Number(
        count / total, ".1%", of=(count, total), shade=1 - count / total if shaded else None
    )


def interval(score: Score | Difference | None) -> Number | None:
    if isinstance(score, Difference):
        return Number(score.difference, "+.3f", low=score.low, high=score.high)
    return None if score is None else Number(score.f1, low=score.low, high=score.high)


def trial_link(trial_id: str) -> Link:
    return Link(trial_id, {"view": "trial", "trial": trial_id})


def configuration_link(standing: Standing) -> Link:
    """A link to the configuration's best trial, whose page lists the others."""
    best = max(standing.trials, key=lambda t: (t.status == "complete", t.outcome.score))
    return Link(standing.config_id, trial_link(best.trial_id).route)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return "–"
        case int():
            return f"{cell:,}"
        case Number():
            return f"{cell.main} {cell.detail}".rstrip()
        case Seconds():
            return duration(cell.value)
        case Tag():
            return f"{cell.label} {cell.text}".lstrip()
        case Link() | Drill():
            return cell_text(cell.text)
        case tuple():
            return ", ".join(map(cell_text, cell))
    return cell


def _is_numeric(cell: Cell) -> bool:
    return isinstance(cell.text if isinstance(cell, Drill) else cell, int | Number | Seconds)
