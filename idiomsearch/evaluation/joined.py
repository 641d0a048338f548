"""The one join of rows: a file's to a set's, or one experiment's to another's."""

import functools
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.data.examples import (
    DEV,
    HOLDOUT,
    IDIOMATIC,
    LITERAL,
    PREDICT,
    SELECT,
    TEST,
    TRAIN,
    labels_of,
)
from idiomsearch.data.files.predictions import Predictions
from idiomsearch.data.files.sources import split_name
from idiomsearch.errors import InputError, count_of, some
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import System
from idiomsearch.experiment.caveats import caveat

Places = NDArray[np.intp]
"""For each row of a set, its place among other rows, or -1."""


def join(ours: Set, theirs: Set, *also: str) -> Places:
    """By ID where both have IDs that name the same sentences, or else by the sentences.

    Never by position: rows get sorted. The expressions must agree if both have them, and `also`.
    """
    shared = ours.keys.keys() & theirs.keys.keys()
    content = [name for name in ("expression", "sentence", *also) if name in shared]
    ways = [["id", *content]] if "id" in shared else []
    ways += [content] if "sentence" in shared else []
    if not ways:
        raise InputError(
            f"{theirs.name}: its rows can't be joined to those of {ours.name}, as the two have "
            "neither IDs nor sentences in common. Give both a column ID, or both the sentences."
        )
    best = np.full(len(ours), -1)
    for way in ways:
        if (best >= 0).sum() < min(len(ours), len(theirs)):
            there = {key: place for place, key in enumerate(_keys(theirs, way))}
            places = np.array([there.get(key, -1) for key in _keys(ours, way)], np.intp)
            if (places >= 0).sum() > (best >= 0).sum():
                best = places
                if "id" not in way:
                    _refuse_unlike_copies(ours, theirs, places, way)
    return best


def _keys(rows: Set, names: Sequence[str]) -> list[Hashable]:
    """Copies of a sentence are numbered in the order of their true labels."""
    keys: list[Hashable] = list(zip(*(rows.keys[name] for name in names), strict=True))
    copies = Counter[Hashable]()
    for place in np.argsort(rows.gold, kind="stable").tolist():
        copies[keys[place]] += 1
        keys[place] = keys[place], copies[keys[place]]
    return keys


def _refuse_unlike_copies(ours: Set, theirs: Set, places: Places, names: Sequence[str]) -> None:
    if "probability" not in theirs.rows.column_names or ours.rows["label"].null_count:
        return
    said, copies = labels_of(theirs.rows["probability"]), defaultdict(set)
    for row in np.flatnonzero(places >= 0):
        sentence = tuple(ours.keys[name][row] for name in names)
        copies[sentence].add((ours.gold[row], said[places[row]]))
    if any(np.ptp(list(pairs), axis=0).all() for pairs in copies.values()):
        raise InputError(
            f"{theirs.name}: a sentence is there several times with different predictions, and in "
            f"{ours.name} with different labels. Give both files the same IDs."
        )


def why_not_joined(ours: Set, theirs: Set, places: Places, lacking: str) -> str:
    """Words for the rows that have no place. Empty if there are none."""
    if not (lost := np.flatnonzero(places < 0).tolist()):
        return ""
    if "id" not in ours.keys or "id" not in theirs.keys:
        return f"no {lacking} for {count_of(len(lost), 'sentence')}, such as example {lost[0] + 1}"
    ids, known = [ours.keys["id"][row] for row in lost], set(theirs.keys["id"])
    if missing := [key for key in ids if key not in known]:
        return f"no {lacking} for the IDs {some(missing, 3)}"
    return f"another expression, sentence or language for the IDs {some(ids, 3)}"


def file_rows(predictions: Predictions, setting: str | None) -> Set:
    """Of a submission with both settings, those of `setting`."""
    entered = predictions.by_setting
    if len(entered) > 1 and setting not in entered:
        raise InputError(f"{predictions.file}: it has both settings. Keep the rows of one.")
    rows = entered[setting] if setting in entered else next(iter(entered.values()))
    return Set(str(predictions.file), PREDICT, rows)


def file_system(
    name: str, predictions: Predictions, sets: Mapping[str, Set], setting: str | None
) -> System:
    """It has the sets that the file predicts whole, and there must be one.

    IDs repeat across sets. So without sentences or a column of splits, a row serves one set only:
    the one with just the file's IDs, if there is one.

    A row that is `not_found` gets the wrong label, so that leaving hard rows out gains nothing.
    """
    rows = file_rows(predictions, setting)
    offered = {key: _offered(rows, on, sets) for key, on in sets.items()}
    places = {key: join(on, offered[key]) for key, on in sets.items()}
    whole = [key for key in sets if (places[key] >= 0).all()]
    if "sentence" not in rows.keys and not any(rows.rows["split"].to_pylist()):
        whole = [key for key in whole if len(sets[key]) == len(rows)] or whole
        if len({p for key in whole for p in places[key]}) < sum(len(sets[key]) for key in whole):
            raise InputError(
                f"{rows.name}: its IDs fit {' and '.join(whole)}. Add a column named split, or "
                "one with the expressions. In compare, --split settles it too."
            )
    if not whole:
        why = (why_not_joined(sets[k], offered[k], places[k], "prediction") for k in sets)
        causes = map("for {} it has {}".format, sets, why)
        raise InputError(
            f"{rows.name}: {'; '.join(causes)}. Give a file that predicts a whole set, or give "
            "compare's --gold a file with just the rows to compare on."
        )

    def read(on: Set) -> Probabilities:
        if on.name not in whole:
            return np.full(len(on), np.nan, np.float32)
        found = join(on, offered[on.name])
        given = offered[on.name].rows["probability"].to_numpy()[found]
        wrong = np.select([on.gold == IDIOMATIC, on.gold == LITERAL], [0, 1], np.nan)
        return np.where(found < 0, np.nan, np.where(np.isnan(given), wrong, given))

    own = {key: sets[key] for key in whole}
    labelled = [on.labelled for on in own.values() if len(on.labelled)]
    if predictions.doubtful and any(np.mean(labels_of(read(s)) == s.gold) > 0.95 for s in labelled):
        raise InputError(
            f'{rows.name}: its column "{predictions.doubtful}" is so like the true labels that it '
            "may hold those. Name the predictions with --column prediction=NAME."
        )
    by_id_alone = rows.keys.keys().isdisjoint(["expression", "sentence"])
    notes = [caveat("row_numbers", k) for k in own if by_id_alone and _counts_up(own[k])]
    for key in own:
        if lost := int(np.isnan(offered[key].rows["probability"].to_numpy()[places[key]]).sum()):
            notes.append(caveat("not_found", key, count=lost, rows=len(own[key])))
    return System(name, own, functools.cache(read), notes=tuple(notes))


def _counts_up(on: Set) -> bool:
    """Whether an experiment's set has the IDs that rows get if they have none."""
    return "target" in on.rows.column_names and on.keys["id"] == [*map(str, range(1, len(on) + 1))]


def _offered(rows: Set, on: Set, sets: Mapping[str, Set]) -> Set:
    """The rows that a column of splits allows for this set. It may use the data's own names."""
    if not any(written := rows.rows["split"].to_pylist()):
        return rows
    names = np.array([name if name in sets else split_name(name) for name in written])
    if on.name in names:
        return rows.only(names == on.name)
    if "target" not in on.rows.column_names:  # a gold file, which may be of any split
        return rows.only(np.full(len(rows), len(set(names)) == 1))
    if "id" in rows.keys and on.role == SELECT:  # where folds pooled train and dev, IDs may clash
        ours, pairs = set(on.keys["id"]), zip(names, rows.keys["id"], strict=True)
        ids = [f"{name}:{key}" if f"{name}:{key}" in ours else key for name, key in pairs]
        rows = rows.with_column("id", [ids])
    if on.name == HOLDOUT:  # it may have been drawn from dev
        chooses = [key for s in sets.values() if s.role == SELECT for key in s.keys["id"]]
        return rows.only((names == DEV) & ~np.isin(rows.keys.get("id", ""), chooses))
    is_drawn = on.role == SELECT and on.name != DEV
    return rows.only(np.isin(names, [n for n in (TRAIN, DEV) if is_drawn and n not in sets]))


def labelled_by(gold: Set, sets: Mapping[str, Set], owner: str) -> Set:
    """The gold file's rows in the one of these sets that has them all, with its labels.

    If several have, the set that has those labels already wins, and then one with no other rows.
    """
    fits, causes = defaultdict(list), []
    for on in sets.values():
        places = join(gold, on, "language")
        if cause := why_not_joined(gold, on, places, "row"):
            causes.append(f"{on.name} has {cause}")
            continue
        order = np.argsort(places)
        own = on.take(places[order])
        agreement = len(own.labelled) and (1 if (own.gold == gold.gold[order]).all() else -1)
        labelled = own.with_column("label", [pa.array(gold.gold[order], pa.int8())])
        role = TEST if on.role == PREDICT else on.role
        fits[agreement, len(own) == len(on)].append(replace(labelled, role=role))
    if not fits:
        raise InputError(
            f"{gold.name}: its rows are in no set that {owner} has predicted: {'; '.join(causes)}."
        )
    if len(best := fits[max(fits)]) > 1:
        names = " and ".join(each.name for each in best)
        raise InputError(f"{gold.name}: its IDs fit {names} of {owner}. Choose with --split.")
    return best[0]


def described_by(gold: Set, files: Sequence[Set]) -> Set:
    """With the expressions and languages that a file of predictions has, if it names none."""
    keys = {"expression": "expression", "mwe": "expression", "language": "language"}
    for rows in (_offered(file, gold, {}) for file in files):
        if ((places := join(gold, rows)) >= 0).all():
            lacking = rows.keys.keys() - gold.keys.keys()
            for name, key in keys.items():
                if key in lacking:
                    gold = gold.with_column(name, rows.rows[name].take(places))
    return gold
