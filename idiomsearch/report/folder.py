"""The report: one HTML file with every view, and the tables and figures for a paper."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from idiomsearch.outputs import check_output_folder
from idiomsearch.report.blocks import Listing, Sentences
from idiomsearch.report.captions import captioned, system_of
from idiomsearch.report.gold import Gold
from idiomsearch.report.ownership import replace_report
from idiomsearch.report.plots import Block, Plot
from idiomsearch.report.render.figures import render_figure
from idiomsearch.report.render.html import render_shell
from idiomsearch.report.results import ENSEMBLE, Options
from idiomsearch.report.site import Site
from idiomsearch.report.study import export_studies
from idiomsearch.report.views import EXPERIMENTS, PAPER_VIEWS, VIEWS, notices
from idiomsearch.report.views.sentences import data_queries
from idiomsearch.storage import Location
from idiomsearch.tables import render
from idiomsearch.tables.table import Table


def write_report(
    experiments: Sequence[str],
    out: Location,
    *,
    gold: Mapping[str, Mapping[str, Gold]] | None = None,
    text: bool = True,
    optuna: bool = False,
) -> list[str]:
    """Write the report and return its files, relative to `out`.

    `gold` is by experiment's location, then by split. With several experiments, each has a folder
    for its tables and figures. What an earlier report wrote there and this one doesn't is removed,
    so that `text=False` leaves no sentence behind. A file that the user wrote or edited is never
    replaced or removed: if one is in the way, this raises InputError.
    """
    check_output_folder(out)
    site = Site(experiments, Options(offline=True, text=text, gold=gold or {}))
    views, data = [], dict[str, Any]()
    exported: dict[str, list[tuple[str, Block]]] = {}
    for route, suffix in _routes(site):
        blocks = site.blocks(route)
        views.append((route, site.html(route, blocks)))
        for block in blocks:
            if isinstance(block, Sentences):
                for query in data_queries(block):
                    if query not in data:
                        data[query] = json.loads(site.data(dict(parse_qsl(query))))
        if suffix is not None:
            shared = len(site.watchers) == 1 or route["view"] == EXPERIMENTS
            folder = "" if shared else f"experiments/{route['experiment']}/"
            results = site.watchers[route["experiment"]].results()
            for block in blocks:
                if isinstance(block, Table | Plot):
                    block = captioned(block, results, route, blocks)
                    block = replace(block, name=block.name + suffix)
                exported.setdefault(folder, []).append((route["view"], block))

    files = {"report.html": render_shell(site.watchers, site.tabs, views=views, data=data).encode()}
    for folder, named in exported.items():
        files |= {folder + name: content for name, content in _paper_files(named)}
    if optuna:
        files["study.db"] = export_studies([w.results() for w in site.watchers.values()])
    replace_report(out, files)
    for watcher in site.watchers.values():  # whoever takes only the tables never sees the page
        for notice in notices.about_all(watcher.results(), named=True):
            logging.getLogger("idiomsearch").warning(notice.text)
    return sorted(files)


def _routes(site: Site) -> Iterator[tuple[dict[str, str], str | None]]:
    """Each route that the report holds, and what its files' names end in. None if it has none."""
    for turn, (name, watcher) in enumerate(site.watchers.items()):
        for view_name, view in VIEWS.items():
            routes = view.routes(watcher.results())
            for own in routes:
                suffix = _suffix(own, routes[0]) if view.tab else None
                yield {"experiment": name, "view": view_name, **own}, suffix
        if EXPERIMENTS in site.tabs:
            yield {"experiment": name, "view": EXPERIMENTS}, None if turn else ""


def _suffix(route: Mapping[str, str], default: Mapping[str, str]) -> str | None:
    """A view's first system gets plain names on every split, and other ensembles add their own."""
    if all(default.get(key) == value for key, value in route.items() if key != "split"):
        return ""
    system = system_of(route)
    return f"-{system.removeprefix(ENSEMBLE)}" if system.startswith(ENSEMBLE) else None


def _paper_files(blocks: Sequence[tuple[str, Block]]) -> Iterator[tuple[str, bytes]]:
    for_paper, plots, reproducibility = [], [], []
    for view, block in blocks:
        if isinstance(block, Plot) and not block.is_empty:
            plots.append(block)
            for suffix, content in render_figure(block).items():
                yield f"figures/{block.name}.{suffix}", content
        elif isinstance(block, Listing):
            yield block.name, block.text.encode()
            fence = "`" * (1 + max(map(len, re.findall("`+", f"`` {block.text}"))))
            language = block.name.rpartition(".")[2]
            reproducibility.append(f"{block.title}.\n\n{fence}{language}\n{block.text}{fence}\n")
        elif isinstance(block, Table) and block.rows:
            if view == "reproducibility":
                reproducibility.append(render.to_markdown(block))
            if view in PAPER_VIEWS:
                for_paper.append(block)
                yield f"tables/{block.name}.md", render.to_markdown(block).encode()
                yield f"tables/{block.name}.tex", render.to_latex(block).encode()
            yield f"tables/{block.name}.csv", render.to_csv(block).encode()
    yield "tables.tex", render.latex_document(for_paper).encode()
    if plots:
        yield "figures/captions.md", "".join(map(_caption, plots)).encode()
    if reproducibility:
        yield "reproducibility.md", "\n".join(["# Reproducibility\n", *reproducibility]).encode()


def _caption(plot: Plot) -> str:
    return f"- **{render.markdown(plot.name)}**: {render.markdown(render.caption(plot))}\n"
