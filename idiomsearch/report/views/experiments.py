"""Several experiments side by side."""

from collections.abc import Iterator, Sequence

import numpy as np

from idiomsearch.report.blocks import Basis, Cell, Link, Seconds, Table, interval, number
from idiomsearch.report.contenders import Runs
from idiomsearch.report.predictions import Split
from idiomsearch.report.results import Results
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, method
from idiomsearch.report.views.held_out import PAIRED_NOTE, contenders, paired_cells, rough_intervals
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
    everyone = [runs for runs in map(Runs, experiments) if runs.all]
    for name in dict.fromkeys(name for runs in everyone for name in runs.results.splits):
        yield _on_split(name, [runs for runs in everyone if name in runs.results.splits])


def _on_split(name: str, everyone: Sequence[Runs]) -> Table:
    """Each experiment's leading system, paired with the first's where the rows are the same."""
    splits = [runs.results.splits[name] for runs in everyone]
    languages = sorted({language for split in splits for language in split.languages})
    leaders = [next(iter(contenders(runs).items())) for runs in everyone]
    reference = everyone[0].probabilities(leaders[0][1], splits[0])
    rows: list[list[Cell]] = []
    for runs, split, (label, system) in zip(everyone, splits, leaders, strict=True):
        ours = runs.probabilities(system, split)
        score, same = split.score(ours), _same_rows(split, splits[0])
        gap = split.difference(ours, reference) if same and rows else None
        rows.append(
            [
                runs.results.name,
                label,
                interval(score),
                *(number(score.by_language.get(key) if score else None) for key in languages),
                *(paired_cells(gap) if same else ["other data", None]),
            ]
        )
    first = everyone[0].results.name
    columns = ["Experiment", "System", "All", *languages, f"Against {first}", "p"]
    basis: list[Basis] = [splits[0].basis]
    note = PAIRED_NOTE.replace("the first less that of the second", "each less that of the first")
    note += rough_intervals(splits[:1])
    return Table(f"experiments_{name}", f"Experiments on {name}", columns, rows, note, basis)


def _same_rows(first: Split, second: Split) -> bool:
    columns = ["id", "mwe", "target"]
    same_labels = np.array_equal(first.gold, second.gold)
    return same_labels and bool(first.rows.select(columns).equals(second.rows.select(columns)))
