"""Two systems on the rows that they share: the paired test, and its verdict in words."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np
import pyarrow as pa

from idiomsearch.data.examples import HOLDOUT
from idiomsearch.ensemble.judge import MIN_EXPRESSIONS, Judge
from idiomsearch.errors import InputError
from idiomsearch.experiment.records import Record
from idiomsearch.metrics import Difference, macro_f1
from idiomsearch.report.blocks import BASES, Basis
from idiomsearch.report.systems import System

LEVEL = 0.05

_CAVEATS: dict[Basis, str] = {
    "selected": "These rows chose its checkpoints, and perhaps more, so they favour it.",
    "estimated": (
        "Its labels are those of its estimate, with members chosen without each row's expression. "
        "These rows still chose its trials and their checkpoints, which favours it a little."
    ),
    "outside": BASES["outside"][1],
}


class Pair(Record):
    first: str
    second: str
    split: str
    """As the user's files name it."""
    rows: int
    expressions: int
    first_f1: float
    second_f1: float
    difference: float
    """The first's macro F1 minus the second's."""
    interval: tuple[float, float] | None
    """95%, by a paired bootstrap of whole expressions. None unless there are two or more."""
    p: float | None
    """Two-sided, and not corrected for the number of pairs."""
    first_basis: Basis
    second_basis: Basis
    verdict: str
    caveats: tuple[str, ...]


def pairs_of(first: System, second: System) -> Iterator[Pair]:
    """A test for each set of labelled rows that the two share, the most trustworthy first.

    Raises InputError if they disagree on the true label of such a row.
    """
    shared = {
        (a, b): rows
        for (a, ours), (b, theirs) in itertools.product(first.parts.items(), second.parts.items())
        if ours.is_labelled or theirs.is_labelled
        if (rows := _shared_rows(ours.rows, theirs.rows))
    }

    def worth(splits: tuple[str, str]) -> tuple[bool, bool, bool, int]:
        a, b = splits
        clean = {first.parts[a].basis, second.parts[b].basis} <= {"held_out", "outside"}
        same = first.shown(a) == second.shown(b)
        return (
            clean,
            clean and HOLDOUT in splits,
            same and first.shown(a) != "train",
            len(shared[splits]),
        )

    for a, b in sorted(shared, key=worth, reverse=True):
        yield _test(first, a, second, b, shared[a, b])


def _shared_rows(ours: pa.Table, theirs: pa.Table) -> list[tuple[int, int]]:
    """Positions of the same rows. IDs count only where they agree, as files may renumber them."""
    if set(ours["expression"].unique().to_pylist()).isdisjoint(
        theirs["expression"].unique().to_pylist()
    ):
        return []
    best: list[tuple[int, int]] = []
    for columns in (["id", "expression", "target"], ["expression", "target"]):
        if len(best) < min(len(ours), len(theirs)):
            left, right = _positions(ours, columns), _positions(theirs, columns)
            best = max(best, [(left[key], right[key]) for key in left if key in right], key=len)
    return best


def _positions(rows: pa.Table, columns: list[str]) -> dict[Hashable, int]:
    """By these columns. Copies of a sentence are numbered by label and ID, not as they stand."""
    keys = list(zip(*rows.select(columns).to_pydict().values(), strict=True))
    order = rows.select(["label", "id"]).append_column("place", [np.arange(len(rows))])
    positions, copies = dict[Hashable, int](), Counter[Hashable]()
    for place in order.sort_by([("label", "ascending"), ("id", "ascending")])["place"].to_pylist():
        copies[keys[place]] += 1
        positions[keys[place], copies[keys[place]]] = place
    return positions


def _test(first: System, a: str, second: System, b: str, shared: list[tuple[int, int]]) -> Pair:
    systems, parts = (first, second), (first.parts[a], second.parts[b])
    sides = [part.rows.take(places) for part, places in zip(parts, np.array(shared).T, strict=True)]
    split = " / ".join(dict.fromkeys([first.shown(a), second.shown(b)]))
    labelled = [rows for rows, part in zip(sides, parts, strict=True) if part.is_labelled]
    judge = Judge(labelled[0], seed=min(first.seed, second.seed))
    if differing := int((judge.gold != labelled[-1]["label"].to_numpy()).sum()):
        raise InputError(
            f"{first.name} and {second.name} have different true labels for {differing:,} rows of "
            f'{split}. Give "idiomsearch compare" the right ones with --gold FILE.'
        )
    ours, theirs = (rows["predicted"].to_numpy() for rows in sides)
    gap = judge.difference(ours, theirs, widen=max(part.widen for part in parts))
    caveats = []
    for system, part in zip(systems, parts, strict=True):
        if part.basis in _CAVEATS:
            caveats.append(f"{system.name}: {_CAVEATS[part.basis]}")
        if len(shared) < len(part.rows):
            caveats.append(
                f"{system.name}: {len(shared):,} of its {len(part.rows):,} rows are shared."
            )
    if first.data.setting != second.data.setting:
        shot = next(system for system in systems if system.data.setting == "one_shot")
        caveats.append(f"{shot.name}: It is one-shot, so it saw examples of these expressions.")
    names = [first.name, second.name]
    leader = int(gap.difference < 0)
    verdict = "They give every row the same label."
    if (ours != theirs).any():
        verdict = _verdict(names[leader], names[1 - leader], gap, judge, parts[leader].basis)
    return Pair(
        first=first.name,
        second=second.name,
        split=split,
        rows=len(shared),
        expressions=judge.expression_count,
        first_f1=macro_f1(judge.gold, ours),
        second_f1=macro_f1(judge.gold, theirs),
        difference=gap.difference,
        interval=None if gap.low is None or gap.high is None else (gap.low, gap.high),
        p=gap.p_value,
        first_basis=parts[0].basis,
        second_basis=parts[1].basis,
        verdict=verdict,
        caveats=tuple(caveats),
    )


def _verdict(leader: str, other: str, gap: Difference, judge: Judge, basis: Basis) -> str:
    count = judge.expression_count
    if gap.p_value is None:
        return (
            "There is no test, as it needs to know each row's expression, and two or more of them. "
            "A file gives them in a column named MWE."
        )
    if count < MIN_EXPRESSIONS:
        return f"{count} expressions are too few to tell {leader} from {other}."
    if gap.p_value >= LEVEL:
        return (
            f"{leader} and {other} can't be told apart on these {count:,} expressions. "
            "That doesn't show that they are equally good."
        )
    if basis == "selected":
        return (
            f"{leader} scores higher than {other}, but these rows chose its checkpoints, so part "
            "of its lead may be luck. Compare them on held-out rows."
        )
    return f"{leader} is better than {other} on these {count:,} expressions, by more than chance."
