"""The kinds of table that the two papers have, filled from this experiment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from idiomsearch.data.examples import DEV
from idiomsearch.experiment.ensembles import Score
from idiomsearch.report.blocks import Basis, Cell, Note, Table, interval, number
from idiomsearch.report.contenders import Runs
from idiomsearch.report.plots import Plot
from idiomsearch.report.predictions import Split
from idiomsearch.report.results import Results
from idiomsearch.report.views import contrasts, held_out, locality
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, member_cell, method
from idiomsearch.report.views.stability import SUCCESS_NOTE, judged, success

_MODELS_WITHOUT_ENSEMBLE = 7


def build(results: Results, route: Mapping[str, str]) -> Iterator[Note | Table | Plot]:
    runs = Runs(results)
    if not runs.all or not results.splits:
        yield Note("The tables of scores need a complete trial, and there is none.")
    else:
        if set(results.splits) == {DEV}:
            yield Note(
                "Every score here is on dev, which took part in selection. For scores that did "
                'not, run "idiomsearch report" with --gold SPLIT=FILE.',
                "warning",
            )
        yield _systems(runs)
        for split in results.splits.values():
            yield _by_language(runs, split)
        yield from contrasts.build(runs)
        yield _models(runs)
        yield from held_out.build(runs)
        yield from locality.scores(runs)
    yield _success(results)
    yield locality.label_counts(results)


def _systems(runs: Runs) -> Table:
    """Hitachi's Table 4."""
    results, best = runs.results, runs.all[0]
    splits = results.splits.values()
    rows: list[list[Cell]] = [
        [
            f"best trial ({best.name})",
            "no ensemble",
            1,
            *(interval(split.score(runs.probabilities(best, split))) for split in splits),
            interval(_estimate_of_the_best(runs)),
        ]
    ]
    for label, system in runs.ensembles().items():
        record = results.ensembles[system.name]
        rows.append(
            [
                label,
                method(record, rules=system.rules),
                len(record.members),
                *(interval(split.score(runs.probabilities(system, split))) for split in splits),
                interval((record.scores if system.rules else record.without_rules).estimated),
            ]
        )
    note = INTERVAL_NOTE + held_out.rough_intervals(splits)
    if any("pool" in record.rules.applied for record in results.ensembles.values()):
        note += " With the pool rule, a row's label depends on the other rows of its split."
    columns = ["System", "Approach", "Members", *(s.title for s in splits), "Dev, estimated"]
    basis: list[Basis] = [*results.bases, "estimated"]
    if not any(row[-1] for row in rows):
        columns, rows, basis = columns[:-1], [row[:-1] for row in rows], basis[:-1]
    return Table("systems", "Systems", columns, rows, note, basis)


def _estimate_of_the_best(runs: Runs) -> Score | None:
    """What picking the best run scores on expressions that didn't pick it, if that was measured."""
    for record in runs.results.ensembles.values():
        own = not any(member.experiment for member in record.members)
        if own and record.candidates == len(runs.all) and not record.rules.applied:
            return next((row.estimated for row in record.comparison if row.method == "best"), None)
    return None


def _by_language(runs: Runs, split: Split) -> Table:
    """NEAMER's Table 6."""
    rows: list[list[Cell]] = []
    for label, system in held_out.contenders(runs).items():
        scores = split.f1(runs.probabilities(system, split))
        rows.append([label, *(number(scores.get(name)) for name in ("", *split.languages))])
    title, columns = f"Macro F1 by language on {split.name}", ["System", "All", *split.languages]
    note = "A model's row is its single best run on dev."
    return Table(f"languages_{split.name}", title, columns, rows, note, [split.basis], wide=False)


def _models(runs: Runs) -> Table:
    """Hitachi's Table 9. A member of another experiment shows its scores alone."""
    results = runs.results
    splits, parameters = results.splits.values(), results.parameters

    def row(name: Cell, trial_id: str | None, seed: int, f1: list[dict[str, float]]) -> list[Cell]:
        trial = results.by_id.get(trial_id or "")
        values = parameters.cells(trial.configuration) if trial else [None] * len(parameters.varied)
        pairs = zip(splits, f1, strict=True)
        scores = [number(known.get(key)) for s, known in pairs for key in (*s.languages, "")]
        return [name, *values, str(seed), *scores]

    members = {m.name: m for record in results.ensembles.values() for m in record.members}
    rows = [
        row(
            member_cell(member),
            None if member.experiment else member.trial_ids[0],
            member.seed,
            [split.f1(results.member_probabilities(member, split)) for split in splits],
        )
        for member in members.values()
    ] or [
        row(
            run.name,
            run.trials[0].trial_id,
            run.trials[0].seed,
            [split.f1(runs.probabilities(run, split)) for split in splits],
        )
        for run in runs.all[:_MODELS_WITHOUT_ENSEMBLE]
    ]
    scores = [f"{split.title} {key}" for split in splits for key in (*split.languages, "all")]
    title = "Models in the ensembles" if members else "Best models"
    columns = ["Model", *parameters.headers, "Seed", *scores]
    return Table("models", title, columns, rows, "Macro F1.", results.bases)


def _success(results: Results) -> Table:
    """NEAMER's Table 4."""
    groups = defaultdict(list)
    for trial in judged(results):
        groups[results.parameters.model(trial.configuration)].append(trial)
    rows: list[list[Cell]] = [[model, success(trials)] for model, trials in sorted(groups.items())]
    columns, empty = ["Model", "Success"], "No trial has trained to an end."
    return Table("success", "Training success", columns, rows, SUCCESS_NOTE, (), False, empty)
