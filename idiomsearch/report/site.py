"""The views of one or more experiments, by route. The live page and the report both read this."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from idiomsearch.errors import InputError
from idiomsearch.report.render.html import render_blocks
from idiomsearch.report.results import Options, Results, Watcher, pick
from idiomsearch.report.views import EXPERIMENTS, SAMPLE_NOTE, VIEWS, Block, experiments
from idiomsearch.report.views.sentences import sentence_data
from idiomsearch.storage import Location

_KEPT_ANSWERS = 48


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
        if route.get("view") == EXPERIMENTS:
            everyone = [each.results() for each in self.watchers.values()]
            return _with_notice(experiments.build(everyone), everyone)
        view, results = pick("view", route.get("view"), VIEWS), self._watcher(route).results()
        return _with_notice(view.build(results, route), [results])

    def view(self, route: Mapping[str, str]) -> str:
        """A view as HTML."""
        watcher = self._watcher(route)
        base = {"experiment": watcher.name}
        if route.get("view") == EXPERIMENTS:
            for each in self.watchers.values():
                each.results()
            version = tuple(each.settled_changes for each in self.watchers.values())
            return self._kept(
                "view", route, version, lambda: render_blocks(self.blocks(route), base)
            )
        view, results = pick("view", route.get("view"), VIEWS), watcher.results()

        def render() -> str:
            return render_blocks(_with_notice(view.build(results, route), [results]), base)

        if view.follows == "clock":
            return render()
        changes = watcher.changes if view.follows == "curves" else watcher.settled_changes
        return self._kept("view", route, changes, render)

    def data(self, route: Mapping[str, str]) -> str:
        """What the sentence browser asks for, as JSON."""
        watcher = self._watcher(route)
        results = watcher.results()

        def encode() -> str:
            return json.dumps(sentence_data(results, route), separators=(",", ":"))

        return self._kept("data", route, watcher.settled_changes, encode)

    def _watcher(self, route: Mapping[str, str]) -> Watcher:
        watcher: Watcher = pick("experiment", route.get("experiment"), self.watchers)
        return watcher

    def _kept(
        self, kind: str, route: Mapping[str, str], version: Hashable, make: Callable[[], str]
    ) -> str:
        key = (kind, *sorted(route.items()))
        kept = self._answers.pop(key, None)
        if kept is None or kept[0] != version:
            kept = version, make()
        self._answers[key] = kept
        if len(self._answers) > _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        return kept[1]


def _with_notice(blocks: Iterable[Block], shown: Sequence[Results]) -> list[Block]:
    return (
        [SAMPLE_NOTE, *blocks]
        if any(each.manifest.space.data.is_sample for each in shown)
        else list(blocks)
    )
