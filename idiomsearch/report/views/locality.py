"""NEAMER's tables on its locality features, and its sample of mistakes."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.examples import IDIOMATIC, TRAIN, TRAINED_ON, labels_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.report.blocks import Cell, Number, Table
from idiomsearch.report.contenders import Runs
from idiomsearch.report.predictions import Probabilities, Split, covers
from idiomsearch.report.results import Results
from idiomsearch.report.views.held_out import contenders

_MISTAKES = 10


def label_counts(results: Results) -> Table:
    """NEAMER's Table 2. With cross-validation, the rows of the folds are training rows too."""
    train = Split(TRAIN, results.examples.filter(TRAINED_ON & pc.field("label").is_valid()), 0)
    groups = {name: train.feature(feature) for feature, name in FEATURES.items()}
    rows: list[list[Cell]] = []
    for name, kept in ({"All": np.ones(len(train.gold), dtype=bool)} | groups).items():
        if kept is None:
            rows.append([f"{name} (not tagged)", None, None, None])
        else:
            total, idiomatic = int(kept.sum()), int((train.gold[kept] == IDIOMATIC).sum())
            rows.append([name, total, idiomatic, total - idiomatic])
    columns = ["Feature", "Total", "Idiomatic", "Not idiomatic"]
    return Table("feature_labels", "Training labels by locality feature", columns, rows, wide=False)


def scores(runs: Runs) -> Iterator[Table]:
    for split in runs.results.splits.values():
        known = {n: runs.probabilities(system, split) for n, system in contenders(runs).items()}
        if systems := {name: given for name, given in known.items() if covers(given)}:
            yield _by_feature(split, systems)
            yield _confusion(split, systems)
            if runs.results.options.text:
                yield _mistakes(split, *next(iter(systems.items())))


def _by_feature(split: Split, systems: dict[str, Probabilities]) -> Table:
    """NEAMER's Table 10."""
    right = [labels_of(probabilities) == split.gold for probabilities in systems.values()]
    rows: list[list[Cell]] = []
    for feature, name in FEATURES.items():
        if (kept := split.feature(feature)) is not None and kept.any():
            rows.append([name, int(kept.sum()), *(Number(each[kept].mean()) for each in right)])
    return Table(
        f"features_{split.name}",
        f"Micro F1 by locality feature on {split.name}",
        ["Feature", "Rows", *systems],
        rows,
        "Micro F1 is accuracy here.",
        [split.basis],
        wide=len(systems) > 2,
        empty="No row has a locality feature.",
    )


def _confusion(split: Split, systems: dict[str, Probabilities]) -> Table:
    """NEAMER's Table 11."""
    kept, which, note = split.feature("entity"), "named entities", ""
    if kept is None:
        kept, which = split.feature("capitalised"), "capitalised expressions"
        note = "These stand in for named entities, which this experiment did not tag."
    rows: list[list[Cell]] = []
    for system, probabilities in systems.items() if kept is not None else ():
        for gold, name in LABEL_NAMES.items():
            said = labels_of(probabilities)[(split.gold == gold) & np.asarray(kept)]
            rows.append([system, name, *(int((said == label).sum()) for label in LABEL_NAMES)])
    columns = ["System", "Gold", *(f"Called {name}" for name in LABEL_NAMES.values())]
    title = f"Confusion matrix for {which} on {split.name}"
    return Table(f"entity_confusion_{split.name}", title, columns, rows, note, [split.basis], False)


def _mistakes(split: Split, system: str, probabilities: Probabilities) -> Table:
    wrong = np.flatnonzero(labels_of(probabilities) != split.gold)
    worst = wrong[np.argsort(-abs(probabilities[wrong] - 0.5), kind="stable")][:_MISTAKES]
    rows: list[list[Cell]] = [
        [row["id"], row["mwe"], row["target"], LABEL_NAMES[row["label"]], Number(probability)]
        for row, probability in zip(
            split.rows.take(worst).to_pylist(), probabilities[worst], strict=True
        )
    ]
    return Table(
        f"mistakes_{split.name}",
        f"The most confident mistakes on {split.name}",
        ["ID", "Expression", "Sentence", "Gold", "P(idiomatic)"],
        rows,
        f"The system is {system}."
        + " A rule gives a probability of 0 or 1." * system.endswith("+ rules"),
        empty="It makes none.",
    )
