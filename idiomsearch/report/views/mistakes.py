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
from idiomsearch.metrics import macro_f1
from idiomsearch.report.blocks import (
    Cell,
    Drill,
    Note,
    Number,
    Picker,
    Table,
    Tile,
    interval,
    rate,
)
from idiomsearch.report.plots import GREY, Block, Marks, Plot, linear_axis
from idiomsearch.report.predictions import Probabilities, Split
from idiomsearch.report.results import Results, pick
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, interval_text
from idiomsearch.report.views.held_out import rough_intervals
from idiomsearch.report.views.sentences import sentence_browser

_TRIALS_IN_A_REPORT = 5
_ROC_POINTS = 300


def routes(results: Results) -> list[dict[str, str]]:
    pairs = itertools.product(_predictors(results), results.splits)
    return [{"system": predictor, "split": split} for predictor, split in pairs] or [{}]


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    predictors = _predictors(results)
    if not predictors or not results.splits:
        yield Note("No trial has predicted a labelled split, so there are no mistakes to show.")
        return
    predictor = pick("system", route.get("system"), {name: name for name in predictors})
    whole = pick("labelled split", route.get("split"), results.splits)
    whole = results.as_scored_by(results.ensemble_of(predictor), whole)
    titles = {name: split.title for name, split in results.splits.items()}
    yield Picker("system", "System", predictors, predictor)
    yield Picker("split", "Split", titles, whole.name)
    probabilities = results.probabilities(predictor, whole)
    known = np.isfinite(probabilities)
    if not known.any():
        yield Note(f"{predictors[predictor]} has no predictions for this split.")
        return
    if not known.all():
        yield Note(
            f"This trial predicted only the rows of its own fold: {known.sum():,} of "
            f"{len(known):,}. All numbers on this page are for those rows."
        )
    split, probabilities = whole.only(known), probabilities[known]
    given = labels_of(probabilities)
    score, wrong = split.judge.score(given), int((given != split.gold).sum())
    spread = interval_text(score)
    yield Tile(f"Macro F1 on {split.name}", f"{score.f1:.3f}", spread, split.basis)
    yield Tile("Wrong", f"{wrong:,}", f"{wrong / len(given):.1%} of the rows")
    yield Tile("Rows", f"{len(given):,}", count_of(score.expressions, "expression"))
    yield _by_language(split, given)
    yield _confusion(split, given)
    yield _by_feature(split, given)
    yield _roc(split, probabilities)
    yield _by_expression(split, given)
    yield sentence_browser(results, predictor, whole, predictors)


def _predictors(results: Results) -> dict[str, str]:
    return results.predictors(_TRIALS_IN_A_REPORT if results.options.offline else None)


def _errors(wrong: NDArray[np.bool_], filters: Mapping[str, str]) -> list[Cell]:
    return [len(wrong), Drill(int(wrong.sum()), {**filters, "show": "wrong"})]


def _by_language(split: Split, given: NDArray[np.int8]) -> Table:
    rows: list[list[Cell]] = []
    for language in split.languages:
        kept = split.judge.languages == language
        score = split.only(kept).judge.score(given[kept])
        errors = _errors((given != split.gold)[kept], {"language": language})
        rows.append([Drill(language, {"language": language}), *errors, interval(score)])
    columns = ["Language", "Rows", "Wrong", "Macro F1"]
    note = INTERVAL_NOTE + rough_intervals([split])
    table = split.table("by_language", "By language", columns, rows, note, wide=False)
    return replace(table, empty="The rows name no language.")


def _confusion(split: Split, given: NDArray[np.int8]) -> Table:
    rows: list[list[Cell]] = []
    for gold, name in LABEL_NAMES.items():
        said = given[split.gold == gold]
        cells = [Drill(int((said == n).sum()), {"show": f"{gold}{n}"}) for n in LABEL_NAMES]
        rows.append([name, *cells, rate(int((said == gold).sum()), len(said))])
    columns = ["Gold", *(f"Called {name}" for name in LABEL_NAMES.values()), "Recall"]
    note = "Click a count to see its sentences."
    return split.table("confusion", "Confusion matrix", columns, rows, note, wide=False)


def _by_feature(split: Split, given: NDArray[np.int8]) -> Table:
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
    note = (
        "A locality feature is a clue beside the expression, such as capitals or quotation marks."
    )
    return split.table("by_locality", "By locality feature", columns, rows, note, wide=False)


def _roc(split: Split, probabilities: Probabilities) -> Plot:
    from sklearn.metrics import auc, roc_curve

    idiomatic, marks, note = split.gold == IDIOMATIC, [Marks("dashes", [(0, 0), (1, 1)], GREY)], ""
    if idiomatic.any() and not idiomatic.all():
        false, true, _ = roc_curve(idiomatic, probabilities)
        kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).astype(int))
        marks.append(Marks("line", list(zip(false[kept], true[kept], strict=True)), size=1.2))
        note = (
            f"Area under the curve: {auc(false, true):.3f}. Guessing gives 0.5, and the best is 1."
        )
    x = linear_axis("Literal uses called idiomatic", [0, 1])
    y = linear_axis("Idiomatic uses found", [0, 1])
    empty = "The rows have one label only."
    return Plot(
        f"roc_{split.name}", "ROC curve", x, y, marks, note, [split.basis], height=250, empty=empty
    )


def _by_expression(split: Split, given: NDArray[np.int8]) -> Table:
    groups = np.unique(split.rows["expression"].to_numpy(), return_inverse=True)[1]
    firsts = split.rows.select(["expression", "mwe", "language"]).take(
        np.unique(groups, return_index=True)[1]
    )
    sizes, wrong = np.bincount(groups), np.bincount(groups, given != split.gold)
    idiomatic = np.bincount(groups, split.gold == IDIOMATIC)
    rows: list[list[Cell]] = [
        [
            Drill(first["mwe"], {"expression": first["expression"]}),
            first["language"],
            int(size),
            Number(share / size, ".0%"),
            Drill(int(errors), {"expression": first["expression"], "show": "wrong"}),
            Number(1 - errors / size, shade=errors / size),
        ]
        for first, size, share, errors in sorted(
            zip(firsts.to_pylist(), sizes, idiomatic, wrong, strict=True), key=lambda row: -row[3]
        )
    ]
    columns = ["Expression", "Language", "Rows", "Idiomatic", "Wrong", "Accuracy"]
    note = "Most mistakes first. Click an expression to see its sentences."
    return split.table("by_expression", "By expression", columns, rows, note)
