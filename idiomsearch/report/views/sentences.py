"""The sentence browser: its setup, and the data that the page asks for."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import numpy as np

from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.examples import IDIOMATIC
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.experiment.ensembles import read_ensemble_predictions
from idiomsearch.report.blocks import Sentences
from idiomsearch.report.plots import Block
from idiomsearch.report.results import ENSEMBLE, Results, pick
from idiomsearch.tables.table import Column, Table


def sentence_browser(
    results: Results, predictor: str, split: Set, predictors: Mapping[str, str]
) -> Sentences:
    """The browser's block. It names its data by queries, which the server or report answers."""

    def query(**more: str) -> str:
        return urlencode({"experiment": results.name, "split": split.name, **more})

    # The page loads the data again when the setup changes, as it must after a rebuild.
    stored = "".join(record.model_dump_json() for record in results.ensembles.values())
    version = zlib.crc32(f"{stored} {sorted(results.gone)}".encode())
    rivals = [[s, label, query(system=s)] for s, label in predictors.items() if s != predictor]
    queries = {"rows": query(), "system": query(system=predictor), "rivals": rivals}
    return Sentences(queries | {"features": FEATURES, "version": version})


def data_queries(page: list[Block], rivals: int | None = None, also: str = "") -> Iterator[str]:
    """What its browser may ask for. A number of `rivals` keeps only the first ones, and `also`."""
    for setup in (block.setup for block in page if isinstance(block, Sentences)):
        kept = [*setup["rivals"][:rivals], *(each for each in setup["rivals"] if each[0] == also)]
        yield from (setup["rows"], setup["system"], *(query for *_, query in kept))


def sentence_data(results: Results, route: Mapping[str, str]) -> dict[str, Any]:
    """A split's rows or, if the route names a predictor, its and its members' probabilities."""
    split = pick("labelled split", route.get("split"), results.sets)
    if (predictor := route.get("system")) is None:
        names = ["id", "language", "mwe", "expression", "label", *FEATURES]
        names += ["previous", "target", "next", "spans"] * results.options.text
        return dict(split.rows.select(names).to_pydict())
    given = results.system(predictor).fitted.probabilities(split)
    wrongness = np.where(split.gold == IDIOMATIC, 1 - given.astype(float), given)
    order = np.argsort(-wrongness, kind="stable")[: np.isfinite(given).sum()]
    data: dict[str, Any] = {"percent": _percent(given), "order": order.tolist()}
    if predictor.startswith(ENSEMBLE):
        record = results.ensembles[predictor.removeprefix(ENSEMBLE)]
        stored = read_ensemble_predictions(results.experiment, record.name)
        decided_by = split.stored(stored, "decided_by").to_pylist()
        data["rules"] = {row: by for row, by in enumerate(decided_by) if by and by != "model"}
        data["members"] = []
        for member in record.members:
            probabilities = results.home.of_member(member).probabilities(split)
            languages = ("", *split.named_languages)
            unheard = [k for k in languages if member.name not in record.combiner_for(k).weights]
            probabilities[np.isin(split.languages, unheard)] = np.nan
            data["members"].append([member.name, _percent(probabilities)])
    return data


def sentence_table(results: Results, route: Mapping[str, str]) -> Table:
    """The rows whose places the route lists, with each member's vote."""
    split = pick("labelled split", route.get("split"), results.sets)
    system = route.get("system") or pick("system", None, {n: n for n in results.predictors()})
    data = sentence_data(results, {**route, "system": system})
    places = [
        int(n) for n in route.get("rows", "").split() if n.isdecimal() and int(n) < len(split)
    ]
    rows = split.rows.take(np.array(places, int)).to_pydict()
    columns = [Column("ID", rows["id"]), Column("Expression", rows["mwe"])]
    columns += [Column("Sentence", rows["target"])] if results.options.text else []
    columns.append(Column("Gold", [LABEL_NAMES[label] for label in rows["label"]]))
    for name, percent in (("System", data["percent"]), *data.get("members", ())):
        columns.append(Column(name, [percent[n] if percent[n] >= 0 else None for n in places]))
    note = (
        "A number is the probability of idiomatic use in percent: the system's, then its members'."
    )
    return Table.of("sentences", "Sentences", columns, note)


def _percent(probabilities: Probabilities) -> list[int]:
    """Rounded down, so that 0.499 stays literal; -1 where there is none."""
    percent = np.floor(100 * probabilities.astype(float))
    return list(map(int, np.nan_to_num(percent, nan=-1)))
