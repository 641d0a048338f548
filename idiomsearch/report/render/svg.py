"""A plot as inline SVG."""

from collections.abc import Callable, Iterator, Mapping

from markupsafe import Markup, escape

from idiomsearch.report.plots import Marks, Plot

Href = Callable[[Mapping[str, str]], str]
Place = Callable[[float, float], tuple[float, float]]


def render_svg(plot: Plot, href: Href) -> Markup:
    width, height = (1240 if plot.wide else 600), plot.height
    longest = max((len(text) for _, text in plot.y.ticks), default=0)
    left = 14 + 6.8 * longest + (22 if plot.y.label else 0)
    right, top, bottom = width - 22, 12, height - (44 if plot.x.label else 28)

    def place(x: float, y: float) -> tuple[float, float]:
        across, up = plot.x.place(x), plot.y.place(y)
        return round(left + across * (right - left), 1), round(bottom - up * (bottom - top), 1)

    parts = [f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escape(plot.title)}">']
    for value, text in plot.x.ticks:
        x = place(value, plot.y.low)[0]
        if plot.x.grid:
            parts.append(f'<path class="grid" d="M{x} {top}V{bottom}"/>')
        parts.append(_text(x, bottom + 18, text, "middle"))
    for value, text in plot.y.ticks:
        y = place(plot.x.low, value)[1]
        if plot.y.grid:
            parts.append(f'<path class="grid" d="M{left} {y}H{right}"/>')
        parts.append(_text(left - 8, y + 4, text, "end"))
    parts.append(_text((left + right) / 2, height - 6, plot.x.label, "middle"))
    label = _text(-(top + bottom) / 2, 13, plot.y.label, "middle")
    parts.append(f'<g transform="rotate(-90)">{label}</g>')
    for marks in plot.marks:
        parts.append(f'<g color="{marks.colour}" opacity="{marks.opacity:g}">')
        for number, shape in enumerate(_shapes(marks, place, left)):
            if marks.tips and marks.kind != "text":
                shape = f'<g class="tip"><title>{escape(marks.tips[number])}</title>{shape}</g>'
            if marks.routes:
                shape = f'<a href="{escape(href(marks.routes[number]))}" tabindex="-1">{shape}</a>'
            parts.append(shape)
        parts.append("</g>")
    return Markup("".join([*parts, "</svg>"]))


def _shapes(marks: Marks, place: Place, left: float) -> Iterator[str]:
    points = [place(x, y) for x, y in marks.points]
    if marks.kind in ("line", "dashes") and points:
        # A lone point is repeated, so that its round cap shows.
        path = " ".join(f"{x},{y}" for x, y in (points if len(points) > 1 else points * 2))
        thickness = marks.size * (1.8 if len(points) > 1 else 5)
        yield f'<polyline class="{marks.kind}" stroke-width="{thickness:g}" points="{path}"/>'
    for number, (x, y) in enumerate(points):
        if marks.kind == "dots":
            yield f'<circle cx="{x}" cy="{y}" r="{4 * marks.size:g}"/>'
        elif marks.kind == "bars":
            yield f'<rect x="{left}" y="{y - 8}" width="{max(x - left, 0):.1f}" height="16"/>'
        elif marks.kind == "text":
            yield _text(x + 6, y + 4, marks.tips[number], "start", "halo")


def _text(x: float, y: float, text: str, anchor: str, style: str = "tick") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text class="{style}" {place}>{escape(text)}</text>' if text else ""
