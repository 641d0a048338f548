"""A chart as data, which `svg` draws for the page and `figures` for the paper."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from idiomsearch.report.blocks import Basis, Number

BLUE, ORANGE, GREEN, GREY, INK = "#2563b0", "#d9730d", "#1b8a6b", "#a9b2bf", "#1d2733"
PALETTE = (BLUE, ORANGE, GREEN, "#b5519c", "#4fb0dd", "#8a6d1d", "#6a55c2", "#c8402f")
STATUS_COLOURS = {
    "complete": BLUE,
    "pruned": GREY,
    "collapsed": ORANGE,
    "failed": "#c8402f",
    "running": GREEN,
}


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    log: bool = False
    grid: bool = True

    def place(self, value: float) -> float:
        """0 at `low` and 1 at `high`."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Marks:
    """Bars are horizontal. `tips` and `routes` go with each point, or with a whole line."""

    kind: Literal["line", "dashes", "dots", "bars", "text"]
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
    basis: Sequence[Basis] = ()
    wide: bool = False
    height: int = 290
    empty: str = "Nothing to draw yet."

    @property
    def is_empty(self) -> bool:
        return not any(marks.points for marks in self.marks if marks.kind != "dashes")

    @property
    def legend(self) -> dict[str, str]:
        return {marks.legend: marks.colour for marks in self.marks if marks.legend and marks.points}


def linear_axis(label: str, values: Iterable[float]) -> Axis:
    """From a round number under the values to one over them."""
    known = list(values) or [0, 1]
    low, high = min(known), max(known)
    if high - low < 1e-12:
        margin = abs(low) * 0.05 or 1
        low, high = max(low - margin, min(low, 0)), high + margin
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * n for n in (1, 2, 5, 10, 20) if (high - low) / (unit * n) <= 6)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    style = f".{-math.floor(math.log10(step) + 1e-9)}f" if 1e-3 <= step < 1 else "g"
    ticks = [(n * step, format(round(n * step, 14), style)) for n in range(first, last + 1)]
    return Axis(label, first * step, last * step, ticks)


def log_axis(label: str, values: Iterable[float]) -> Axis:
    known = list(values) or [1e-5, 1e-3]
    low, high = min(known) / 1.25, max(known) * 1.25
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1,) if high / low > 300 else (1, 2, 5)
    ticks = [n * 10.0**power for power in powers for n in steps if low <= n * 10.0**power <= high]
    if len(ticks) < 2:
        ticks = sorted({min(known), max(known)})
    return Axis(label, low, high, [(tick, short(tick)) for tick in ticks], log=True)


def category_axis(names: Sequence[str]) -> Axis:
    """The first name is at 0, on top."""
    ticks = [(float(place), clipped(name, 34)) for place, name in enumerate(names)]
    return Axis("", max(len(names), 1) - 0.4, -0.6, ticks, grid=False)


def interval_plot(
    name: str,
    title: str,
    label: str,
    series: Mapping[str, Sequence[Number | None]],
    rows: Sequence[str],
    *,
    note: str = "",
    basis: Sequence[Basis] = (),
) -> Plot:
    """For each row, a dot for each series, with a whisker for its interval or spread."""
    marks = []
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
    return Plot(name, title, x, category_axis(rows), marks, note, basis, height=height)


def short(value: float) -> str:
    """Three significant digits, and 2e-5 for 0.00002."""
    if value and abs(value) < 0.01:
        mantissa, exponent = f"{value:.2e}".split("e")
        return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def clipped(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length // 3]}…{text[length // 3 + 1 - length :]}"
