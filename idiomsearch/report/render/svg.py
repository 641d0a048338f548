"""A plot as inline SVG. Places are in percent, so it fits any width and its text keeps its size."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from markupsafe import Markup, escape

from idiomsearch.report.plots import GREY, INK, Axis, Marks, Plot

Href = Callable[[Mapping[str, str]], str]

_THEMED = {INK: "ink", GREY: "grey"}
"""The colours that the style sheet replaces, as they must contrast with the background."""
_TICKS_ON_A_PHONE = 6
_LETTERS_ON_A_PHONE = 48
_ROW, _LINE = 68, 13
"""In pixels, the height of a turned plot's row, and of each further line of names under it."""


def render_svg(plot: Plot, href: Href) -> Markup:
    """Named columns don't fit a phone side by side, so there they are drawn as rows."""
    if plot.x.grid or plot.y.ticks:
        return _svg(plot, href, "" if plot.y.grid else "rows")
    return _svg(plot, href, "columns") + _svg(_turned(plot), href, "rows turned")


def _turned(plot: Plot) -> Plot:
    """Its y is in pixels. Names that don't fit side by side under a row get a line each."""
    crowded = {m.points[0][0]: len(m.tips) - 1 for m in plot.marks if _is_crowded(m)}
    heights = [_ROW + _LINE * crowded.get(column, 0) for column, _ in plot.x.ticks]
    *tops, bottom = itertools.accumulate(heights, initial=20)
    marks = []
    for group in plot.marks:
        step = _LINE * _is_crowded(group)
        points = [(y, tops[int(x)] + n * step) for n, (x, y) in enumerate(group.points)]
        marks.append(replace(group, kind="pointers" if step else group.kind, points=points))
    names = [(top, name) for top, (_, name) in zip(tops, plot.x.ticks, strict=True)]
    rows = Axis("", bottom - 40, 0, names, grid=False)
    return replace(plot, x=plot.y, y=rows, marks=marks, height=bottom)


def _is_crowded(marks: Marks) -> bool:
    """Whether these texts would touch each other or the edge of a phone, if each were centred."""
    if marks.kind != "text":
        return False
    middles = (_LETTERS_ON_A_PHONE * y for _, y in marks.points)
    halves = (len(text) / 2 for text in marks.tips)
    ends = [end for m, half in zip(middles, halves, strict=True) for end in (m - half, m + half)]
    return any(a > b for a, b in itertools.pairwise([-3, *ends, _LETTERS_ON_A_PHONE + 3]))


def _svg(plot: Plot, href: Href, style: str) -> Markup:
    """Ticks and labels stand outside its box, in a margin that the page gives it."""
    left = 12 + 6.8 * max((len(text) for _, text in plot.y.ticks), default=0)
    height = plot.height - (56 if plot.x.label else 40)
    parts = [
        f'<svg class="{style}" data-left="{left:.0f}" data-height="{height}" role="img" '
        f'aria-label="{escape(plot.title)}">'
    ]
    labels = [_text(50, 100, plot.x.label, "x-label"), _text(0, 0, plot.y.label, "y-label")]
    for number, (value, text) in enumerate(plot.x.ticks):
        x, _ = _place(plot, value, plot.y.low)
        if plot.x.grid:
            parts.append(f'<line class="grid" x1="{x}%" x2="{x}%" y2="100%"/>')
        spare = number % 2 and len(plot.x.ticks) > _TICKS_ON_A_PHONE
        parts.append(_text(x, 100, text, "x spare" if spare else "x"))
    for value, text in plot.y.ticks:
        _, y = _place(plot, plot.x.low, value)
        if plot.y.grid:
            parts.append(f'<line class="grid" y1="{y}%" y2="{y}%" x2="100%"/>')
        labels.append(_text(0, y, text, "y"))
    for marks in plot.marks:
        parts.append(f'<g {paint(marks.colour)} opacity="{marks.opacity:g}">')
        for number, shape in enumerate(_shapes(plot, marks)):
            if marks.tips and marks.kind not in ("text", "pointers"):
                shape = f'<g class="tip"><title>{escape(marks.tips[number])}</title>{shape}</g>'
            if marks.routes:
                shape = f'<a href="{escape(href(marks.routes[number]))}" tabindex="-1">{shape}</a>'
            parts.append(shape)
        parts.append("</g>")
    return Markup("".join([*parts, *labels, "</svg>"]))


def paint(colour: str) -> Markup:
    """The attribute that gives an SVG element this colour."""
    themed = _THEMED.get(colour)
    return Markup(f'class="{themed}"' if themed else f'color="{escape(colour)}"')


def _place(plot: Plot, x: float, y: float) -> tuple[float, float]:
    return round(100 * plot.x.place(x), 2), round(100 - 100 * plot.y.place(y), 2)


def _shapes(plot: Plot, marks: Marks) -> Iterator[str]:
    points = [_place(plot, x, y) for x, y in marks.points]
    if marks.kind in ("line", "dashes") and points:
        # A lone point is repeated, so that its round cap shows.
        path = " ".join(f"{x},{y}" for x, y in (points if len(points) > 1 else points * 2))
        thickness = marks.size * (1.8 if len(points) > 1 else 5)
        yield (
            '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'  # a polyline takes no "%"
            f'<polyline class="{marks.kind}" stroke-width="{thickness:g}" points="{path}"/></svg>'
        )
    for number, (x, y) in enumerate(points):
        if marks.kind == "dots":
            yield f'<circle cx="{x}%" cy="{y}%" r="{4 * marks.size:g}"/>'
        elif marks.kind == "bars":
            yield f'<rect y="{y}%" width="{max(x, 0)}%" height="14"/>'
        elif marks.kind == "text":
            yield _text(x, y, marks.tips[number], "halo")
        elif marks.kind == "pointers":
            name = marks.tips[number]
            text, side = (f"↑ {name}", "start") if x <= 50 else (f"{name} ↑", "end")
            yield _text(x, y, text, f"halo {side}")


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text class="{style}" x="{x}%" y="{y}%">{escape(text)}</text>' if text else ""
