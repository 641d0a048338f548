"""A table and its cells. Every string here is plain text, which each renderer escapes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from idiomsearch.experiment.caveats import Caveat
from idiomsearch.experiment.scores import Difference, Score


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
    mark: str = ""
    """A sign after it, which the table's note explains."""

    def _written(self, value: float | None) -> str:
        return format(value, self.style.replace(".", "z."))  # never -0.000

    @property
    def main(self) -> str:
        return (self.text or self._written(self.value)) + self.mark

    @property
    def detail(self) -> str:
        if self.spread is not None:
            return f"± {self._written(self.spread)}"
        if self.low is not None:
            return f"[{self._written(self.low)}, {self._written(self.high)}]"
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


class Column(NamedTuple):
    name: str
    cells: Sequence[Cell]
    optional: bool = False
    """Whether to leave it out if no row fills it."""
    minor: bool = False
    """Whether a brief view leaves it out."""


@dataclass(frozen=True)
class Table:
    name: str
    """Unique in its view; also the name of its files."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    caveats: Sequence[Caveat] = ()
    wide: bool = True
    empty: str = "Nothing yet."
    keys: int = 1
    """How many columns, from the left, name a row. A table printed in parts repeats them."""
    experiment: str = ""
    """The experiment that its exported caption and LaTeX label name."""
    minor: Collection[int] = ()

    @classmethod
    def of(cls, name: str, title: str, columns: Sequence[Column], *rest: Any, **more: Any) -> Self:
        kept = [column for column in columns if not column.optional or any(column.cells)]
        rows = list(zip(*(column.cells for column in kept), strict=True))
        more["minor"] = [place for place, column in enumerate(kept) if column.minor]
        return cls(name, title, [c.name for c in kept], rows, *rest, **more)

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it is aligned to the right."""
        columns = zip(self.columns, *self.rows[:50], strict=True)
        return [any(map(_is_numeric, cells)) for cells in columns]


def number(value: float | None, style: str = ".3f", spread: float | None = None) -> Number | None:
    return None if value is None else Number(value, style, spread)


def size(weights: int | None) -> Number | None:
    """Such as 278M."""
    rounded, units = float(f"{weights or 0:.3g}"), ((1e9, "B"), (1e6, "M"), (1e3, "k"))
    texts = (f"{rounded / unit:g}{name}" for unit, name in units if rounded >= unit)
    return None if weights is None else Number(weights, text=next(texts, str(weights)))


def rate(count: int, total: int, *, shaded: bool = False) -> Number | None:
    if not total:
        return None
    share = count / total
    return Number(share, ".1%", of=(count, total), shade=1 - share if shaded else None)


def interval(score: Score | Difference | None) -> Number | None:
    if isinstance(score, Difference):
        low, high = score.interval or (None, None)
        return Number(score.difference, "+.3f", low=low, high=high)
    return None if score is None else Number(score.f1, low=score.low, high=score.high)


def over_seeds(score: Score | None) -> Number | None:
    """With the spread of its runs, or its interval if it has only one."""
    if score is None:
        return None
    return Number(score.f1, spread=score.spread, low=score.low, high=score.high)


def trial_link(trial_id: str) -> Link:
    return Link(trial_id, {"view": "trial", "trial": trial_id})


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
