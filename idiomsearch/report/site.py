"""The views of one or more experiments, by route. The live page and the report both read this."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.report.blocks import Sentences
from idiomsearch.report.captions import captioned
from idiomsearch.report.plots import Block
from idiomsearch.report.render.html import render_blocks
from idiomsearch.report.results import Options, Watcher, pick
from idiomsearch.report.views import (
    EXPERIMENTS,
    PAPER_VIEWS,
    SAMPLE_NOTE,
    VIEWS,
    experiments,
    notices,
)
from idiomsearch.report.views.sentences import data_queries, sentence_data
from idiomsearch.storage import Location
from idiomsearch.tables.table import Table

_KEPT_ANSWERS = 48
_LAST_RIVALS = 5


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

    @property
    def tabs(self) -> dict[str, str]:
        tabs = {name: view.tab for name, view in VIEWS.items() if view.tab}
        return tabs | ({EXPERIMENTS: "Compare"} if len(self.watchers) > 1 else {})

    def blocks(self, route: Mapping[str, str]) -> list[Block]:
        shown = [watcher.results() for watcher in self._shown(route)]
        notice = [SAMPLE_NOTE] * any(each.manifest.space.data.is_sample for each in shown)
        if route.get("view") == EXPERIMENTS:
            doubts = [note for each in shown for note in notices.about_all(each, named=True)]
            return [*notice, *doubts, *experiments.build(shown)]
        view = pick("view", route.get("view"), VIEWS)
        route, doubts = notices.for_page(shown[0], view.name, route)
        return [*notice, *doubts, *view.build(shown[0], route)]

    def html(self, route: Mapping[str, str], blocks: Sequence[Block]) -> str:
        watcher, to_copy = self._watcher(route), {}
        if route.get("view") in PAPER_VIEWS:
            results, tables = watcher.results(), (b for b in blocks if isinstance(b, Table))
            to_copy = {table.name: captioned(table, results, route, blocks) for table in tables}
        return render_blocks(blocks, {"experiment": watcher.name}, to_copy)

    def view(self, route: Mapping[str, str]) -> str:
        """A view as HTML."""
        name = route.get("view")
        follows = "endings" if name == EXPERIMENTS else pick("view", name, VIEWS).follows
        if follows == "clock":
            return self.html(route, self.blocks(route))
        version = tuple(watcher.version(follows) for watcher in self._shown(route))
        return self._kept("view", route, version, lambda: self.html(route, self.blocks(route)))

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
        routes: list[dict[str, str]] = [{"view": name} for name in self.tabs]
        routes += [{"view": "ensemble", "ensemble": name} for name in watcher.results().ensembles]
        for each in (*routes, route):
            whole = {"experiment": watcher.name, **each}
            with suppress(IdiomSearchError):  # such as a trial in the address that doesn't exist
                blocks = self.blocks(whole)
                views.append([whole, self.html(whole, blocks)])
                for browser in (block for block in blocks if isinstance(block, Sentences)):
                    for query in data_queries(browser, _LAST_RIVALS, also=rival):
                        data[query] = json.loads(self.data(dict(parse_qsl(query))))
        return {"views": views, "data": data}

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
