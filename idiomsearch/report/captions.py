"""Captions for the tables and figures that leave the page, as a file or through the clipboard."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from idiomsearch.experiment.caveats import caveat, distinct
from idiomsearch.report.blocks import Picker
from idiomsearch.report.plots import Block, Plot
from idiomsearch.report.results import ENSEMBLE, Results
from idiomsearch.report.views import EXPERIMENTS, SAMPLE_NOTE
from idiomsearch.tables.table import Table

_Shown = TypeVar("_Shown", bound=Table | Plot)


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
    caveats = distinct([*block.caveats, *([caveat("sample")] if SAMPLE_NOTE in page else [])])
    experiment = "" if route.get("view") == EXPERIMENTS else results.name
    return replace(block, title=title, caveats=caveats, experiment=experiment)
