"""A chart as data, which `svg` draws for the page and `figures` for the paper."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from matplotlib.ticker import MaxNLocator

from idiomsearch.experiment.caveats import Caveat
from idiomsearch.report.blocks import Listing, Note, Picker, Sentences, Tile
from idiomsearch.tables.table import Number, Table

BLUE, ORANGE, GREEN, GREY, INK = "#2563b0", "#d9730d", "#1b8a6b", "#a9b2bf", "#1d2733"
PALETTE = (BLUE, ORANGE, GREEN, "#b5519c", "#4fb0dd", "#8a6d1d", "#6a55c2", "#c8402f")
STATUS_COLOURS = {
    "complete": BLUE,
    "pruned": GREY,
    "collapsed": ORANGE,
    "failed": "#c8402f",
    "running": GREEN,
    "interrupted": "#8a6d1d",
}


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    log: bool = False
    grid: bool = True
    names: Sequence[str] = ()
    """For an axis of categories, their whole names, which `ticks` may shorten."""

    def place(self, value: float) -> float:
        """Where a value lies on the axis: 0 at `low` and 1 at `high`."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Marks:
    """`tips` and `routes` go with each point, or with a whole line.

    Bars are horizontal. Pointers are texts with an arrow, and only `svg` draws them.
    """

    kind: Literal["line", "dashes", "dots", "bars", "text", "pointers"]
    points: Sequence[tuple[float, float]]
    colour: str = BLUE
    legend: str = ""
    tips: Sequence[str] = ()
    routes: Sequence[Mapping[str, str]] = ()
    size: float = 1
    opacity: float = 1


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Marks]
    note: str = ""
    caveats: Sequence[Caveat] = ()
    wide: bool = False
    height: int = 290
    empty: str = "Nothing to draw yet."
    experiment: str = ""
    """The experiment that its exported caption names."""

    @property
    def is_empty(self) -> bool:
        return not any(marks.points for marks in self.marks if marks.kind != "dashes")

    @property
    def legend(self) -> dict[str, str]:
        return {marks.legend: marks.colour for marks in self.marks if marks.legend and marks.points}


Block = Table | Plot | Tile | Note | Listing | Picker | Sentences


def linear_axis(label: str, values: Iterable[float]) -> Axis:
    """An axis that holds the values, and starts and ends on round numbers."""
    known = list(values) or [0, 1]
    low, high = min(known), max(known)
    if high - low < 1e-12:
        margin = abs(low) * 0.05 or 1
        low, high = max(low - margin, min(low, 0)), high + margin
    ticks = [float(t) for t in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)]
    step = ticks[1] - ticks[0]
    style = f".{-math.floor(math.log10(step) + 1e-9)}f" if 9e-4 < step < 0.9 else "g"
    return Axis(label, ticks[0], ticks[-1], [(t, format(round(t, 14) + 0, style)) for t in ticks])


def y_axis(label: str, marks: Iterable[Marks]) -> Axis:
    return linear_axis(label, (y for group in marks for _, y in group.points))


def log_axis(label: str, values: Iterable[float]) -> Axis:
    known = list(values) or [1e-5, 1e-3]
    low, high = min(known) / 1.25, max(known) * 1.25
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    steps = (1,) if high / low > 300 else (1, 2, 5)
    ticks = [t for power in powers for step in steps if low <= (t := step * 10.0**power) <= high]
    ticks = ticks[:: len(ticks) // 9 + 1] if len(ticks) > 1 else sorted({min(known), max(known)})
    return Axis(label, low, high, [(tick, f"{tick:.3g}") for tick in ticks], log=True)


def category_axis(names: Sequence[str]) -> Axis:
    """The first name is at 0, on top."""
    ticks = [(float(place), clipped(name, 34)) for place, name in enumerate(names)]
    return Axis("", max(len(names), 1) - 0.4, -0.6, ticks, grid=False, names=names)


def interval_plot(
    name: str,
    title: str,
    label: str,
    series: Mapping[str, Sequence[Number | None]],
    rows: Sequence[str],
    note: str,
    caveats: Sequence[Caveat],
) -> Plot:
    """For each row, a dot for each series, with a whisker for its interval or spread."""
    marks = []
    series = {legend: values for legend, values in series.items() if any(values)}
    for turn, (legend, values) in enumerate(series.items()):
        colour, shift = PALETTE[turn % len(PALETTE)], (turn - (len(series) - 1) / 2) * 0.7
        shown = [(row + shift / len(series), n) for row, n in enumerate(values) if n is not None]
        for y, n in shown:
            if n.low is not None and n.high is not None:
                marks.append(Marks("line", [(n.low, y), (n.high, y)], colour))
            elif n.spread is not None:
                ends = [(n.value - n.spread, y), (n.value + n.spread, y)]
                marks.append(Marks("line", ends, colour))
        tips = [f"{legend}: {n.main} {n.detail}" for _, n in shown]
        marks.append(Marks("dots", [(n.value, y) for y, n in shown], colour, legend, tips))
    x = linear_axis(label, (x for group in marks for x, _ in group.points))
    height = 64 + len(rows) * max(28, 12 * len(series) + 8)
    return Plot(name, title, x, category_axis(rows), marks, note, caveats, height=height)


def staircase(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A line at the height of the highest point so far, from left to right."""
    line: list[tuple[float, float]] = []
    for x, y in sorted(points, key=lambda point: (point[0], -point[1])):
        if not line or y > line[-1][1]:
            line += [*([(x, line[-1][1])] if line else []), (x, y)]
    return line


def clipped(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length // 3]}…{text[length // 3 + 1 - length :]}"
