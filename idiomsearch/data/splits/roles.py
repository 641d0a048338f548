"""Gives each set its name and its role. No later code asks how the sets were made."""

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import (
    CHOSEN_ON,
    CROSS_VALIDATION,
    DEV,
    HOLDOUT,
    PREDICT,
    SELECT,
    TEST,
    TRAIN,
    VALIDATION,
    Example,
)
from idiomsearch.errors import count_of

TEST_FILES = "--test"
"""The `corpus` of the rows that this option gave."""

RESERVED = (TRAIN, DEV, HOLDOUT, VALIDATION, CROSS_VALIDATION, "fitted", "estimated")
"""Names that an added test set can't have. The last two are keys of an ensemble's scores."""


def select_name(settings: DataSettings) -> str:
    """The name of the set on which a search chooses."""
    if settings.folds:
        return CROSS_VALIDATION
    return VALIDATION if settings.hold_out_dev else DEV


def give_roles(examples: list[Example], settings: DataSettings) -> None:
    """Set `split` and `role`. Until now `dev` is whatever chooses, and `holdout` what is only
    scored, as in formats 1 and 2."""
    labelled = {example["split"] for example in examples if example["label"] is not None}
    taken = {example["split"] for example in examples}.union(RESERVED)
    own_sets = {
        name: f"test_{name.lower()}" if name.lower() in taken else name.lower()
        for name in _only_scored(settings)
    }
    held_out = DEV if settings.hold_out_dev else HOLDOUT
    for example in examples:
        split = example["split"]
        if split == TRAIN:
            example["role"] = TRAIN
        elif split == DEV:
            example.update(split=select_name(settings), role=SELECT)
        elif split == HOLDOUT:
            example.update(split=own_sets.get(example["corpus"], held_out), role=TEST)
        else:
            example["role"] = TEST if split in labelled else PREDICT
            example["split"] = f"test_{split}" if split in RESERVED else split


def without_dev(settings: DataSettings) -> DataSettings:
    """The settings of a final model, which has nothing to choose."""
    changes = {"folds": None, "left_out": (), "holdout": 0, "hold_out_dev": False}
    return settings.model_copy(update=changes)


def with_left_out(settings: DataSettings, examples: pa.Table) -> DataSettings:
    """The settings with the language or corpus that each fold leaves out, if folds are by those."""
    names: list[str] = []
    if isinstance(settings.folds, str):
        values = examples.filter(CHOSEN_ON)[settings.folds].unique().to_pylist()
        names = sorted({fold_name(settings.folds, value) for value in values})
    return settings.model_copy(update={"left_out": tuple(names)})


def fold_name(column: str, value: str) -> str:
    """PT and PT-BR are one language, or neither would be left out."""
    return value.partition("-")[0] if column == "language" else value


def all_as_train(examples: pa.Table, settings: DataSettings) -> pa.Table:
    """Every labelled row trains, but for a corpus or file that was given only to be scored.

    A row that joins train gets an ID such as `dev:7`.
    """
    kept = pc.field("corpus").isin([*_only_scored(settings), TEST_FILES])
    trains = pc.field("label").is_valid() & ~kept
    rows = examples.filter(trains).to_pylist()
    for row in rows:
        if row["split"] != TRAIN:
            row.update(id=f"{row['split']}:{row['id']}", split=TRAIN, role=TRAIN, fold=None)
    others = examples.filter(~trains).to_pylist()
    for row in others:
        if row["label"] is None and row["corpus"] != TEST_FILES:
            row["role"] = PREDICT
    return pa.Table.from_pylist(rows + others, examples.schema)


def describe_sets(examples: pa.Table) -> str:
    """Such as "train: 4,491 rows of 236 expressions; dev (to choose on): 739 rows of…"."""
    purposes = {TRAIN: "", SELECT: " (to choose on)", TEST: " (a test)", PREDICT: " (unlabelled)"}
    counted = examples.group_by(["split", "role"], use_threads=False).aggregate(
        [("id", "count"), ("expression", "count_distinct"), ("fold", "count_distinct")]
    )
    return "; ".join(
        f"{name}{purposes[role]}: {count_of(rows, 'row')} of {count_of(expressions, 'expression')}"
        + (f" in {folds} folds" if folds > 1 else "")
        for name, role, rows, expressions, folds in zip(*counted.to_pydict().values(), strict=True)
    )


def _only_scored(settings: DataSettings) -> list[str]:
    return [name for name, corpus in settings.corpora.items() if corpus.use == "score"]
