"""What only a held-out split can tell: the spread over seeds, and paired comparisons."""

from collections.abc import Iterable, Iterator

from idiomsearch.ensemble.candidates import Candidate
from idiomsearch.ensemble.judge import MIN_EXPRESSIONS
from idiomsearch.experiment.ensembles import Difference
from idiomsearch.report.blocks import Cell, Table, interval, number
from idiomsearch.report.contenders import Contender, Runs
from idiomsearch.report.predictions import Split
from idiomsearch.report.views.leaderboard import configuration_link

PAIRED_NOTE = (
    "Macro F1 of the first less that of the second, with a 95% interval and a two-sided p-value "
    "from a paired bootstrap over whole expressions, not corrected for multiple comparisons."
)
_CONFIGURATIONS = 10


def build(runs: Runs) -> Iterator[Table]:
    for split in runs.results.splits.values():
        if split.basis == "held_out":
            yield _seeds(runs, split)
            yield _paired(runs, split)


def contenders(runs: Runs) -> dict[str, Contender]:
    """Each ensemble, then the run that was best on dev for each model. By label."""
    best = runs.best_by(runs.results.parameters.model)
    return {**runs.ensembles(), **{f"{model} ({run.name})": run for model, run in best.items()}}


def rough_intervals(splits: Iterable[Split]) -> str:
    """A sentence to follow a caption, if a split has too few expressions for the bootstrap."""
    few = [s for s in splits if 1 < s.judge.expression_count < MIN_EXPRESSIONS]
    counts = ", ".join(f"{split.name} has {split.judge.expression_count}" for split in few)
    return f" Intervals on so few expressions ({counts}) are not to be trusted." if few else ""


def paired_cells(gap: Difference | None) -> list[Cell]:
    """The difference and its p-value."""
    return [interval(gap), number(gap.p_value if gap else None)]


def _seeds(runs: Runs, split: Split) -> Table:
    rows: list[list[Cell]] = []
    for standing in runs.standings[:_CONFIGURATIONS]:
        scores = runs.scores(standing, split)
        rows.append(
            [
                configuration_link(standing),
                runs.mean(standing, split),
                number(min(scores, default=None)),
                number(max(scores, default=None)),
                len(scores),
                standing.collapsed,
                *runs.results.parameters.cells(standing.configuration),
            ]
        )
    columns = ["Configuration", split.title, "Lowest", "Highest", "Runs", "Collapsed"]
    return Table(
        f"seeds_{split.name}",
        f"Spread over seeds on {split.name}",
        columns + runs.results.parameters.headers,
        rows,
        "Mean macro F1 ± standard deviation over the complete runs of the best configurations, "
        "in their order on dev.",
        [split.basis],
    )


def _paired(runs: Runs, split: Split) -> Table:
    systems = contenders(runs)
    listed = {system.name for system in systems.values() if isinstance(system, Candidate)}
    for head, run in runs.best_by(lambda configuration: configuration.head).items():
        if run.name not in listed:
            systems[f"{head} head ({run.name})"] = run
    (first, ours), *others = ((n, runs.probabilities(s, split)) for n, s in systems.items())
    rows: list[list[Cell]] = [
        [first, second, *paired_cells(split.difference(ours, theirs))] for second, theirs in others
    ]
    return Table(
        f"paired_{split.name}",
        f"Paired comparisons on {split.name}",
        ["First", "Second", "Difference", "p"],
        rows,
        PAIRED_NOTE + rough_intervals([split]),
        [split.basis],
        empty="There is only one system.",
    )
