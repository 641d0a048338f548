"""Paper tables for held-out splits: the spread over seeds, and paired comparisons."""

from collections.abc import Iterable, Iterator, Sequence

from idiomsearch.ensemble.judge import MIN_EXPRESSIONS
from idiomsearch.metrics import Difference
from idiomsearch.report.blocks import Cell, Number, Table, configuration_link, interval, number
from idiomsearch.report.lineup import Lineup
from idiomsearch.report.predictions import Split

PAIRED_NOTE = (
    "Macro F1 of the first minus that of the second, with a 95% interval and a two-sided p-value "
    "from a paired bootstrap over whole expressions, not corrected for multiple comparisons."
)
PAIR_COLUMNS = ("First", "Second", "Difference", "p")
_CONFIGURATIONS = 10


def build(lineup: Lineup) -> Iterator[Table]:
    for split in lineup.results.splits.values():
        if split.basis == "held_out":
            yield _seeds(lineup, split)
            yield _paired(lineup, split)


def rough_intervals(splits: Iterable[Split]) -> str:
    """A sentence to follow a caption, if a split has too few expressions for the bootstrap."""
    few = [s for s in splits if 1 < s.judge.expression_count < MIN_EXPRESSIONS]
    counts = ", ".join(f"{split.name} has {split.judge.expression_count}" for split in few)
    return f" Intervals on so few expressions ({counts}) are not to be trusted." if few else ""


def means_note(rows: Sequence[Sequence[Cell]]) -> str:
    """What the means in these rows are. It mentions a spread only if one is shown."""
    spread = any(isinstance(c, Number) and c.spread is not None for row in rows for c in row)
    return f"Mean macro F1{' ± standard deviation' * spread} over the complete runs."


def paired_cells(gap: Difference | None) -> list[Cell]:
    """The difference and its p-value."""
    return [interval(gap), number(gap.p_value if gap else None)]


def _seeds(lineup: Lineup, split: Split) -> Table:
    rows: list[list[Cell]] = []
    for standing in lineup.standings[:_CONFIGURATIONS]:
        scores = lineup.scores(standing, split)
        rows.append(
            [
                configuration_link(standing),
                lineup.mean(standing, split),
                number(min(scores, default=None)),
                number(max(scores, default=None)),
                len(scores),
                standing.collapsed,
                *lineup.results.parameters.cells(standing.configuration),
            ]
        )
    columns = ["Configuration", split.title, "Lowest", "Highest", "Runs", "Collapsed"]
    columns += lineup.results.parameters.headers
    note = means_note(rows) + lineup.folds_note()
    note += f" The rows are the best configurations {lineup.ranked_by}, in order."
    return split.table("seeds", f"Spread over seeds on {split.name}", columns, rows, note)


def _paired(lineup: Lineup, split: Split) -> Table:
    (first, ours), *others = lineup.leaders(split, heads=True).items()
    rows = []
    for name, theirs in others:
        # The lower of their two seeds, as in `pairs`, so that "Compare" gives the same interval.
        sides = (lineup.as_scored_by(side, split) for side in (first, name))
        seeded = min(sides, key=lambda side: side.judge.seed)
        rows.append([first, name, *paired_cells(seeded.difference(ours, theirs))])
    title, note = f"Paired comparisons on {split.name}", PAIRED_NOTE + rough_intervals([split])
    empty = "There is only one system."
    return split.table("paired", title, PAIR_COLUMNS, rows, note, empty=empty, keys=2)
