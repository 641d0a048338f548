"""NEAMER's tables on its locality features, and its sample of mistakes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.examples import IDIOMATIC, TRAIN, TRAINED_ON, labels_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.evaluation.scoring import caveats_of
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.report.lineup import Lineup
from idiomsearch.report.results import Results
from idiomsearch.tables.table import Cell, Column, Number, Table

_MISTAKES = 10


def label_counts(results: Results) -> Table:
    """NEAMER's Table 2. With cross-validation, the rows of the folds are training rows too."""
    train = Set(TRAIN, TRAIN, results.home.examples.filter(TRAINED_ON))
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


def scores(lineup: Lineup) -> Iterator[Table]:
    for split in lineup.results.sets.values():
        if leaders := lineup.leaders(split):
            predictors = {system.name: system.probabilities(split) for system in leaders}
            for table in (_by_feature(split, predictors), _confusion(split, predictors)):
                yield replace(table, caveats=caveats_of(leaders, split))
            if lineup.results.options.text:
                yield _mistakes(split, *next(iter(predictors.items())))


def _by_feature(split: Set, predictors: dict[str, Probabilities]) -> Table:
    """NEAMER's Table 10."""
    right = [labels_of(probabilities) == split.gold for probabilities in predictors.values()]
    rows: list[list[Cell]] = []
    for feature, name in FEATURES.items():
        if (kept := split.feature(feature)) is not None and kept.any():
            rows.append([name, int(kept.sum()), *(Number(each[kept].mean()) for each in right)])
    name, title = f"features_{split.name}", f"Micro F1 by locality feature on {split.name}"
    note = "Each score is on the rows that have the feature. Micro F1 equals accuracy here."
    columns, empty = ["Feature", "Rows", *predictors], "No row has a locality feature."
    return Table(name, title, columns, rows, note, wide=len(predictors) > 2, empty=empty)


def _confusion(split: Set, predictors: dict[str, Probabilities]) -> Table:
    """NEAMER's Table 11."""
    kept, which, note = split.feature("entity"), "named entities", ""
    if kept is None:
        kept, which = split.feature("capitalised"), "capitalised expressions"
        note = "This experiment did not tag named entities, so capitalised rows are used instead."
    rows: list[list[Cell]] = []
    for predictor, probabilities in predictors.items() if kept is not None and kept.any() else ():
        for gold, name in LABEL_NAMES.items():
            said = labels_of(probabilities)[(split.gold == gold) & np.asarray(kept)]
            rows.append([predictor, name, *(int((said == label).sum()) for label in LABEL_NAMES)])
    columns = ["System", "Gold", *(f"Called {name}" for name in LABEL_NAMES.values())]
    title = f"Confusion matrix for {which} on {split.name}"
    name, empty = f"entity_confusion_{split.name}", f"These rows have no {which}."
    return Table(name, title, columns, rows, note, wide=False, empty=empty, keys=2)


def _mistakes(split: Set, predictor: str, probabilities: Probabilities) -> Table:
    wrong = np.flatnonzero(labels_of(probabilities) != split.gold)
    worst = wrong[np.argsort(-abs(probabilities[wrong] - 0.5), kind="stable")][:_MISTAKES]
    rows, given = split.rows.take(worst).to_pydict(), probabilities[worst].tolist()
    columns = [
        *map(Column, ("ID", "Expression", "Sentence"), (rows["id"], rows["mwe"], rows["target"])),
        Column("Gold", [LABEL_NAMES[label] for label in rows["label"]]),
        Column("P(idiomatic)", list(map(Number, given))),
    ]
    name, title = f"mistakes_{split.name}", f"The most confident mistakes on {split.name}"
    note = f"The system is {predictor}."
    if predictor.endswith("+ rules") and {0, 1}.intersection(given):
        note += " A rule gives a probability of 0 or 1."
    return Table.of(name, title, columns, note, empty="The system makes no mistake.")
