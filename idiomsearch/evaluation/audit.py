"""An experiment's rows, with those first whose label or span deserves a second look."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from idiomsearch.data.examples import DEV, IDIOMATIC, SELECT, TRAIN, Example
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.data.numbers import own_column, own_names
from idiomsearch.data.spans.locator import count_occurrences, is_spelt_by
from idiomsearch.data.splits.groups import sentence_key
from idiomsearch.errors import InputError
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.fold_sets import ranked_runs

DISPUTED = "the models give the other label"
CONFLICT = "a copy has the other label"
NO_SPAN = "the expression is not found"
ODD_SPAN = "the span is unlike the expression"
REPEATED = "the expression is there twice"
REASONS = (DISPUTED, CONFLICT, NO_SPAN, ODD_SPAN, REPEATED)
_JUDGES = 3


def unbiased_probabilities(home: Systems) -> dict[tuple[str, str], float]:
    """By set and ID, for the rows that chose: the mean of the best few runs.

    A row is left out if they trained on its sentence, as through a trained backbone.
    """
    runs = ranked_runs(home.experiment.trials(), home.space)
    if not runs or (on := home.select) is None:
        raise InputError(
            f"{home.experiment.root}: no complete model has predicted rows that it didn't train "
            "on. Give the folder of a search that has finished."
        )
    judges = home.of_runs("", [run.trials for run in runs[:_JUDGES]])
    known = home.exposure(t for run in runs[:_JUDGES] for t in run.trials).seen(on).sentences
    rows = zip(on.rows["id"].to_pylist(), np.nanmean(judges.runs(on), axis=0), known, strict=True)
    return {(on.name, key): probability for key, probability, is_known in rows if not is_known}


def audit_sheet(examples: pa.Table, probabilities: Mapping[tuple[str, str], float]) -> pa.Table:
    """Every row, so that the sheet is a corpus. `Doubt` is the probability of the other label."""
    rows, labels = examples.to_pylist(), defaultdict(set)
    for row in rows:
        row["copy"] = row["expression"], sentence_key(row), _occurrence(row)
        labels[row["copy"]].add(row["label"])
    sheet = []
    for row in rows:
        doubt = probabilities.get((row["split"], row["id"]))
        if doubt is not None:
            doubt = round(float(1 - doubt if row["label"] == IDIOMATIC else doubt), 4)
        reasons = [DISPUTED] if (doubt or 0) > 0.5 else []
        if row["label"] is not None and len(labels[row["copy"]] - {None}) > 1:
            reasons.append(CONFLICT)
        is_training = row["role"] == TRAIN or (row["role"] == SELECT and row["split"] != DEV)
        sheet.append(
            {
                "Doubt": doubt,
                "Reasons": "; ".join([*reasons, *_doubts_of_the_span(row)]),
                "label": LABEL_NAMES.get(row["label"]),
                "mwe": row["mwe"],
                "Marked": " … ".join(row["target"][start:end] for start, end in row["spans"]),
                **{name: row[name] for name in ("target", "previous", "next", "language", "id")},
                "split": TRAIN if is_training else row["split"],
                "spans": json.dumps(row["spans"]) if row["spans"] else "",
                **{name: row[own_column(name)] for name in own_names(row)},
            }
        )
    sheet.sort(key=lambda row: (not row["Reasons"], -(row["Doubt"] or 0)))
    return pa.Table.from_pylist(sheet)


def _occurrence(row: Example) -> int:
    """One sentence may rightly have both labels, for two uses of the expression."""
    return count_occurrences(row["mwe"], row["target"][: row["spans"][0][0]]) if row["spans"] else 0


def _doubts_of_the_span(row: Example) -> Iterator[str]:
    if not row["spans"]:
        yield NO_SPAN
        return
    around = row["target"][row["spans"][0][0] : row["spans"][-1][1]]
    if not is_spelt_by(row["mwe"], around, row["language"]):
        yield ODD_SPAN
    if count_occurrences(row["mwe"], row["target"]) > 1:
        yield REPEATED
