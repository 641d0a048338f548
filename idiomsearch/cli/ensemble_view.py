"""Prints an ensemble in the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from idiomsearch.cli.leaderboard import scored_on
from idiomsearch.config.data import DataSettings
from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.errors import count_of
from idiomsearch.experiment.ensembles import EnsembleRecord, Score, Scores
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.report.blocks import Cell, cell_text, interval, number


def print_record(record: EnsembleRecord, experiment: ExperimentFolder, *, as_json: bool) -> None:
    if as_json:
        print(record.model_dump_json(indent=1))
    else:
        print(f"{record.warning}\n\n" if record.warning else "", end="")
        print_ensemble(record, experiment.manifest().space.data, Console(highlight=False))


def print_ensemble(record: EnsembleRecord, data: DataSettings, console: Console) -> None:
    """Members, scores, baselines, every combiner, every rule and the caveats, on stdout.

    The caller has printed the record's `warning`, which comes before any score.
    """
    title = (
        f'Ensemble "{record.name}": {COMBINERS[record.method].title}, '
        f"{len(record.members)} of {count_of(record.candidates, 'candidate')}"
    )
    if record.rules.applied:
        title += f", with the rules {', '.join(record.rules.applied)}"
    console.print(Text(title, style="bold"))
    console.print(Text(record.reason))
    if record.quote == "holdout" and record.hold_out_dev:
        score = cell_text(interval(record.scores.holdout))
        console.print(Text(f"The score to quote, on held-out dev: {score}", style="bold"))
    tables = _members(record, data), _scores(record, data), _comparison(record)
    for table in (*tables, _rules(record, data)):
        if table.row_count:
            console.print()
            console.print(table)
    console.print()
    notes = Table.grid(padding=(0, 1))
    for caveat in record.caveats[bool(record.warning) :]:
        notes.add_row("-", Text(caveat))
    console.print(notes)


def _members(record: EnsembleRecord, data: DataSettings) -> Table:
    combiners, rows = record.combiners_by_label, []
    for member in record.members:
        weights = [number(c.weights.get(member.name), ".3g") for c in combiners.values()]
        seed = "" if member.file else str(member.seed)
        rows.append([member.name, member.config_id, seed, number(member.dev_f1), *weights])
    headers = combiners if len(combiners) > 1 else ["weight"]
    return _table(["member", "configuration", "seed", f"{data.chosen_on} F1", *headers], rows)


def _scores(record: EnsembleRecord, data: DataSettings) -> Table:
    named, leads = _named(data, record.scores, ""), []
    if record.rules.applied:
        named |= _named(data, record.without_rules, ", no rules")
    for baseline in record.baselines:
        name = baseline.name.replace("_", " ")
        named[f"{name}, {data.chosen_on}"] = baseline.dev
        named[f"{name}, {'held-out dev' if record.hold_out_dev else 'hold-out'}"] = baseline.holdout
        lead = cell_text(interval(baseline.lead))
        leads.append(f'Lead over "{name}", on {scored_on(data)}: {lead}')
    scores = {name: score for name, score in named.items() if score}
    languages = sorted({language for score in scores.values() for language in score.by_language})
    corpora = sorted({name for score in scores.values() for name in score.by_corpus})
    rows: list[list[Cell]] = [
        [
            name,
            interval(score),
            *(number(score.by_language.get(key)) for key in languages),
            *(number(score.by_corpus.get(key)) for key in corpora),
        ]
        for name, score in scores.items()
    ]
    return _table(
        ["score", "macro F1 [95% interval]", *languages, *corpora], rows, "\n".join(leads)
    )


def _named(data: DataSettings, scores: Scores, suffix: str) -> dict[str, Score | None]:
    named = {
        "estimated": scores.estimated,
        f"fitted on {scored_on(data)}": scores.fitted,
        "hold-out": scores.holdout,
    }
    if data.hold_out_dev:
        named = {
            "held-out dev": scores.holdout,
            f"{data.chosen_on}, estimated": scores.estimated,
            f"{data.chosen_on}, fitted": scores.fitted,
        }
    return {name + suffix: score for name, score in named.items()}


def _comparison(record: EnsembleRecord) -> Table:
    rows: list[list[Cell]] = [
        [
            row.method + (" *" if row.method == record.method else ""),
            str(row.members),
            number(row.fitted.f1),
            number(row.estimated.f1 if row.estimated else None),
            interval(row.against_best),
        ]
        for row in record.comparison
    ]
    headers = ["method", "members", "fitted", "estimated", "estimated minus the highest"]
    return _table(headers, rows, "The simplest method is first. * marks the one in use.")


def _rules(record: EnsembleRecord, data: DataSettings) -> Table:
    rows: list[list[Cell]] = [
        [
            effect.rule,
            "on" if effect.applied else "off",
            f"{effect.correct:,} of {effect.rows:,}",
            number(s.f1 if (s := effect.scores.estimated or effect.scores.fitted) else None),
            interval(effect.gain),
        ]
        for effect in record.rule_effects
    ]
    kind = "estimated" if record.scores.estimated else "fitted"
    return _table(
        ["one rule alone", "", f"right on {data.chosen_on}", f"{kind} F1", "gain over no rules"],
        rows,
    )


def _table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], caption: str = "") -> Table:
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        caption=Text(caption) if caption else None,
        caption_justify="left",
    )
    for place, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else cell_text(cell)) for cell in row))
    return table
