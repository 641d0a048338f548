"""Predicts a file of any length, a batch of rows at a time."""

import tempfile
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.batches import stream_examples
from idiomsearch.data.examples import EXAMPLE_SCHEMA, IDIOMATIC, LITERAL, NOT_FOUND, SELECT, TRAIN
from idiomsearch.data.files.answers import CHECKSUM, sentence_digest
from idiomsearch.data.files.columns import plain_name
from idiomsearch.data.files.table import SPAN_ROLES, Rows, check_chosen_columns, read_rows
from idiomsearch.ensemble.rules import calibrate, pool_expressions
from idiomsearch.errors import and_more, logger
from idiomsearch.experiment.ensembles import Rules
from idiomsearch.experiment.records import Record
from idiomsearch.inference.loaded_ensemble import (
    BATCH_ROWS,
    DECISIONS,
    LoadedEnsemble,
    Progress,
    warn_of_exposure,
    with_usage,
)
from idiomsearch.inference.writers import write_tables
from idiomsearch.storage import Location

COLUMNS = ("ID", "Language", "MWE", "Label", "Usage", "IdiomaticProbability", "DecidedBy")

_EXAMPLES = ["id", "language", "mwe", "expression", "spans"]
_KEPT = "kept:"  # keeps the input's columns apart from ours on the way


class Predicted(Record):
    out: str
    rows: int
    idiomatic: int
    literal: int
    decided_by: dict[str, int]
    not_found: int
    """The rows whose expression isn't in their sentence."""
    trained_on: int
    chosen_on: int
    """These two count the rows whose sentence the model knows."""
    untrained_languages: dict[str, int]


def predict_file(
    loaded: LoadedEnsemble,
    path: str | Path | Location,
    out: str | Path | Location,
    settings: DataSettings | None = None,
    *,
    keep_columns: bool = False,
    progress: Progress | None = None,
) -> Predicted:
    """Write a row for each row of the file, in its order. `out` appears only when it is whole.

    By default the file is read as the training data was.
    """
    file, out = Location(path), Location(out)
    trained, rules = loaded.spec.training.reading, loaded.spec.ensemble.rules
    settings = settings or trained.model_copy(update={"language": None})
    rows = read_rows(file, settings, wanted=["id", "language", *SPAN_ROLES])
    check_new_columns(rows, settings, trained)
    ours = {rows.roles.get(role) for role in ("id", "language", "mwe")}
    kept = [i for i in range(len(rows.header)) if keep_columns and i not in ours]
    decided_by, labels, lost = Counter[str](), Counter[int](), array("q")
    known = Counter[str]()

    def decided() -> Iterator[pa.Table]:
        own = loaded.spec.feature_columns
        batches = stream_examples(file, settings, BATCH_ROWS, own, trained_on=trained.language)
        for examples, raw, numbers in batches:
            lost.extend(compress(numbers, (not spans for spans in examples["spans"].to_pylist())))
            columns = _by_name(loaded.predict_unpooled(examples, progress))
            columns |= _by_name(examples.select(_EXAMPLES))
            known.update(loaded.exposure.doubtful_rows(examples))
            if "id" not in rows.roles:  # or `score` would have only the rows' order to go by
                columns[CHECKSUM] = [sentence_digest(s.as_py()) for s in raw[rows.roles["target"]]]
            yield pa.table(columns | {_KEPT + raw.column_names[i]: raw[i] for i in kept})

    def output() -> Iterator[pa.Table]:
        for table in _pooled(rules, decided()) if "pool" in rules.applied else decided():
            table = _presented(calibrate(loaded.spec.ensemble.calibration, table))
            decided_by.update(table["DecidedBy"].drop_null().to_pylist())
            labels.update(table["Label"].to_pylist())
            yield table
        if not labels:
            logger.warning(f"{file}: no rows under the header, so there is nothing to predict.")
            none = EXAMPLE_SCHEMA.empty_table()
            columns = _by_name(none.select(_EXAMPLES)) | _by_name(loaded.predict_examples(none))
            yield _presented(pa.table(columns))

    write_tables(out, output())
    warn_of_exposure(file, known)
    if lost:
        logger.warning(
            f"{file}, row{'s' * (len(lost) > 1)} {', '.join(map(str, lost[:10]))}"
            f"{and_more(len(lost) - 10)}: the expression is not in the sentence, so the usage is "
            f"{NOT_FOUND}. If it is there in another form, name the language or give its span."
        )
    return Predicted(
        out=str(out),
        rows=labels.total(),
        idiomatic=labels[IDIOMATIC],
        literal=labels[LITERAL],
        decided_by=dict(decided_by.most_common()),
        not_found=len(lost),
        trained_on=known.pop(TRAIN, 0),
        chosen_on=known.pop(SELECT, 0),
        untrained_languages=known,
    )


def check_new_columns(rows: Rows, settings: DataSettings, trained: DataSettings) -> None:
    """Refuse a --column that the file lacks. It may lack the training data's columns."""
    check_chosen_columns(rows, dict(settings.columns.items() - trained.columns.items()))


def _pooled(rules: Rules, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Apply the pool rule to a whole file. Only a few numbers for each row stay in memory."""
    if (first := next(tables, None)) is None:
        return
    codes: dict[str, int] = {}
    groups, decisions = [], []
    with tempfile.TemporaryFile() as spool:
        with pa.ipc.new_stream(spool, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
                keys = table["expression"].to_pylist()
                groups.append(np.array([codes.setdefault(key, len(codes)) for key in keys]))
                decisions.append(table.select(DECISIONS))
        pooled = pool_expressions(rules, np.concatenate(groups), pa.concat_tables(decisions))
        spool.seek(0)
        for batch in pa.ipc.open_stream(spool):
            yield pa.table(_by_name(batch) | _by_name(pooled.slice(0, len(batch))))
            pooled = pooled.slice(len(batch))


def _presented(table: pa.Table) -> pa.Table:
    probability, label, decided_by, usage = with_usage(table, table["spans"]).columns
    # By way of text, or 0.1 in single precision would be written as 0.10000000149.
    probability = probability.cast(pa.string()).cast(pa.float64())
    values = [table["id"], table["language"], table["mwe"], label, usage, probability, decided_by]
    columns = dict(zip(COLUMNS, values, strict=True))
    if CHECKSUM in table.column_names:
        columns[CHECKSUM] = table[CHECKSUM]
    for source in (name for name in table.column_names if name.startswith(_KEPT)):
        name = source.removeprefix(_KEPT)
        while name in columns or plain_name(name) in map(plain_name, (*COLUMNS, CHECKSUM)):
            name = f"Input_{name}"
        columns[name] = table[source]
    return pa.table(columns)


def _by_name(table: pa.Table | pa.RecordBatch) -> dict[str, pa.Array]:
    return dict(zip(table.column_names, table.columns, strict=True))
