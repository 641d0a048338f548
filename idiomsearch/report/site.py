"""The views of one or more experiments, by route. The live page and the report both read this."""

import base64
import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from idiomsearch.config.data import SAMPLE_WARNING
from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.experiment.caveats import caveat, distinct
from idiomsearch.report.blocks import Note, Picker
from idiomsearch.report.plots import Block, Plot
from idiomsearch.report.render.figures import render_figure
from idiomsearch.report.render.html import render_blocks
from idiomsearch.report.results import ENSEMBLE, Options, Results, Watcher, pick
from idiomsearch.report.views import EXPERIMENTS, PAPER_VIEWS, TABS, VIEWS, experiments, notices
from idiomsearch.report.views.sentences import data_queries, sentence_data, sentence_table
from idiomsearch.storage import Location
from idiomsearch.tables.render import FORMATS
from idiomsearch.tables.table import Table

_KEPT_ANSWERS = 48
_LAST_RIVALS = 5
_SAMPLE_NOTE = Note(SAMPLE_WARNING, "warning")
_Shown = TypeVar("_Shown", bound=Table | Plot)


class Site:
    """A route is a query: `experiment`, `view`, and the view's own keys. Each has a default."""

    def __init__(self, paths: Sequence[str], options: Options | None = None) -> None:
        self.options = options or Options()
        self.watchers: dict[str, Watcher] = {}
        for location in dict.fromkeys(map(Location, paths)):
            name = location.name
            while name.casefold() in map(str.casefold, self.watchers):
                name += f"~{len(self.watchers) + 1}"
            self.watchers[name] = Watcher(name, str(location), self.options)
        if not self.watchers:
            raise InputError("No experiment is given. Name at least one folder.")
        self._answers: dict[Hashable, tuple[Hashable, str]] = {}

    def check_files(self) -> None:
        """Raise if a file of predictions fits none of the experiments."""
        every = (watcher.results().files.values() for watcher in self.watchers.values())
        for outcomes in zip(*every, strict=True):
            errors = [each for each in outcomes if isinstance(each, InputError)]
            if len(errors) == len(outcomes):
                raise errors[0]

    def work(self, route: Mapping[str, str]) -> dict[str, str]:
        """For the page's header: the state of the search, and the command that goes on with it."""
        work = self._watcher(route).results().work
        return {"state": work.state, "command": work.command}

    def blocks(self, route: Mapping[str, str]) -> list[Block]:
        shown = [watcher.results() for watcher in self._shown(route)]
        notes = [note for r in shown for note in notices.about_work(r, named=len(shown) > 1)]
        if any(each.manifest.space.data.is_sample for each in shown):
            notes.append(_SAMPLE_NOTE)
        if route.get("view") == EXPERIMENTS:
            doubts = [note for each in shown for note in notices.about_all(each, named=True)]
            return [*notes, *doubts, *experiments.build(shown)]
        view = pick("view", route.get("view"), VIEWS)
        route, doubts = notices.for_page(shown[0], view.name, route)
        return [*notes, *doubts, *view.build(shown[0], route)]

    def html(
        self, route: Mapping[str, str], blocks: Sequence[Block], pdfs: Mapping[str, bytes] | None
    ) -> str:
        """With `pdfs`, by plot's name, it is for a page with no server, and holds its own files.

        Paper tables always do, as a browser may refuse to copy what it had to wait for.
        """
        watcher, files = self._watcher(route), dict[str, Mapping[str, str]]()
        if pdfs is not None or route.get("view") in PAPER_VIEWS:
            results = watcher.results()
            for table in (block for block in blocks if isinstance(block, Table) and block.rows):
                whole = captioned(table, results, route, blocks)
                files[f"table-{table.name}"] = {end: to(whole) for end, to in FORMATS.items()}
        for name, pdf in (pdfs or {}).items():
            files[f"plot-{name}"] = {"pdf": base64.b64encode(pdf).decode()}
        return render_blocks(blocks, {"experiment": watcher.name}, files)

    def file(self, query: Mapping[str, str]) -> bytes:
        """A view's `block`, such as `table-main`, in a `format`."""
        route = {key: value for key, value in query.items() if key not in ("block", "format")}
        results, blocks = self._watcher(route).results(), self.blocks(route)
        shown = (b for b in blocks if isinstance(b, Table | Plot))
        named = {f"{type(block).__name__.lower()}-{block.name}": block for block in shown}
        if query.get("block") == "sentences":
            named["sentences"] = sentence_table(results, route)
        if isinstance(block := pick("table or figure", query.get("block"), named), Plot):
            return render_figure(block)["pdf"]
        written = pick("format", query.get("format"), FORMATS)
        return written(captioned(block, results, route, blocks)).encode()

    def view(self, route: Mapping[str, str]) -> str:
        """A view as HTML."""
        name = route.get("view")
        follows = "endings" if name == EXPERIMENTS else pick("view", name, VIEWS).follows

        def render() -> str:
            return self.html(route, self.blocks(route), None)

        if follows == "clock":
            return render()
        version = tuple(watcher.version(follows) for watcher in self._shown(route))
        return self._kept("view", route, version, render)

    def data(self, route: Mapping[str, str]) -> str:
        """What the sentence browser asks for, as JSON."""
        watcher = self._watcher(route)

        def encode() -> str:
            return json.dumps(sentence_data(watcher.results(), route), separators=(",", ":"))

        return self._kept("data", route, watcher.version("endings"), encode)

    def last_views(self, route: Mapping[str, str], rival: str) -> dict[str, Any]:
        """What a page keeps when its server closes: each tab, and the view that it is showing.

        Sentences can then be compared with a few of the best systems, and with `rival`.
        """
        watcher, views, data = self._watcher(route), [], {}
        routes: list[dict[str, str]] = [{"view": name} for name in TABS]
        for name in watcher.results().ensembles:
            routes.append({"view": "ensemble", "ensemble": name})
            routes.append({"view": "mistakes", "system": ENSEMBLE + name})
        for each in (*routes, route):
            whole = {"experiment": watcher.name, **each}
            with suppress(IdiomSearchError):  # such as a trial in the address that doesn't exist
                blocks = self.blocks(whole)
                views.append([whole, self.html(whole, blocks, {})])
                for query in data_queries(blocks, _LAST_RIVALS, also=rival):
                    data[query] = json.loads(self.data(dict(parse_qsl(query))))
        return {"views": views, "data": data, **self.work(route)}

    def _watcher(self, route: Mapping[str, str]) -> Watcher:
        return pick("experiment", route.get("experiment"), self.watchers)

    def _shown(self, route: Mapping[str, str]) -> Iterable[Watcher]:
        everyone = route.get("view") == EXPERIMENTS
        return self.watchers.values() if everyone else [self._watcher(route)]

    def _kept(
        self, kind: str, route: Mapping[str, str], version: Hashable, make: Callable[[], str]
    ) -> str:
        """The answer for this route, made again only if the version has changed."""
        key = (kind, *sorted(route.items()))
        kept = self._answers.pop(key, None)
        if kept is None or kept[0] != version:
            kept = version, make()
        self._answers[key] = kept
        if len(self._answers) > _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        return kept[1]


def system_of(route: Mapping[str, str]) -> str:
    return ENSEMBLE + route["ensemble"] if "ensemble" in route else route.get("system", "")


def captioned(
    block: _Shown, results: Results, route: Mapping[str, str], page: Sequence[Block]
) -> _Shown:
    """A file has no page around it, so its caption must say what the page's menus do."""
    title, system = block.title, system_of(route)
    if system:
        is_ensemble = system.startswith(ENSEMBLE)
        title += f", for {results.predictors(0)[system] if is_ensemble else f'trial {system}'}"
    for menu in page:
        if isinstance(menu, Picker) and menu.key == "split":
            title += f", on {menu.options[menu.chosen].lower()}"
    caveats = distinct([*block.caveats, *([caveat("sample")] if _SAMPLE_NOTE in page else [])])
    experiment = "" if route.get("view") == EXPERIMENTS else results.name
    return replace(block, title=title, caveats=caveats, experiment=experiment)
