"""Tables of scores, and tables of differences."""

from collections.abc import Sequence

from idiomsearch.evaluation.scoring import corrected
from idiomsearch.experiment.caveats import distinct, merged
from idiomsearch.experiment.scores import Difference, Score
from idiomsearch.tables.table import Column, Number, Table, interval, number

INTERVAL_NOTE = "Macro F1 with a 95% bootstrap interval over whole expressions."
TEST_NOTE = (
    "The 95% interval and the two-sided p are from a permutation test over whole expressions. "
    "The corrected p allows for this table's number of tests, by Holm's method."
)
VERDICT_NOTE = (
    "A verdict is unclear if the corrected p is 0.05 or more, unfair if the lead rests on rows "
    "that trained or chose the leader, and untested with under ten expressions."
)


def scores_table(name: str, title: str, keys: Sequence[Column], scores: Sequence[Score]) -> Table:
    """`keys` name the rows. The first says whose each score is."""
    columns = [*keys, Column("Macro F1", list(map(interval, scores)))]
    for parts in zip(*((s.by_language, s.by_corpus, s.by_exposure) for s in scores), strict=True):
        columns += part_columns(parts)
    columns += [
        Column("Rows", [score.rows for score in scores]),
        Column("Seen rows", [score.seen_rows for score in scores], optional=True),
        Column("Calibration error", [number(s.calibration_error) for s in scores], optional=True),
    ]
    note = INTERVAL_NOTE
    if any(score.seen_rows for score in scores):
        note += " A row is seen if the system was trained on its expression."
    caveats = merged({str(key): s.caveats for key, s in zip(keys[0].cells, scores, strict=True)})
    return Table.of(name, title, columns, note, caveats, keys=len(keys))


def part_columns(rows: Sequence[dict[str, float]], *, minor: bool = False) -> list[Column]:
    """A column for each part, such as a language, that some row has a score on."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [Column(name, [number(row.get(name)) for row in rows], minor=minor) for name in names]


def p_value(p: float | None) -> Number | None:
    return None if p is None else Number(p, text="< 0.001" if p < 0.001 else "")


def test_columns(heading: str, gaps: Sequence[Difference | None]) -> list[Column]:
    return [
        Column(heading, list(map(interval, gaps))),
        Column("p", [p_value(gap.p) if gap else None for gap in gaps]),
        Column("Corrected p", [p_value(gap.corrected_p) if gap else None for gap in gaps]),
    ]


def differences_table(
    name: str, title: str, pairs: Sequence[Difference], note: str = "", *, verdicts: bool = False
) -> Table:
    pairs = corrected(pairs)
    columns = [
        Column("First", [pair.first for pair in pairs]),
        Column("Second", [pair.second for pair in pairs]),
        *test_columns("Difference", pairs),
    ]
    if verdicts:
        columns.append(Column("Shared rows", [pair.rows for pair in pairs]))
        columns.append(Column("Verdict", [pair.outcome for pair in pairs]))
        note += f" The verdict is on the first. {VERDICT_NOTE}"
    note = f"Macro F1 of the first minus that of the second. {TEST_NOTE} {note.strip()}".rstrip()
    caveats = distinct(caveat for pair in pairs for caveat in pair.caveats)
    return Table.of(name, title, columns, note, caveats, keys=2, empty="There is only one system.")
