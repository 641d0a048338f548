"""A plot as PDF and PNG."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from idiomsearch.report.plots import Marks, Plot

_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,  # a dollar sign in a name stays a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}


def render_figure(plot: Plot) -> dict[str, bytes]:
    """The file's content, by suffix. There is no title, as a paper has captions."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        figure = Figure(figsize=(8.5 if plot.wide else 4.6, plot.height / 110 + 0.3))
        axes = figure.subplots()
        for marks in plot.marks:
            _draw(axes, marks, plot.x.low)
        axes.set(xscale="log" if plot.x.log else "linear", yscale="log" if plot.y.log else "linear")
        for side, axis in ((axes.xaxis, plot.x), (axes.yaxis, plot.y)):
            side.set_ticks([value for value, _ in axis.ticks], [text for _, text in axis.ticks])
            side.set_ticks([], minor=True)
            side.set_label_text(axis.label)
            if axis.grid:
                side.grid(True, color="#e6e9ee", linewidth=0.6)
        axes.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high))
        axes.spines["left"].set_visible(bool(plot.y.ticks))
        if plot.legend:
            keys = [axes.plot([], [], "s", color=colour)[0] for colour in plot.legend.values()]
            place: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "handletextpad": 0}
            axes.legend(keys, list(plot.legend), ncols=4, frameon=False, **place)
        files = {}
        for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            sink = io.BytesIO()
            figure.savefig(sink, format=suffix, dpi=200, bbox_inches="tight", metadata=metadata)
            files[suffix] = sink.getvalue()
    return files


def _draw(axes: Any, marks: Marks, left: float) -> None:
    xs, ys = [x for x, _ in marks.points], [y for _, y in marks.points]
    style = {"color": marks.colour, "alpha": marks.opacity, "clip_on": False}
    if not xs:
        return
    if marks.kind == "dots" or (marks.kind == "line" and len(xs) == 1):
        axes.plot(xs, ys, "o", markersize=4.5 * marks.size, markeredgewidth=0, **style)
    elif marks.kind == "bars":
        axes.barh(ys, [x - left for x in xs], left=left, height=0.6, **style)
    elif marks.kind == "text":
        halo = [withStroke(linewidth=2, foreground="white")]
        for x, y, text in zip(xs, ys, marks.tips, strict=True):
            axes.text(x, y, f" {text}", va="center", fontsize=7, path_effects=halo, **style)
    else:
        axes.plot(xs, ys, "--" if marks.kind == "dashes" else "-", lw=1.2 * marks.size, **style)
