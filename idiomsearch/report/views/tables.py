"""The page "Paper tables": a results section, and then the tables of Hitachi and NEAMER."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.examples import IDIOMATIC, SELECT, TEST, TRAIN, TRAINED_ON, labels_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.ensemble.candidates import member_of
from idiomsearch.evaluation.scoring import caveats_of, difference, score
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import System
from idiomsearch.experiment.caveats import merged
from idiomsearch.experiment.ensembles import ESTIMATED
from idiomsearch.experiment.scores import Score
from idiomsearch.report.blocks import Note
from idiomsearch.report.lineup import Lineup
from idiomsearch.report.plots import PALETTE, Block, Marks, Plot, log_axis, y_axis
from idiomsearch.report.results import Results
from idiomsearch.report.views import contrasts
from idiomsearch.report.views.stability import by_model, success, success_note
from idiomsearch.tables.ablation import ablation_tables, learning_curve
from idiomsearch.tables.ensemble import member_cell, method
from idiomsearch.tables.leaderboard import configuration_link
from idiomsearch.tables.main import main_tables
from idiomsearch.tables.scores import INTERVAL_NOTE, differences_table, part_columns
from idiomsearch.tables.table import Cell, Column, Number, Table, cell_text, interval, number
from idiomsearch.tables.transfer import transfer_table

_MODELS_WITHOUT_ENSEMBLE = 7
_MISTAKES = 10
_CONFIGURATIONS = 10


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    lineup = Lineup(results)
    if not lineup.runs or not results.sets:
        yield Note(f"There are no tables of scores, as {results.lack or 'no set has labels'}.")
    else:
        if all(on.role == SELECT for on in results.sets.values()):
            yield Note(
                f"Every score here is on {results.chosen_on}, which took part in selection. For "
                'scores that did not, search with --test FILE, or give "idiomsearch report" '
                "--gold SPLIT=FILE.",
                "warning",
            )
        for table in results_section(results):
            yield table
            if table.name == "learning_curve":
                yield _curve(table)
        yield _predictors(lineup)
        for split in results.sets.values():
            yield _by_language(lineup, split)
        yield from contrasts.build(lineup)
        yield _models(lineup)
        yield from _held_out(lineup)
        yield from _locality(lineup)
    yield _success(results)
    yield _label_counts(results)


def results_section(results: Results) -> list[Table]:
    home, trials = results.home, results.trials
    tables = [
        *main_tables(home, trials, results.ensembles, results.outsiders),
        *ablation_tables(home, trials),
        transfer_table(home, trials),
        learning_curve(home, trials),
    ]
    return [table for table in tables if table.rows]


def _curve(table: Table) -> Plot:
    columns: Any = zip(table.columns, *table.rows, strict=True)
    _, (label, *sizes), _, *sets = columns
    marks = []
    for turn, (name, *scores) in enumerate(sets):
        colour, shift = PALETTE[turn % len(PALETTE)], 1.03 ** (turn - (len(sets) - 1) / 2)
        shown = [(size * shift, f1) for size, f1 in zip(sizes, scores, strict=True) if f1]
        points, tips = [(x, f1.value) for x, f1 in shown], [cell_text(f1) for _, f1 in shown]
        marks += [Marks("line", [(x, n.low), (x, n.high)], colour) for x, n in shown if n.low]
        marks += [Marks("line", points, colour), Marks("dots", points, colour, name, tips)]
    x = replace(log_axis(label, sizes), ticks=[(size, f"{size:,}") for size in sorted(set(sizes))])
    note = f"{table.note} Each vertical line is such an interval."
    return Plot(table.name, table.title, x, y_axis("Macro F1", marks), marks, note, table.caveats)


def _predictors(lineup: Lineup) -> Table:
    """Hitachi's Table 4."""
    results, run = lineup.results, lineup.runs[0]
    best = results.home.of_runs(f"best trial ({run.name})", [run.trials])
    systems, records = [best, *lineup.ensembles], lineup.ensembles.values()
    by_set = {s.title: [score(one, s) for one in systems] for s in results.sets.values()}
    estimates = [(r.scores if rules else r.without_rules).get(ESTIMATED) for r, rules in records]
    estimates.insert(0, _estimate_of_best(lineup))
    by_set[f"{results.chosen_on.capitalize()}, estimated"] = estimates
    columns = [
        Column("System", [system.name for system in systems]),
        Column("Approach", ["no ensemble", *(method(r, rules=rules) for r, rules in records)]),
        Column("Members", [1, *(len(record.members) for record, _ in records)]),
        *(Column(name, list(map(interval, own)), optional=True) for name, own in by_set.items()),
    ]
    caveats = {
        system.name: [caveat for found in row if found for caveat in found.caveats]
        for system, *row in zip(systems, *by_set.values(), strict=True)
    }
    note = f"{INTERVAL_NOTE} The best trial is the best {lineup.ranked_by}."
    return Table.of("systems", "Systems", columns, note, merged(caveats))


def _estimate_of_best(lineup: Lineup) -> Score | None:
    """That of picking the best trial by F1, if an ensemble has it: it takes seconds to work out."""
    for record in lineup.results.ensembles.values():
        own = not any(member.experiment or member.file for member in record.members)
        plain = not record.rules.applied and lineup.results.manifest.space.search.objective == "f1"
        if own and plain and record.candidates == len(lineup.runs):
            return next((row.estimated for row in record.comparison if row.method == "best"), None)
    return None


def _f1_columns(systems: list[System], on: Set, prefix: str = "") -> list[Column]:
    """On all rows, by language, and on seen and unseen expressions if the set has both."""
    scores = [score(system, on) for system in systems]
    whole = "all" if prefix else "All"
    parts = [{whole: s.f1} | s.by_language | s.by_exposure if s else {} for s in scores]
    return [c._replace(name=f"{prefix} {c.name}".strip()) for c in part_columns(parts)]


def _by_language(lineup: Lineup, on: Set) -> Table:
    """NEAMER's Table 6."""
    leaders = lineup.leaders(on)
    columns = [Column("System", [system.name for system in leaders]), *_f1_columns(leaders, on)]
    title, caveats = f"Macro F1 by language on {on.name}", caveats_of(leaders, on)
    note = f"For each model, the row shows its best run {lineup.ranked_by}."
    return Table.of(f"languages_{on.name}", title, columns, note, caveats, wide=False)


def _models(lineup: Lineup) -> Table:
    """Hitachi's Table 9."""
    results, home = lineup.results, lineup.results.home
    named = {m.name: m for record in results.ensembles.values() for m in record.members}
    best = (member_of(run.trials, home.manifest) for run in lineup.runs[:_MODELS_WITHOUT_ENSEMBLE])
    members, parameters = list(named.values() or best), results.parameters
    systems = [home.of_member(member) for member in members]
    own = [() if member.experiment else home.trials_of(member) for member in members]
    columns = [
        Column("Model", list(map(member_cell, members))),
        *parameters.columns([trials[0].configuration if trials else None for trials in own]),
        Column("Seed", [None if member.file else str(member.seed) for member in members]),
        *(c for on in results.sets.values() for c in _f1_columns(systems, on, on.title)),
    ]
    title = "Models in the ensembles" if named else "Best models"
    caveats = caveats_of(systems, *results.sets.values())
    return Table.of("models", title, columns, "Macro F1.", caveats)


def _success(results: Results) -> Table:
    """NEAMER's Table 4."""
    rows = [(model, success(own)) for model, own in by_model(results).items()]
    note, empty = success_note(results), "No trial has finished training."
    return Table("success", "Training success", ["Model", "Success"], rows, note, (), False, empty)


def _held_out(lineup: Lineup) -> Iterator[Table]:
    """For each test set, the spread over seeds, and paired comparisons."""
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


def _label_counts(results: Results) -> Table:
    """NEAMER's Table 2. With cross-validation, the rows of the folds are training rows too."""
    train = Set(TRAIN, TRAIN, results.home.examples.filter(TRAINED_ON))
    groups = {name: train.feature(feature) for feature, name in FEATURES.items()}
    rows: list[list[Cell]] = []
    for name, kept in ({"All": np.ones(len(train.gold), dtype=bool)} | groups).items():
        if kept is None:
            rows.append([f"{name} (not tagged)", None, None, None])
        else:
            total, idiomatic = int(kept.sum()), int((train.gold[kept] == IDIOMATIC).sum())
            rows.append([name, total, idiomatic, total - idiomatic])
    columns = ["Feature", "Total", "Idiomatic", "Not idiomatic"]
    return Table("feature_labels", "Training labels by locality feature", columns, rows, wide=False)


def _locality(lineup: Lineup) -> Iterator[Table]:
    for split in lineup.results.sets.values():
        if leaders := lineup.leaders(split):
            predictors = {system.name: system.probabilities(split) for system in leaders}
            for table in (_by_feature(split, predictors), _confusion(split, predictors)):
                yield replace(table, caveats=caveats_of(leaders, split))
            if lineup.results.options.text:
                yield _mistakes(split, *next(iter(predictors.items())))


def _by_feature(split: Set, predictors: dict[str, Probabilities]) -> Table:
    """NEAMER's Table 10."""
    right = [labels_of(probabilities) == split.gold for probabilities in predictors.values()]
    rows: list[list[Cell]] = []
    for feature, name in FEATURES.items():
        if (kept := split.feature(feature)) is not None and kept.any():
            rows.append([name, int(kept.sum()), *(Number(each[kept].mean()) for each in right)])
    name, title = f"features_{split.name}", f"Micro F1 by locality feature on {split.name}"
    note = "Each score is on the rows that have the feature. Micro F1 equals accuracy here."
    columns, empty = ["Feature", "Rows", *predictors], "No row has a locality feature."
    return Table(name, title, columns, rows, note, wide=len(predictors) > 2, empty=empty)


def _confusion(split: Set, predictors: dict[str, Probabilities]) -> Table:
    """NEAMER's Table 11."""
    kept, which, note = split.feature("entity"), "named entities", ""
    if kept is None:
        kept, which = split.feature("capitalised"), "capitalised expressions"
        note = "This experiment did not tag named entities, so capitalised rows are used instead."
    rows: list[list[Cell]] = []
    for predictor, probabilities in predictors.items() if kept is not None and kept.any() else ():
        for gold, name in LABEL_NAMES.items():
            said = labels_of(probabilities)[(split.gold == gold) & np.asarray(kept)]
            rows.append([predictor, name, *(int((said == label).sum()) for label in LABEL_NAMES)])
    columns = ["System", "Gold", *(f"Called {name}" for name in LABEL_NAMES.values())]
    title = f"Confusion matrix for {which} on {split.name}"
    name, empty = f"entity_confusion_{split.name}", f"These rows have no {which}."
    return Table(name, title, columns, rows, note, wide=False, empty=empty, keys=2)


def _mistakes(split: Set, predictor: str, probabilities: Probabilities) -> Table:
    wrong = np.flatnonzero(labels_of(probabilities) != split.gold)
    worst = wrong[np.argsort(-abs(probabilities[wrong] - 0.5), kind="stable")][:_MISTAKES]
    rows, given = split.rows.take(worst).to_pydict(), probabilities[worst].tolist()
    columns = [
        *map(Column, ("ID", "Expression", "Sentence"), (rows["id"], rows["mwe"], rows["target"])),
        Column("Gold", [LABEL_NAMES[label] for label in rows["label"]]),
        Column("P(idiomatic)", list(map(Number, given))),
    ]
    name, title = f"mistakes_{split.name}", f"The most confident mistakes on {split.name}"
    note = f"The system is {predictor}."
    if predictor.endswith("+ rules") and {0, 1}.intersection(given):
        note += " A rule gives a probability of 0 or 1."
    return Table.of(name, title, columns, note, empty="The system makes no mistake.")
