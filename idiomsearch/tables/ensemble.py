"""An ensemble's scores, members, combiners, baselines and rules, all from its record."""

from collections.abc import Iterator
from dataclasses import replace

from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.errors import count_of
from idiomsearch.experiment.caveats import Caveat, caveat, distinct
from idiomsearch.experiment.ensembles import ESTIMATED, FITTED, EnsembleRecord, Member, Scores
from idiomsearch.experiment.records import ANY_LANGUAGE
from idiomsearch.experiment.scores import Score
from idiomsearch.tables.leaderboard import objective_name
from idiomsearch.tables.scores import TEST_NOTE, scores_table, test_columns
from idiomsearch.tables.table import Column, Link, Table, capitalised, number, rate, trial_link

TO_QUOTE = "The score to quote"
_STACKERS = ("logistic", "ridge")


def method(record: EnsembleRecord, *, rules: bool = True) -> str:
    name, applied = COMBINERS[record.method].title, record.rules.applied
    return f"{name} + rules ({', '.join(applied)})" if rules and applied else name


def share(record: EnsembleRecord) -> str:
    return f"{len(record.members)} of {count_of(record.candidates, 'candidate')}"


def named(scores: Scores) -> dict[str, Score]:
    """By such words as "on test" and "estimated on dev"."""
    return {
        f"{key} on {score.set}" if key in (ESTIMATED, FITTED) else f"on {key}": score
        for key, score in scores.items()
        if score
    }


def headline(record: EnsembleRecord) -> list[str]:
    """What it is; its score on each test set, with what that shares with training; its estimate."""
    lines = [f'Ensemble "{record.name}": {method(record)}, {share(record)}.']
    is_sample = any(note.kind == "sample" for note in record.notes)
    for key, score in record.scores.items():
        if score is None or (key == FITTED and record.scores.get(ESTIMATED)):
            continue
        (words,), quoted = named({key: score}), key == record.quote and not is_sample
        lines.append(f"{TO_QUOTE if quoted else 'Its score'}, {words}: macro F1 {score}")
        if parts := score.by_exposure:
            lines.append(
                f"  That is {parts['seen']:.3f} on the {score.seen_rows:,} rows whose expression "
                f"is in training, and {parts['unseen']:.3f} on the other "
                f"{count_of(score.rows - (score.seen_rows or 0), 'row')}."
            )
        elif score.seen_rows:
            lines.append("  All its expressions are in training.")
        elif not score.seen_sentences and any(each.kind == "held_out" for each in score.caveats):
            lines.append("  It shares no expression and no sentence with training.")
        if copies := score.seen_sentences:
            lines.append(f"  Training has the very sentence of {count_of(copies, 'row')}.")
        if quoted and key == ESTIMATED:
            lines.append(f"  Expect a little less on new data, as {score.set} chose the trials.")
    if record.quote is None and len(lines) > 1:
        lines.append("None of these scores is fit to be quoted.")
    return lines


def member_cell(member: Member) -> Link | str:
    if member.experiment or member.file:
        return member.name
    return Link(member.name, trial_link(member.trial_ids[0]).route)


def ensemble_tables(record: EnsembleRecord) -> Iterator[Table]:
    tables = scores(record), members(record), combiners(record), baselines(record), rules(record)
    return (table for table in tables if table.rows)


def scores(record: EnsembleRecord) -> Table:
    systems = {"ensemble": record.scores}
    if record.rules.applied:
        systems["ensemble, no rules"] = record.without_rules
    systems |= {each.name.replace("_", " "): each.scores for each in record.baselines}
    rows = [(name, *item) for name, own in systems.items() for item in named(own).items()]
    keys = [Column("System", [row[0] for row in rows]), Column("Scored", [row[1] for row in rows])]
    table = scores_table("scores", "Scores", keys, [row[2] for row in rows])
    return replace(table, caveats=record.all_caveats)


def members(record: EnsembleRecord) -> Table:
    own, by_language = record.members, dict(sorted(record.combiners.items()))
    by_language["others"] = main = by_language.pop(ANY_LANGUAGE)
    on = fitted.set if (fitted := record.scores.get(FITTED)) else ""
    columns = [
        Column("Member", list(map(member_cell, own))),
        Column("Configuration", [member.config_id for member in own]),
        Column("From", [member.experiment or member.file for member in own], optional=True),
        Column("Seed", [None if member.file else str(member.seed) for member in own]),
        Column(f"{capitalised(on)} F1", [number(m.dev_f1) for m in own], optional=True),
    ]
    for name, combiner in by_language.items():
        heading = f"Weight, {name}" if len(by_language) > 1 else "Weight"
        total = 1 if combiner.kind in _STACKERS else sum(combiner.weights.values())
        weights = {member: weight / total for member, weight in combiner.weights.items()}
        columns.append(Column(heading, [number(weights.get(member.name)) for member in own]))
    note = "A weight is the member's share."
    if main.kind in _STACKERS:
        note = f"Weights are the coefficients of a {main.kind} regression on {main.reads}, whose "
        note += f"intercept is {main.intercept:.6g}."
    caveats = [caveat("selected", on)] if on else []
    return Table.of("weights", "Members and weights", columns, note, caveats, wide=False)


def combiners(record: EnsembleRecord) -> Table:
    rows = record.comparison
    columns = [
        Column("Combiner", [r.method + (" ✓" if r.method == record.method else "") for r in rows]),
        Column("Members", [row.members for row in rows]),
        Column("Fitted", [number(row.fitted.f1) for row in rows]),
        Column("Estimated", [number(r.estimated.f1) if r.estimated else None for r in rows]),
        *test_columns("Against the highest", [row.against_best for row in rows]),
    ]
    note = (
        "The simplest combiner comes first, and ✓ marks the one in use. Each estimate is tested "
        f"against the highest, by {objective_name(record.objective)}. {TEST_NOTE}"
    )
    return Table.of("combiners", "Combiners", columns, note, on_selection(record))


def baselines(record: EnsembleRecord) -> Table:
    leads = [baseline.lead for baseline in record.baselines]
    columns = [
        Column("Baseline", [baseline.name.replace("_", " ") for baseline in record.baselines]),
        *test_columns("The ensemble's lead", leads),
    ]
    on = leads[0].split if leads else ""
    caveats = next((s.caveats for s in record.scores.values() if s and s.set == on), ())
    title = f"Against the baselines, on {on}"
    return Table.of("baselines", title, columns, TEST_NOTE, caveats, wide=False)


def rules(record: EnsembleRecord) -> Table:
    effects = record.rule_effects
    columns = [
        Column("Rule", [effect.rule for effect in effects]),
        Column("Applied", ["yes" if effect.applied else "no" for effect in effects]),
        Column("Right on its rows", [rate(effect.correct, effect.rows) for effect in effects]),
        *test_columns("Gain in F1", [effect.gain for effect in effects]),
    ]
    note = (
        f"The gain is the estimate with just that row's rules minus that with no rule. {TEST_NOTE}"
    )
    return Table.of("rules", "Rules", columns, note, on_selection(record))


def on_selection(record: EnsembleRecord) -> tuple[Caveat, ...]:
    """The caveats of its scores on the set that chose it."""
    own = filter(None, map(record.scores.get, (ESTIMATED, FITTED)))
    return distinct(each for score in own for each in score.caveats)


def ensemble_label(record: EnsembleRecord) -> str:
    return f"ensemble {record.name}{' + rules' if record.rules.applied else ''}"
