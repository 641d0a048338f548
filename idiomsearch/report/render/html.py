"""Blocks and whole pages as HTML."""

import base64
import functools
import hashlib
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape

from idiomsearch.experiment.caveats import BADGES, WORDS
from idiomsearch.report.render.svg import Href, paint, render_svg
from idiomsearch.tables.table import Cell, Drill, Link, Number, Seconds, Tag, cell_text

_SCRIPTS = ("elements", "address", "place", "files", "tables", "sentences", "source", "router")
_PROSE = 40
"""A cell with more characters than this may wrap."""

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("idiomsearch.report.render", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_blocks(
    blocks: Iterable[Any], base: Mapping[str, str], files: Mapping[str, Any] | None = None
) -> str:
    """The blocks as HTML. Every link keeps the route keys in `base`.

    `files` has, by a block's ID, what its buttons give. For any other they ask the server.
    """

    def href(route: Mapping[str, str]) -> str:
        return "#" + urlencode({**base, **route})

    def rows(table: Any) -> Markup:
        sides = [" right" if numeric else "" for numeric in table.numeric]
        cells = (zip(row, sides, strict=True) for row in table.rows)
        return Markup("".join(f"<tr>{''.join(_td(*c, href) for c in row)}</tr>" for row in cells))

    sections: list[tuple[str, Any]] = []
    for kind, group in itertools.groupby(blocks, lambda block: type(block).__name__):
        sections += [(kind, each) for each in ([[*group]] if kind in ("Tile", "Picker") else group)]
    return _templates.get_template("blocks.html").render(
        blocks=sections,
        rows=rows,
        svg=functools.partial(render_svg, href=href),
        paint=paint,
        files=files or {},
        to_json=json.dumps,
    )


def render_shell(
    experiments: Iterable[str],
    tabs: Mapping[str, str],
    *,
    ray_dashboard: str | None = None,
    reopening: str = "",
    server: str = "",
    for_a_search: bool = False,
    views: Sequence[tuple[Mapping[str, str], str]] = (),
    data: Mapping[str, Any] | None = None,
) -> str:
    """The whole page. A report passes its `views` and `data`; a live page asks the server.

    `reopening` is the command that a live page shows when its server has gone. If another than
    `server` answers, the page loads itself again.
    """
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        f"img-src data:; base-uri 'none'; form-action 'none'"
    )
    return _templates.get_template("page.html").render(
        policy=policy if views else f"{policy}; connect-src 'self'; worker-src blob:",
        style=Markup(style),
        script=Markup(script),
        experiments=list(experiments),
        tabs=tabs,
        ray_dashboard=ray_dashboard,
        reopening=reopening,
        server=server,
        for_a_search=for_a_search,
        views=[(json.dumps(route), Markup(html)) for route, html in views],
        data=data,
        bases={kind: (badge, WORDS[kind]) for kind, badge in BADGES.items()},
    )


def _td(cell: Cell, side: str, href: Href) -> str:
    style, value = side, None
    match cell:
        case Number():
            value, content = cell.value, str(escape(cell.main))
            if detail := cell.detail:
                content += f" <small>{detail}</small>"
            if cell.shade is not None:
                style += f" shade{min(5, max(0, round(cell.shade * 5 + 0.49)))}"
        case Seconds() | int():
            value, content = cell.value if isinstance(cell, Seconds) else cell, cell_text(cell)
        case Link():
            content = f'<a href="{escape(href(cell.route))}">{escape(cell.text)}</a>'
        case Drill():
            value = cell.text if isinstance(cell.text, int) else None
            filters = escape(json.dumps(dict(cell.filters)))
            content = f'<button data-drill="{filters}">{escape(cell_text(cell))}</button>'
        case Tag():
            content = _tag(cell, href)
        case tuple():
            style, content = style + " prose", " → ".join(_tag(tag, href) for tag in cell)
        case None:
            style, content = style + " none", "–"
        case _:
            style, content = style + " prose" * (len(cell) > _PROSE), escape(cell)
    style = f' class="{style.strip()}"' if style else ""
    order = "" if value is None else f' data-v="{value:.9g}"'
    direction = "" if cell_text(cell).isascii() or isinstance(cell, Number) else ' dir="auto"'
    return f"<td{style}{order}{direction}>{content}</td>"


def _tag(tag: Tag, href: Href) -> str:
    shown = f'<span class="tag {escape(tag.text)}">{escape(cell_text(tag))}</span>'
    return f'<a href="{escape(href(tag.route))}">{shown}</a>' if tag.route else shown


@functools.cache
def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
