"""The page "Where is it wrong?": one predictor's mistakes on one split."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.examples import IDIOMATIC, labels_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.errors import count_of
from idiomsearch.evaluation.scoring import score
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import System
from idiomsearch.metrics import macro_f1
from idiomsearch.report.blocks import Note, Picker, Tile
from idiomsearch.report.plots import GREY, Block, Marks, Plot, linear_axis
from idiomsearch.report.results import Results, pick
from idiomsearch.report.views.ensemble import score_tile
from idiomsearch.report.views.sentences import sentence_browser
from idiomsearch.tables.scores import INTERVAL_NOTE
from idiomsearch.tables.table import Cell, Column, Drill, Number, Table, interval, rate

_TRIALS_IN_A_REPORT = 5
_ROC_POINTS = 300


def routes(results: Results) -> list[dict[str, str]]:
    pairs = itertools.product(_predictors(results), results.sets)
    return [{"system": predictor, "split": split} for predictor, split in pairs] or [{}]


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    predictors = _predictors(results)
    if not predictors or not results.sets:
        yield Note("No trial has predicted a labelled split, so there are no mistakes to show.")
        return
    predictor = pick("system", route.get("system"), {name: name for name in predictors})
    whole = pick("labelled split", route.get("split"), results.sets)
    titles = {name: split.title for name, split in results.sets.items()}
    yield Picker("system", "System", predictors, predictor)
    yield Picker("split", "Split", titles, whole.name)
    system = results.system(predictor).fitted
    probabilities = system.probabilities(whole)
    known = np.isfinite(probabilities)
    if not known.any() or not (found := score(system, split := whole.only(known))):
        yield Note(f"{predictors[predictor]} has no predictions for this split.")
        return
    if not known.all():
        yield Note(
            f"This trial predicted only the rows of its own fold: {known.sum():,} of "
            f"{len(known):,}. All numbers on this page are for those rows."
        )
    given = labels_of(probabilities := probabilities[known])
    wrong = int((given != split.gold).sum())
    yield score_tile(f"Macro F1 on {split.name}", found)
    yield Tile("Wrong", f"{wrong:,}", f"{wrong / len(given):.1%} of the rows")
    yield Tile("Rows", f"{len(given):,}", count_of(found.expressions, "expression"))
    blocks: list[Table | Plot] = [_by_language(system, split, given), _confusion(split, given)]
    blocks += [_by_feature(split, given), _roc(split, probabilities), _by_expression(split, given)]
    for block in blocks:
        yield replace(block, name=f"{block.name}_{split.name}", caveats=found.caveats)
    yield sentence_browser(results, predictor, whole, predictors)


def _predictors(results: Results) -> dict[str, str]:
    return results.predictors(_TRIALS_IN_A_REPORT if results.options.offline else None)


def _errors(wrong: NDArray[np.bool_], filters: Mapping[str, str]) -> list[Cell]:
    return [len(wrong), Drill(int(wrong.sum()), {**filters, "show": "wrong"})]


def _by_language(system: System, split: Set, given: NDArray[np.int8]) -> Table:
    rows: list[list[Cell]] = []
    for language in split.named_languages:
        kept = split.languages == language
        found = score(system, split.only(kept))
        errors = _errors((given != split.gold)[kept], {"language": language})
        rows.append([Drill(language, {"language": language}), *errors, interval(found)])
    columns, empty = ["Language", "Rows", "Wrong", "Macro F1"], "The rows name no language."
    return Table("by_language", "By language", columns, rows, INTERVAL_NOTE, (), False, empty)


def _confusion(split: Set, given: NDArray[np.int8]) -> Table:
    rows: list[list[Cell]] = []
    for gold, name in LABEL_NAMES.items():
        said = given[split.gold == gold]
        cells = [Drill(int((said == n).sum()), {"show": f"{gold}{n}"}) for n in LABEL_NAMES]
        rows.append([name, *cells, rate(int((said == gold).sum()), len(said))])
    columns = ["Gold", *(f"Called {name}" for name in LABEL_NAMES.values()), "Recall"]
    note = "Click a count to see its sentences."
    return Table("confusion", "Confusion matrix", columns, rows, note, wide=False)


def _by_feature(split: Set, given: NDArray[np.int8]) -> Table:
    rows: list[list[Cell]] = []
    for feature, name in FEATURES.items():
        if (kept := split.feature(feature)) is None:
            rows.append([f"{name} (not tagged)", None, None, None, None])
            continue
        gold, said = split.gold[kept], given[kept]
        scores: list[Cell] = [None, None]
        if len(gold):
            scores = [Number((gold == said).mean()), Number(macro_f1(gold, said))]
        errors = _errors(gold != said, {"feature": feature})
        rows.append([Drill(name, {"feature": feature}), *errors, *scores])
    columns = ["Feature", "Rows", "Wrong", "Accuracy", "Macro F1"]
    note = "A locality feature is a clue at the expression, such as capitals or quotation marks."
    return Table("by_locality", "By locality feature", columns, rows, note, wide=False)


def _roc(split: Set, probabilities: Probabilities) -> Plot:
    from sklearn.metrics import auc, roc_curve

    idiomatic, marks, note = split.gold == IDIOMATIC, [Marks("dashes", [(0, 0), (1, 1)], GREY)], ""
    if idiomatic.any() and not idiomatic.all():
        false, true, _ = roc_curve(idiomatic, probabilities)
        kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).astype(int))
        marks.append(Marks("line", list(zip(false[kept], true[kept], strict=True)), size=1.2))
        note = f"Area under the curve: {auc(false, true):.3f}. Guessing gives 0.5, and 1 is best."
    x = linear_axis("Literal uses called idiomatic", [0, 1])
    y = linear_axis("Idiomatic uses found", [0, 1])
    empty = "The rows have one label only."
    return Plot("roc", "ROC curve", x, y, marks, note, height=250, empty=empty)


def _by_expression(split: Set, given: NDArray[np.int8]) -> Table:
    keys = split.rows["expression"].to_numpy()
    _, places, groups = np.unique(keys, return_index=True, return_inverse=True)
    sizes, wrong = np.bincount(groups), np.bincount(groups, given != split.gold).astype(int)
    idiomatic = np.bincount(groups, split.gold == IDIOMATIC) / sizes
    worst = np.argsort(-wrong, kind="stable")
    firsts = split.rows.select(["expression", "mwe", "language"]).take(places[worst]).to_pydict()
    own = [{"expression": key} for key in firsts["expression"]]
    mistakes = [filters | {"show": "wrong"} for filters in own]
    columns = [
        Column("Expression", list(map(Drill, firsts["mwe"], own))),
        Column("Language", firsts["language"]),
        Column("Rows", sizes[worst].tolist()),
        Column("Idiomatic", [Number(share, ".0%") for share in idiomatic[worst]]),
        Column("Wrong", list(map(Drill, wrong[worst].tolist(), mistakes))),
        Column("Accuracy", [Number(1 - share, shade=share) for share in (wrong / sizes)[worst]]),
    ]
    note = "Most mistakes first. Click an expression to see its sentences."
    return Table.of("by_expression", "By expression", columns, note)
