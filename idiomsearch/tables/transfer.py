"""With a fold for each language or corpus: the scores on each, when it was left out."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from idiomsearch.data.examples import SELECT
from idiomsearch.data.splits.roles import fold_name
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.scoring import score
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.caveats import Caveat, merged
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.scores import Score
from idiomsearch.experiment.standings import standings
from idiomsearch.tables.table import Cell, Table, capitalised, over_seeds


def transfer_table(home: Systems, trials: Sequence[Trial]) -> Table:
    """For the best configuration. It has no rows if the folds are of another kind."""
    kind, names = str(home.space.data.folds), home.space.data.left_out
    best = next((s for s in standings(trials, home.space) if s.is_ranked), None)
    if best is None or not names:
        return Table("transfer", "Transfer", [], [])

    def scored(on: Set, folds: Sequence[int]) -> Score | None:
        runs = [[run.by_fold[fold] for fold in folds] for run in best.runs]
        exposure = functools.cache(lambda: Exposure.joined(map(home.left_by, runs[0])))
        return score(replace(home.of_runs("", runs), exposure=exposure, notes=notes), on)

    notes = tuple(note for note in home.notes(best.trials) if note.kind != "folds")
    rows: list[list[Cell]] = []
    caveats = defaultdict[str, list[Caveat]](list)
    for whole in home.labelled.values():
        own = np.array([fold_name(kind, value) for value in whole.rows[kind].to_pylist()])
        for fold, name in enumerate(names):
            if not len(on := whole.only(own == name)):
                continue
            others = [other for other in range(len(names)) if other != fold]
            without, within = scored(on, [fold]), None if on.role == SELECT else scored(on, others)
            rows.append([name, on.name, len(on), over_seeds(without), over_seeds(within)])
            obvious = "chosen_sentences" if on.role == SELECT else ""
            caveats[name] += [c for c in without.caveats if c.kind != obvious] if without else []
    columns = [capitalised(kind), "Set", "Rows", "Left out", "In training"]
    note = (
        f"Macro F1 of configuration {best.config_id} on each {kind}, with a 95% bootstrap interval "
        "over whole expressions, or as the mean ± standard deviation of several seeds. Left out: "
        f"by the model that was trained without that {kind}, whose rows in cross-validation still "
        "chose the checkpoint and the configuration. In training: by the other folds' models "
        "together."
    )
    return Table("transfer", f"Transfer by {kind}", columns, rows, note, merged(caveats), keys=2)
