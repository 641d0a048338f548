"""What each page says. A view is a module here, with a line in `VIEWS`.

Its `build(results, route)` yields the page's blocks. If the page has variants, its
`routes(results)` lists those that a report holds, default first. The other modules are page parts.
"""

import importlib
from typing import Any, Literal

EXPERIMENTS = "experiments"
"""The page that compares all experiments' systems. It is not in `VIEWS`, whose pages show one."""

PAPER_VIEWS = ("tables", "reproducibility", EXPERIMENTS)
"""Their tables are in a report's `tables.tex`."""


class View:
    def __init__(self, name: str, tab: str, follows: Literal["clock", "curves", "endings"]) -> None:
        """`tab` is empty if only links lead to the page. `follows` is what makes it outdated."""
        module = importlib.import_module(f"{__name__}.{name}")
        self.name, self.tab, self.follows, self.build = name, tab, follows, module.build
        self.routes: Any = getattr(module, "routes", lambda results: [{}])


VIEWS = {
    view.name: view
    for view in (
        View("progress", "How is it going?", "clock"),
        View("leaderboard", "What wins?", "curves"),
        View("stability", "What is unstable?", "endings"),
        View("ensemble", "Which ensemble?", "endings"),
        View("mistakes", "Where is it wrong?", "endings"),
        View("tables", "Paper tables", "endings"),
        View("reproducibility", "Reproducibility", "curves"),
        View("trial", "", "curves"),
    )
}
TABS = {name: view.tab for name, view in VIEWS.items() if view.tab} | {EXPERIMENTS: "Compare"}
