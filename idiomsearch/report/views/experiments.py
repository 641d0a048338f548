"""Several experiments side by side."""

from collections.abc import Iterator, Sequence

import numpy as np

from idiomsearch.report.blocks import Cell, Link, Seconds, Table, interval, number
from idiomsearch.report.lineup import Lineup
from idiomsearch.report.predictions import Split
from idiomsearch.report.results import Results
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, method
from idiomsearch.report.views.held_out import PAIRED_NOTE, paired_cells, rough_intervals
from idiomsearch.report.views.stability import collapse_rate


def build(experiments: Sequence[Results]) -> Iterator[Table]:
    rows: list[list[Cell]] = [
        [
            Link(results.name, {"experiment": results.name, "view": "progress"}),
            results.manifest.space.data.setting.replace("_", "-"),
            len(results.trials),
            results.count("complete"),
            collapse_rate(results),
            Seconds(sum(trial.outcome.seconds for trial in results.trials)),
            next(map(method, results.ensembles.values()), None),
            interval(next((r.scores.estimated for r in results.ensembles.values()), None)),
        ]
        for results in experiments
    ]
    columns = ["Experiment", "Setting", "Trials", "Complete", "Collapsed", "Compute"]
    columns += ["Ensemble", "Dev, estimated"]
    yield Table("experiments", "Experiments", columns, rows, INTERVAL_NOTE, ["estimated"])
    everyone = [lineup for lineup in map(Lineup, experiments) if lineup.candidates]
    for name in dict.fromkeys(name for lineup in everyone for name in lineup.results.splits):
        yield _on_split(name, [lineup for lineup in everyone if name in lineup.results.splits])


def _on_split(name: str, everyone: Sequence[Lineup]) -> Table:
    """Each experiment's first predictor, compared with the first's if the rows are the same."""
    splits = [lineup.results.splits[name] for lineup in everyone]
    languages = sorted({language for split in splits for language in split.languages})
    pairs = list(zip(everyone, splits, strict=True))
    leaders = [next(iter(lineup.leaders(split).items())) for lineup, split in pairs]
    rows: list[list[Cell]] = []
    for (lineup, split), (label, ours) in zip(pairs, leaders, strict=True):
        score, same = split.score(ours), _same_rows(split, splits[0])
        gap = split.difference(ours, leaders[0][1]) if same and rows else None
        rows.append(
            [
                lineup.results.name,
                label,
                interval(score),
                *(number(score.by_language.get(key) if score else None) for key in languages),
                *(paired_cells(gap) if same else ["other data", None]),
            ]
        )
    first = everyone[0].results.name
    columns = ["Experiment", "System", "All", *languages, f"Against {first}", "p"]
    note = PAIRED_NOTE.replace("the first less that of the second", "each less that of the first")
    note += rough_intervals(splits[:1])
    return splits[0].table("experiments", f"Experiments on {name}", columns, rows, note)


def _same_rows(first: Split, second: Split) -> bool:
    columns = ["id", "mwe", "target"]
    same_labels = np.array_equal(first.gold, second.gold)
    return same_labels and bool(first.rows.select(columns).equals(second.rows.select(columns)))
