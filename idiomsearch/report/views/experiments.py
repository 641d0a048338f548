"""The page "Compare": experiments, their ensembles and files of predictions, side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from idiomsearch.errors import InputError
from idiomsearch.evaluation.scoring import score
from idiomsearch.evaluation.systems import System
from idiomsearch.experiment.fold_sets import ranked_runs
from idiomsearch.experiment.scores import Score
from idiomsearch.report.blocks import Note
from idiomsearch.report.comparison import best_run, pairs_of
from idiomsearch.report.results import ENSEMBLE, Results
from idiomsearch.report.views.stability import collapse_rate
from idiomsearch.tables.ensemble import method
from idiomsearch.tables.scores import differences_table, scores_table
from idiomsearch.tables.table import Column, Link, Seconds, Table


def build(experiments: Sequence[Results]) -> Iterator[Table | Note]:
    names = [results.name for results in experiments]
    columns = [
        Column("Experiment", [Link(n, {"experiment": n, "view": "progress"}) for n in names]),
        Column("Setting", [r.manifest.space.data.setting.replace("_", "-") for r in experiments]),
        Column("Trials", [len(results.trials) for results in experiments]),
        Column("Complete", [results.count("complete") for results in experiments]),
        Column("Collapsed", list(map(collapse_rate, experiments))),
        Column("Compute", [Seconds(sum(t.outcome.seconds for t in r.trials)) for r in experiments]),
        Column("Ensemble", [next(map(method, r.ensembles.values()), None) for r in experiments]),
    ]
    yield Table.of("experiments", "Experiments", columns)

    systems = [system for results in experiments for system in _systems(results)]
    systems += {s.name: s for results in experiments[::-1] for s in results.outsiders}.values()
    if len(systems) < 2:
        yield Note("To compare, build another ensemble, or name more experiments or predictions.")
    scores, pairs, unpaired = defaultdict[str, dict[str, Score]](dict), defaultdict(list), []
    for system in systems:
        for on in system.sets.values():
            if found := score(system, on):
                scores[on.name][system.name] = found
    for first, second in itertools.combinations(systems, 2):
        try:
            shared = pairs_of(first, second)
        except InputError as error:
            unpaired.append(str(error))
            continue
        for pair in shared:
            pairs[pair.split].append(pair)
        if not shared:
            unpaired.append(f"{first.name} and {second.name} share no labelled row.")
    for name, own in scores.items():
        keys = [Column("System", list(own))]
        yield scores_table(f"experiments_{name}", f"Experiments on {name}", keys, [*own.values()])
    for name, tested in pairs.items():
        slug, title = f"compared_{name.replace(' / ', '_')}", f"Paired comparisons on {name}"
        yield differences_table(slug, title, tested, verdicts=True)
    if unpaired:
        yield Note("\n".join(unpaired))


def _systems(results: Results) -> Iterator[System]:
    """Each ensemble, or failing those the best trial."""
    for name in results.ensembles:
        system = results.system(ENSEMBLE + name)
        yield replace(system, name=f"{results.name}:{name}", sets=results.sets)
    if not results.ensembles and (runs := ranked_runs(results.trials, results.manifest.space)):
        best = best_run(results.home, f"{results.name} (best trial)", runs)
        yield replace(best, sets=results.sets)
