"""Paper tables for test sets: the spread over seeds, and paired comparisons."""

from collections.abc import Iterator

from idiomsearch.data.examples import TEST
from idiomsearch.evaluation.scoring import caveats_of, difference
from idiomsearch.evaluation.sets import Set
from idiomsearch.report.lineup import Lineup
from idiomsearch.tables.leaderboard import configuration_link
from idiomsearch.tables.scores import differences_table
from idiomsearch.tables.table import Column, Table, number

_CONFIGURATIONS = 10


def build(lineup: Lineup) -> Iterator[Table]:
    for on in lineup.results.sets.values():
        if on.role == TEST and (leaders := lineup.leaders(on, heads=True)):
            yield _seeds(lineup, on)
            pairs = [difference(leaders[0], other, on) for other in leaders[1:]]
            yield differences_table(f"paired_{on.name}", f"Paired comparisons on {on.name}", pairs)


def _seeds(lineup: Lineup, on: Set) -> Table:
    shown = lineup.standings[:_CONFIGURATIONS]
    scores = [lineup.scores(standing, on) for standing in shown]
    columns = [
        Column("Configuration", list(map(configuration_link, shown))),
        Column(on.title, [lineup.mean(standing, on) for standing in shown]),
        Column("Lowest", [number(min(each, default=None)) for each in scores]),
        Column("Highest", [number(max(each, default=None)) for each in scores]),
        Column("Runs", list(map(len, scores))),
        Column("Collapsed", [standing.count("collapsed") for standing in shown]),
        *lineup.results.parameters.columns([standing.configuration for standing in shown]),
    ]
    note = f"{lineup.means_note(shown)} The rows are the best configurations {lineup.ranked_by}."
    caveats = caveats_of(map(lineup.seeds, shown), on)
    return Table.of(f"seeds_{on.name}", f"Spread over seeds on {on.name}", columns, note, caveats)
