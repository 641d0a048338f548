"""The report: one HTML file with every view, and the tables and figures for a paper."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from idiomsearch.errors import logger, some
from idiomsearch.outputs import check_output_folder
from idiomsearch.report.blocks import Listing
from idiomsearch.report.ownership import replace_report
from idiomsearch.report.plots import Block, Plot
from idiomsearch.report.render.figures import foreign_text, render_figure
from idiomsearch.report.render.html import render_shell
from idiomsearch.report.results import ENSEMBLE, Options, Results
from idiomsearch.report.site import Site, captioned, system_of
from idiomsearch.report.study import export_studies
from idiomsearch.report.views import EXPERIMENTS, PAPER_VIEWS, TABS, VIEWS, notices
from idiomsearch.report.views.sentences import data_queries
from idiomsearch.storage import Location
from idiomsearch.tables import render
from idiomsearch.tables.fonts import warn_of_missing_fonts
from idiomsearch.tables.latex_text import FOREIGN, MACROS
from idiomsearch.tables.table import Table


def write_report(
    experiments: Sequence[str],
    out: Location,
    options: Options | None = None,
    *,
    optuna: bool = False,
) -> list[str]:
    """Write the report and return its files, relative to `out`.

    With several experiments, each has a folder for its tables and figures. What an earlier report
    wrote there and this one doesn't is removed, so that no sentence stays behind without `text`.
    A file that the user wrote or edited is never replaced: if one is in the way, this raises.
    """
    check_output_folder(out)
    site = Site(experiments, replace(options or Options(), offline=True))
    site.check_files()
    shown = [watcher.results() for watcher in site.watchers.values()]
    views, data, files = [], dict[str, Any](), dict[str, bytes]()
    exported: dict[str, list[tuple[str, Block]]] = {}
    for results, route, suffix in _routes(shown):
        blocks, pdfs = site.blocks(route), dict[str, bytes]()
        for query in data_queries(blocks):
            if query not in data:
                data[query] = json.loads(site.data(dict(parse_qsl(query))))
        shared = len(shown) == 1 or route["view"] == EXPERIMENTS
        folder = "" if shared else f"experiments/{results.name}/"
        for block in blocks if suffix is not None else ():
            if isinstance(block, Plot) and not block.is_empty:
                for end, content in (figure := render_figure(block)).items():
                    files[f"{folder}figures/{block.name}{suffix}.{end}"] = content
                pdfs |= {block.name: figure["pdf"]} if figure else {}
            if isinstance(block, Table | Plot):
                block = captioned(block, results, route, blocks)
                block = replace(block, name=f"{block.name}{suffix}")
            exported.setdefault(folder, []).append((route["view"], block))
        views.append((route, site.html(route, blocks, pdfs)))

    files["report.html"] = render_shell(site.watchers, TABS, views=views, data=data).encode()
    for folder, named in exported.items():
        files |= {folder + name: content for name, content in _paper_files(named)}
    if optuna:
        files["study.db"] = export_studies(shown)
    replace_report(out, files)
    warn(site)
    _warn_of_scripts([block for named in exported.values() for _, block in named], files)
    return sorted(files)


def warn(site: Site) -> None:
    """Whoever takes only the tables never sees the page."""
    for results in (watcher.results() for watcher in site.watchers.values()):
        for tell in (notices.about_work, notices.about_all):
            for notice in tell(results, named=True):
                logger.warning(notice.text)


def _warn_of_scripts(blocks: Sequence[Block], files: Mapping[str, bytes]) -> None:
    texts = [foreign_text(b) for b in blocks if isinstance(b, Plot)]
    for table in (block for block in blocks if isinstance(block, Table)):
        texts += FOREIGN.findall(render.to_markdown(table))
    warn_of_missing_fonts("".join(texts))
    latex = {name: content.decode() for name, content in files.items() if name.endswith(".tex")}
    if names := [name for name, text in latex.items() if MACROS in text]:
        fonts = {font for name in names for font in re.findall(r"idiomfont\{(.*?)\}", latex[name])}
        logger.warning(
            f"Compile {some(names, 3)} with xelatex, as pdflatex has no font for "
            f"their script. Fonts: {', '.join(sorted(fonts)) or 'none found'}."
        )


def _routes(shown: Sequence[Results]) -> Iterator[tuple[Results, dict[str, str], str | None]]:
    """Each route that the report holds, and what its files' names end in. None if it has none."""
    for turn, results in enumerate(shown):
        for name, view in VIEWS.items():
            routes = view.routes(results)
            for own in routes:
                suffix = _suffix(own, routes[0]) if view.tab else None
                yield results, {"experiment": results.name, "view": name, **own}, suffix
        yield results, {"experiment": results.name, "view": EXPERIMENTS}, None if turn else ""


def _suffix(route: Mapping[str, str], default: Mapping[str, str]) -> str | None:
    """A view's first system gets plain names on every split, and other ensembles add their own."""
    if all(default.get(key) == value for key, value in route.items() if key != "split"):
        return ""
    system = system_of(route)
    return f"-{system.removeprefix(ENSEMBLE)}" if system.startswith(ENSEMBLE) else None


def _paper_files(blocks: Sequence[tuple[str, Block]]) -> Iterator[tuple[str, bytes]]:
    for_paper, captions, reproducibility = [], [], []
    for view, block in blocks:
        if isinstance(block, Plot) and not block.is_empty:
            name, words = map(render.markdown, (block.name, render.caption(block)))
            captions.append(f"- **{name}**: {words}\n")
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
            for suffix, written in render.FORMATS.items():
                yield f"tables/{block.name}.{suffix}", written(block).encode()
    yield "tables.tex", render.latex_document(for_paper).encode()
    if captions:
        yield "figures/captions.md", "".join(captions).encode()
    if reproducibility:
        yield "reproducibility.md", "\n".join(["# Reproducibility\n", *reproducibility]).encode()
