"""A plot as PDF and PNG, exactly as wide as a column or a page of an ACL paper."""

import io
import itertools
import textwrap
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from idiomsearch.report.plots import Marks, Plot
from idiomsearch.tables.fonts import font_for

_FONT = "DejaVu Sans"
_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,  # a dollar sign in a name stays a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.bbox": "standard",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
}
_COLUMN, _PAGE, _TALLEST = 7.7 / 2.54, 16 / 2.54, 20 / 2.54  # in inches, as are the next two
_LINE, _LETTER = 9 / 72, 4.3 / 72
"""The height of a line of 7-point text, and the width of an average letter."""


def render_figure(plot: Plot) -> dict[str, bytes]:
    """The file's content, by suffix. There is no title, as a paper has captions."""
    with matplotlib.rc_context(_style(plot)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")  # the report names it
        figure, files = draw_figure(plot), {}
        for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            sink = io.BytesIO()
            figure.savefig(sink, format=suffix, dpi=300, metadata=metadata)
            files[suffix] = sink.getvalue()
    return files


def foreign_text(plot: Plot) -> str:
    """The characters of its labels that Matplotlib's own font lacks."""
    texts = [*plot.legend, *(tip for m in plot.marks if m.kind == "text" for tip in m.tips)]
    for axis in (plot.x, plot.y):
        texts += [axis.label, *axis.names, *(text for _, text in axis.ticks)]
    own = font_manager.get_font(font_manager.findfont(_FONT))
    return "".join(c for c in sorted(set("".join(texts))) if not own.get_char_index(ord(c)))


def _style(plot: Plot) -> Any:
    fonts = dict.fromkeys(filter(None, map(font_for, foreign_text(plot))))
    for font in fonts:
        if font.family not in font_manager.get_font_names():
            font_manager.fontManager.addfont(font.file)
    return _STYLE | {"font.family": [_FONT, *(font.family for font in fonts)]}


def draw_figure(plot: Plot) -> Figure:
    with matplotlib.rc_context(_style(plot)):
        wide = plot.wide or _height(plot, _COLUMN) > _TALLEST
        width = _PAGE if wide else _COLUMN
        figure = Figure(figsize=(width, min(_height(plot, width), _TALLEST)), layout="constrained")
        axes = figure.subplots()
        # Without a grid, the x axis names columns, whose text must keep to its own column.
        letters = 99 if plot.x.grid else int(width / (plot.x.high - plot.x.low + 0.5) / _LETTER)
        for marks in plot.marks:
            _draw(axes, marks, plot.x.low, letters)
        axes.set(xscale="log" if plot.x.log else "linear", yscale="log" if plot.y.log else "linear")
        across = [textwrap.fill(text, letters + 1) for _, text in plot.x.ticks]
        sides = (axes.xaxis, plot.x, across), (axes.yaxis, plot.y, _row_names(plot, width))
        for side, axis, texts in sides:
            side.set_ticks([value for value, _ in axis.ticks], texts)
            side.set_ticks([], minor=True)
            side.set_label_text(axis.label, wrap=side is axes.xaxis)
            if axis.grid:
                side.grid(True, color="#e6e9ee", linewidth=0.6)
        axes.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high))
        axes.spines["left"].set_visible(bool(plot.y.ticks))
        if plot.legend:
            _add_legend(figure, plot.legend)
        figure.draw_without_rendering()
        if plot.x.grid and _thin_ticks(axes.xaxis):
            figure.draw_without_rendering()
        figure.set_layout_engine("none")
    return figure


def _row_names(plot: Plot, width: float) -> list[str]:
    """They wrap, to leave most of the width to the data."""
    names = plot.y.names or [text for _, text in plot.y.ticks]
    return [textwrap.fill(name, int(0.42 * width / _LETTER)) for name in names]


def _height(plot: Plot, width: float) -> float:
    if not plot.y.names:
        return plot.height / (110 if plot.wide else 130)
    lines = max(name.count("\n") + 1 for name in _row_names(plot, width))
    return 0.7 + len(plot.y.names) * (max(lines, 0.6 * len(plot.legend)) + 0.5) * _LINE


def _add_legend(figure: Figure, colours: Mapping[str, str]) -> None:
    """Above the plot, in as many columns as the figure's width holds."""
    keys = [Line2D([], [], marker="s", markersize=5, ls="", color=c) for c in colours.values()]
    names = [textwrap.fill(name, int(0.7 * figure.get_figwidth() / _LETTER)) for name in colours]
    style: Any = {"frameon": False, "handletextpad": 0.2, "handlelength": 1, "columnspacing": 1}
    for columns in range(len(names), 0, -1):
        legend = figure.legend(keys, names, loc="outside upper right", ncols=columns, **style)
        if columns == 1 or legend.get_window_extent().width < 0.95 * figure.bbox.width:
            return
        legend.remove()


def _thin_ticks(side: Any) -> bool:
    """Keep only every second or third number of an axis, if they would touch. True if it did."""
    labels, values = side.get_ticklabels(), side.get_ticklocs()
    boxes = [label.get_window_extent().padded(2) for label in labels]
    for step in range(1, len(boxes)):
        if not any(a.overlaps(b) for a, b in itertools.pairwise(boxes[::step])):
            side.set_ticks(values[::step], [label.get_text() for label in labels[::step]])
            return step > 1
    return False


def _draw(axes: Any, marks: Marks, left: float, letters: int) -> None:
    xs, ys = [x for x, _ in marks.points], [y for _, y in marks.points]
    style = {"color": marks.colour, "alpha": marks.opacity, "clip_on": False}
    if not xs:
        return
    if marks.kind == "dots" or (marks.kind == "line" and len(xs) == 1):
        axes.plot(xs, ys, "o", markersize=3.5 * marks.size, markeredgewidth=0, **style)
    elif marks.kind == "bars":
        axes.barh(ys, [x - left for x in xs], left=left, height=0.6, **style)
    elif marks.kind == "text":
        halo = [withStroke(linewidth=2, foreground="white")]
        for x, y, text in zip(xs, ys, marks.tips, strict=True):
            lines = textwrap.indent(textwrap.fill(text, letters), " ")
            axes.text(x, y, lines, va="center", fontsize=7, path_effects=halo, **style)
    else:
        axes.plot(xs, ys, "--" if marks.kind == "dashes" else "-", lw=marks.size, **style)
