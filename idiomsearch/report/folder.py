"""The report: one HTML file with every view, and the tables and figures for a paper."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from idiomsearch.errors import InputError
from idiomsearch.report.blocks import Listing, Sentences, Table
from idiomsearch.report.gold import Gold
from idiomsearch.report.plots import Block, Plot
from idiomsearch.report.render import tables
from idiomsearch.report.render.figures import render_figure
from idiomsearch.report.render.html import render_blocks, render_shell
from idiomsearch.report.results import Options
from idiomsearch.report.site import Site
from idiomsearch.report.study import export_studies
from idiomsearch.report.views import EXPERIMENTS, SAMPLE_NOTE, VIEWS
from idiomsearch.report.views.sentences import data_queries
from idiomsearch.storage import Location

_INDEX = "files.json"
_PAPER_VIEWS = ("tables", EXPERIMENTS)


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
    so that `text=False` leaves no sentence behind. Other files stay.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file. Give a folder to --out.")
    site = Site(experiments, Options(offline=True, text=text, gold=gold or {}))
    views, data = [], dict[str, Any]()
    exported: dict[str, list[tuple[str, Block]]] = {}
    for route, is_default in _routes(site):
        blocks = site.blocks(route)
        views.append((route, render_blocks(blocks, {"experiment": route["experiment"]})))
        for block in blocks:
            if isinstance(block, Sentences):
                for query in data_queries(block):
                    if query not in data:
                        data[query] = json.loads(site.data(dict(parse_qsl(query))))
        if is_default:
            shared = len(site.watchers) == 1 or route["view"] == EXPERIMENTS
            folder = "" if shared else f"experiments/{route['experiment']}/"
            for block in blocks:
                if SAMPLE_NOTE in blocks and isinstance(block, Table | Plot):
                    block = replace(block, note=f"{block.note} {SAMPLE_NOTE.text}".lstrip())
                exported.setdefault(folder, []).append((route["view"], block))

    files = {"report.html": render_shell(site.watchers, site.tabs, views=views, data=data).encode()}
    for folder, named in exported.items():
        files |= {folder + name: content for name, content in _paper_files(named)}
    if optuna:
        files["study.db"] = export_studies([w.results() for w in site.watchers.values()])
    _replace(out, files)
    return sorted(files)


def _routes(site: Site) -> Iterator[tuple[dict[str, str], bool]]:
    """Each route that the report holds, and whether its blocks go to files as well."""
    for turn, (name, watcher) in enumerate(site.watchers.items()):
        for view_name, view in VIEWS.items():
            for number, own in enumerate(view.routes(watcher.results())):
                yield {"experiment": name, "view": view_name, **own}, bool(view.tab) and not number
        if EXPERIMENTS in site.tabs:
            yield {"experiment": name, "view": EXPERIMENTS}, not turn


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
            reproducibility.append(f"{block.title}.\n\n{fence}yaml\n{block.text}{fence}\n")
        elif isinstance(block, Table) and block.rows:
            if view == "reproducibility":
                reproducibility.append(tables.to_markdown(block))
            if view in (*_PAPER_VIEWS, "reproducibility"):
                for_paper.append(block)
                yield f"tables/{block.name}.md", tables.to_markdown(block).encode()
                yield f"tables/{block.name}.tex", tables.to_latex(block).encode()
            yield f"tables/{block.name}.csv", tables.to_csv(block).encode()
    yield "tables.tex", tables.latex_document(for_paper).encode()
    if plots:
        yield "figures/captions.md", tables.figure_captions(plots).encode()
    if reproducibility:
        yield "reproducibility.md", "\n".join(["# Reproducibility\n", *reproducibility]).encode()


def _replace(out: Location, files: Mapping[str, bytes]) -> None:
    earlier: set[str] = set()
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        earlier = set(map(str, json.loads((out / _INDEX).read_bytes())["idiomsearch_report"]))
    # The index comes first and covers both reports, so that a kill leaves no file unlisted.
    _write_index(out, earlier | files.keys())
    for name, content in files.items():
        (out / name).write_bytes(content)
    for name in earlier - files.keys():
        if not {"", ".", ".."} & set(name.split("/")) and not (out / name).is_dir():
            (out / name).delete()
    _write_index(out, set(files))


def _write_index(out: Location, names: set[str]) -> None:
    (out / _INDEX).write_bytes(json.dumps({"idiomsearch_report": sorted(names)}, indent=1).encode())
