"""The page "Paper tables": the tables of the Hitachi and NEAMER papers, for this experiment."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from idiomsearch.data.examples import DEV
from idiomsearch.experiment.ensembles import Member, Score
from idiomsearch.report.blocks import Basis, Cell, Note, Table, interval, number
from idiomsearch.report.lineup import Lineup
from idiomsearch.report.plots import Block, Plot
from idiomsearch.report.predictions import Split
from idiomsearch.report.results import Results
from idiomsearch.report.views import contrasts, held_out, locality
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, member_cell, method
from idiomsearch.report.views.stability import by_model, success, success_note

_MODELS_WITHOUT_ENSEMBLE = 7


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    for block in _blocks(results):
        yield replace(block, experiment=results.name) if isinstance(block, Table | Plot) else block


def _blocks(results: Results) -> Iterator[Block]:
    lineup = Lineup(results)
    if not lineup.candidates or not results.splits:
        yield Note(f"There are no tables of scores, as {results.lack or 'no split has labels'}.")
    else:
        if set(results.splits) == {DEV}:
            yield Note(
                "Every score here is on dev, which took part in selection. For scores that did "
                'not, run "idiomsearch report" with --gold SPLIT=FILE.',
                "warning",
            )
        yield _predictors(lineup)
        for split in results.splits.values():
            yield _by_language(lineup, split)
        yield from contrasts.build(lineup)
        yield _models(lineup)
        yield from held_out.build(lineup)
        yield from locality.scores(lineup)
    yield _success(results)
    yield locality.label_counts(results)


def _predictors(lineup: Lineup) -> Table:
    """Hitachi's Table 4."""
    results, best = lineup.results, next(iter(lineup.candidates))
    splits = results.splits.values()

    def score(name: str, split: Split) -> Score | None:
        return lineup.as_scored_by(name, split).score(lineup.probabilities(name, split))

    def scores(name: str, estimated: Score | None) -> list[Cell]:
        return [*(interval(score(name, split)) for split in splits), interval(estimated)]

    rows = [[f"best trial ({best})", "no ensemble", 1, *scores(best, _estimate_of_best(lineup))]]
    for label, (record, rules) in lineup.ensembles.items():
        cells = scores(label, (record.scores if rules else record.without_rules).estimated)
        rows.append([label, method(record, rules=rules), len(record.members), *cells])
    note = INTERVAL_NOTE + held_out.rough_intervals(splits) + lineup.folds_note("member")
    if not results.by_f1:
        note += f" The best trial is the best {lineup.ranked_by}."
    if any("pool" in record.rules.applied for record in results.ensembles.values()):
        note += " With the pool rule, a row's label depends on the other rows of its split."
    columns = ["System", "Approach", "Members", *(s.title for s in splits), "Dev, estimated"]
    basis: list[Basis] = [*results.bases, "estimated"]
    if not any(row[-1] for row in rows):
        columns, rows, basis = columns[:-1], [row[:-1] for row in rows], basis[:-1]
    return Table("systems", "Systems", columns, rows, note, basis)


def _estimate_of_best(lineup: Lineup) -> Score | None:
    """The cross-validated score of picking the best trial, if an ensemble has measured it."""
    if not lineup.results.by_f1:
        return None  # an ensemble picks its best trial by macro F1
    for record in lineup.results.ensembles.values():
        own = not any(member.experiment or member.file for member in record.members)
        if own and record.candidates == len(lineup.candidates) and not record.rules.applied:
            return next((row.estimated for row in record.comparison if row.method == "best"), None)
    return None


def _by_language(lineup: Lineup, split: Split) -> Table:
    """NEAMER's Table 6."""
    rows: list[list[Cell]] = []
    for label, probabilities in lineup.leaders(split).items():
        scores = split.f1(probabilities)
        rows.append([label, *(number(scores.get(name)) for name in ("", *split.languages))])
    title, columns = f"Macro F1 by language on {split.name}", ["System", "All", *split.languages]
    note = f"For each model, the row shows its best run {lineup.ranked_by}.{lineup.folds_note()}"
    return split.table("languages", title, columns, rows, note, wide=False)


def _models(lineup: Lineup) -> Table:
    """Hitachi's Table 9. A member of another experiment shows its scores alone."""
    results = lineup.results
    splits, parameters = results.splits.values(), results.parameters

    def row(name: Cell, member: Member) -> list[Cell]:
        own = not (member.experiment or member.file)
        trial = results.by_id.get(member.trial_ids[0]) if own else None
        values = parameters.cells(trial.configuration) if trial else [None] * len(parameters.varied)
        f1 = {split: split.f1(results.member_probabilities(member, split)) for split in splits}
        scores = [number(f1[split].get(key)) for split in splits for key in (*split.languages, "")]
        return [name, *values, None if member.file else str(member.seed), *scores]

    members = {m.name: m for record in results.ensembles.values() for m in record.members}
    best = list(lineup.candidates.values())[:_MODELS_WITHOUT_ENSEMBLE]
    rows = [row(member_cell(member), member) for member in members.values()]
    rows = rows or [row(c.name, c.as_member(results.experiment, 0)) for c in best]
    scores = [f"{split.title} {key}" for split in splits for key in (*split.languages, "all")]
    title = "Models in the ensembles" if members else "Best models"
    columns = ["Model", *parameters.headers, "Seed", *scores]
    note = "Macro F1." + lineup.folds_note("model")
    return Table("models", title, columns, rows, note, results.bases)


def _success(results: Results) -> Table:
    """NEAMER's Table 4."""
    rows: list[list[Cell]] = [[model, success(own)] for model, own in by_model(results).items()]
    columns, empty = ["Model", "Success"], "No trial has finished training."
    return Table(
        "success", "Training success", columns, rows, success_note(results), (), False, empty
    )
