"""What each change to a configuration costs, and how the score grows with the training data."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from idiomsearch.data.examples import SELECT, TRAINED_ON
from idiomsearch.data.splits.sampling import nested_sample
from idiomsearch.errors import count_of
from idiomsearch.evaluation.scoring import caveats_of, corrected, difference, score
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.ablation import changed, describe_change
from idiomsearch.experiment.fold_sets import FoldSet, runs_by_seed
from idiomsearch.experiment.records import Trial
from idiomsearch.tables.scores import INTERVAL_NOTE, TEST_NOTE, test_columns
from idiomsearch.tables.table import Column, Number, Table, interval, over_seeds

SHARE = "train_share"


def ablation_tables(home: Systems, trials: Sequence[Trial]) -> Iterator[Table]:
    """One for each labelled set. Any configuration after the first has its ID in their names."""
    runs, suffix = runs_by_seed(trials, home.space), False
    for config_id, changes in home.manifest.ablations.items():
        if not runs[config_id] or not (changes := tuple(c for c in changes if SHARE not in c)):
            continue
        first = next(iter(runs[config_id].values())).trials[0]
        base = first.configuration
        others = {describe_change(base, c): runs[changed(base, c).config_id] for c in changes}
        seeds = [s for s in runs[config_id] if any(s in own for own in others.values())]
        start, *systems = (
            home.of_runs(name, [own[seed].trials for seed in seeds or own])
            for name, own in ({"nothing": runs[config_id]} | others).items()
            if own and all(seed in own for seed in seeds)
        )
        note = (
            f"Each row changes one thing in configuration {first.config_id}, and is trained on the "
            f"same {count_of(len(seeds or runs[config_id]), 'seed')}"
            f"{' and folds' if home.space.data.folds else ''} with no new tuning. ± is the "
            f"standard deviation over seeds, which the test allows for. {TEST_NOTE}"
        )
        if any(trial.reseed_of for run in runs[config_id].values() for trial in run.trials):
            note += " The first row's seeds replace some that collapsed, which favours it."
        if lacking := [name for name in others if name not in (one.name for one in systems)]:
            note += f" Not complete on every seed: {'; '.join(lacking)}."
        for on in filter(start.covers, home.labelled.values()):
            shown = [start, *(one for one in systems if one.covers(on))]
            if systems and len(shown) == 1:  # the set was added after the ablation
                continue
            gaps = corrected([difference(one, start, on) for one in shown[1:]])
            columns = [
                Column("Change", [one.name for one in shown]),
                Column("Macro F1", [over_seeds(score(one, on)) for one in shown]),
                *test_columns("Difference", [None, *gaps]),
            ]
            bias = " These rows chose the first row, which favours it." if on.role == SELECT else ""
            name = f"ablation_{on.name}{f'_{first.config_id}' if suffix else ''}"
            title = f"Ablation on {on.name}"
            yield Table.of(name, title, columns, note + bias, caveats_of(shown, on))
        suffix = True


def learning_curve(home: Systems, trials: Sequence[Trial]) -> Table:
    """Of the configuration that was trained on the most shares, and among those the best."""
    curves = defaultdict[str, dict[float, list[FoldSet]]](dict)
    for by_seed in runs_by_seed(trials, home.space).values():
        configuration = (runs := list(by_seed.values()))[0].trials[0].configuration
        curves[changed(configuration, {SHARE: 1}).config_id][configuration.train_share] = runs

    def worth(name: str) -> tuple[int, float]:
        return len(curve := curves[name]), curve[max(curve)][0].scored(home.space).score

    if len(curves[name := max(curves, key=worth, default="")]) < 2:
        return Table("learning_curve", "Learning curve", [], [])
    curve = dict(sorted(curves[name].items()))
    systems = [home.of_runs(f"{s:.1%}", [run.trials for run in runs]) for s, runs in curve.items()]
    sets = [on for on in home.labelled.values() if all(one.covers(on) for one in systems)]
    columns = [
        Column("Share", [Number(share, text=f"{100 * share:g}%") for share in curve]),
        Column("Training rows", [_training_rows(home, runs) for runs in curve.values()]),
        Column("Seeds", list(map(len, curve.values()))),
        *(Column(on.title, [interval(score(one, on)) for one in systems]) for on in sets),
    ]
    note = (
        f"Configuration {name}, trained on a share of the training expressions. Each seed draws "
        "its own samples, in which a larger one holds the smaller. Rows and scores are means over "
        f"the seeds. {INTERVAL_NOTE}"
    )
    own = (t for t in trials if changed(t.configuration, {SHARE: 1}).config_id == name)
    if lost := sorted({t.configuration.train_share for t in own if t.status != "complete"}):
        shares = ", ".join(f"{100 * share:g}%" for share in lost)
        note += (
            f" Trials that collapsed or didn't end are left out at {shares}, which favours those."
        )
    return Table.of("learning_curve", "Learning curve", columns, note, caveats_of(systems, *sets))


def _training_rows(home: Systems, runs: Sequence[FoldSet]) -> int:
    def of(trial: Trial) -> int:
        elsewhere = pc.field("fold").is_null() | (pc.field("fold") != (trial.fold or 0))
        rows = home.examples.filter(TRAINED_ON & elsewhere)
        return int(nested_sample(rows, trial.configuration.train_share, trial.planned_seed).sum())

    return round(statistics.fmean(of(trial) for run in runs for trial in run.trials))
