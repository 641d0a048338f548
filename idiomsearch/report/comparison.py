"""Compares systems that are given by name, on a split or against a gold file."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from idiomsearch.config.data import SAMPLE_WARNING, DataSettings
from idiomsearch.data.files.gold import Answer, read_gold
from idiomsearch.data.files.predictions import id_key, read_system
from idiomsearch.ensemble.outside import is_file
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment.records import Record
from idiomsearch.report.pairs import LEVEL, Pair, pairs_of
from idiomsearch.report.systems import Part, System, of_file, open_system
from idiomsearch.storage import Location

Truth = Mapping[str, Answer]
"""By `id_key`."""


class Compared(Record):
    pairs: tuple[Pair, ...]
    caveats: tuple[str, ...]
    """All the pairs' caveats, each once, and those of the whole."""


def compare(
    systems: Sequence[str | Path],
    *,
    split: str | None = None,
    gold: str | Path | None = None,
    reading: DataSettings | None = None,
) -> Compared:
    """Test each two systems on the rows that they share.

    Args:
        systems: Each is `EXPERIMENT`, `EXPERIMENT:ENSEMBLE`, `EXPERIMENT:TRIAL`, or the path of a
            file of labels or probabilities by ID.
        split: The default is a labelled split that chose nothing, or else dev.
        gold: The path of a file with the true labels of the rows to compare on.
        reading: The columns, labels and encoding of those files.
    """
    names, reading = list(map(str, systems)), reading or DataSettings()
    if len(names) < 2:
        raise InputError("A comparison needs two systems. Give at least two.")
    opened = {name: open_system(name) for name in names if not is_file(name)}
    files = [name for name in names if name not in opened]
    if split is not None and opened:
        opened = _on_split(opened, split.lower())
    if gold is not None:
        file = Location(gold)
        truth = _read_truth(file, reading, next(iter(opened.values()), None))
        opened = {name: _with_truth(system, truth, file) for name, system in opened.items()}
        beside = next(iter(opened.values()), None) or _of_truth(truth, file, split, files, reading)
    elif not opened:
        raise InputError("Files of predictions have no true labels. Give them with --gold FILE.")
    else:
        beside = next(iter(opened.values()))
    opened |= {name: of_file(name, beside, reading) for name in files}

    pairs = [_best_pair(opened[a], opened[b]) for a, b in itertools.combinations(names, 2)]
    caveats = [caveat for pair in pairs for caveat in pair.caveats]
    if len(pairs) > 1:
        caveats.append(
            f"Among {len(pairs)} pairs, one may differ by chance alone. To allow for that, ask for "
            f"p under {LEVEL / len(pairs):.2g} (Bonferroni)."
        )
    caveats += [SAMPLE_WARNING for system in opened.values() if system.data.is_sample]
    return Compared(pairs=tuple(pairs), caveats=tuple(dict.fromkeys(caveats)))


def _best_pair(first: System, second: System) -> Pair:
    if pair := next(pairs_of(first, second), None):
        return pair
    for system in (first, second):
        if system.parts and not any(part.is_labelled for part in system.parts.values()):
            splits = ", ".join(map(system.shown, system.parts))
            raise InputError(
                f"{system.name}: the true labels of {splits} aren't known. Give them with "
                "--gold FILE."
            )
    raise InputError(
        f"{first.name} and {second.name} have predicted no labelled row in common. "
        'Run "idiomsearch predict" with each on one file, and compare those results with --gold.'
    )


def _on_split(systems: Mapping[str, System], split: str) -> dict[str, System]:
    """A system that has no split of this name may have its rows in another."""
    if not any(system.called(split) for system in systems.values()):
        known = {system.shown(name) for system in systems.values() for name in system.parts}
        raise InputError(f'--split: nothing has predicted "{split}". {did_you_mean(split, known)}')
    return {
        name: replace(one, parts={s: one.parts[s] for s in one.called(split) or one.parts})
        for name, one in systems.items()
    }


def _read_truth(file: Location, reading: DataSettings, first: System | None) -> Truth:
    """Labels mean what they did in the first experiment's data, unless `reading` says more."""
    labels = (first.data.labels if first else {}) | reading.labels
    answers = read_gold(file, reading.model_copy(update={"labels": labels}))
    return {id_key(key): answer for key, answer in answers.items()}


def _with_truth(system: System, truth: Truth, file: Location) -> System:
    """The system on the gold file's rows. IDs repeat across splits, so the best fit counts."""
    fits: dict[str, tuple[tuple[int, bool], Part]] = {}
    for split, part in system.parts.items():
        keys = list(map(id_key, part.rows["id"].to_pylist()))
        rows = part.rows.filter([key in truth for key in keys])
        answers = [truth[key] for key in keys if key in truth]
        ours = rows.select(["language", "expression"]).to_pylist()
        if len(answers) < len(truth) or any(
            row[column] and getattr(answer, column) not in ("", row[column])
            for answer, row in zip(answers, ours, strict=True)
            for column in row
        ):
            continue
        labels = pa.array([answer.label for answer in answers], pa.int8())
        agreement = (1 if labels.equals(rows["label"].combine_chunks()) else -1) * part.is_labelled
        rows = rows.set_column(rows.schema.get_field_index("label"), "label", labels)
        fits[split] = (agreement, len(keys) == len(truth)), replace(part, rows=rows)
    if not fits:
        splits = ", ".join(map(system.shown, system.parts))
        raise InputError(
            f"{file}: its rows are in no split that {system.name} has predicted ({splits}). "
            "Check its IDs, languages and expressions."
        )
    best = [split for split, (fit, _) in fits.items() if fit == max(f for f, _ in fits.values())]
    if len(best) > 1:
        splits = " and ".join(map(system.shown, best))
        raise InputError(f"{file}: its IDs fit {splits} of {system.name}. Choose with --split.")
    return replace(system, parts={best[0]: fits[best[0]][1]})


def _of_truth(
    truth: Truth, gold: Location, split: str | None, files: Sequence[str], reading: DataSettings
) -> System:
    """The rows for files to be compared on, with no experiment. Any file may name expressions."""
    named: dict[str, str] = {}
    for file in files:
        found = read_system(Location(file), reading, None)
        split = split or next(iter(found), "")
        rows = found.get(split) or found.get("", {})
        named = {key: row.expression for key, row in rows.items() if row.expression} | named
    expressions = [answer.expression or named.get(key, "") for key, answer in truth.items()]
    if not all(expressions):
        expressions = [""] * len(truth)
    columns = {
        "id": list(truth),
        "language": [answer.language for answer in truth.values()],
        "label": pa.array([answer.label for answer in truth.values()], pa.int8()),
        "target": [""] * len(truth),
        "corpus": [""] * len(truth),
        "predicted": np.zeros(len(truth), np.int8),
    }
    table = pa.table(columns | {"mwe": expressions, "expression": expressions})
    return System(gold.name, DataSettings(), {split or gold.name: Part(table, "outside")})
