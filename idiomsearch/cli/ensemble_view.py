"""An ensemble in the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.experiment.ensembles import Difference, EnsembleRecord, Score, Scores
from idiomsearch.experiment.records import ANY_LANGUAGE

_BASELINES = {"majority_class": "majority class", "rules_only": "rules only"}


def print_record(record: EnsembleRecord, *, as_json: bool) -> None:
    if as_json:
        print(record.model_dump_json(indent=1))
    else:
        print_ensemble(record)


def print_ensemble(record: EnsembleRecord, console: Console | None = None) -> None:
    """Members, scores, baselines, every combiner, every rule and the caveats, on stdout."""
    console = console or Console(highlight=False)
    title = (
        f'Ensemble "{record.name}": {COMBINERS[record.method].title}, '
        f"{len(record.members)} of {record.candidates} candidates"
    )
    if record.rules.applied:
        title += f", with the rules {', '.join(record.rules.applied)}"
    console.print(Text(title, style="bold"))
    console.print(Text(record.reason))
    for table in (_members(record), _scores(record), _comparison(record), _rules(record)):
        if table.row_count:
            console.print()
            console.print(table)
    console.print()
    notes = Table.grid(padding=(0, 1))
    for caveat in record.caveats:
        notes.add_row("-", Text(caveat))
    console.print(notes)


def _members(record: EnsembleRecord) -> Table:
    languages = sorted(record.combiners, key=lambda language: (language == ANY_LANGUAGE, language))
    headers = [name if name != ANY_LANGUAGE else "others" for name in languages]
    rows = []
    for member in record.members:
        weights = [record.combiners[name].weights.get(member.name) for name in languages]
        shown = ["" if weight is None else f"{weight:.3g}" for weight in weights]
        rows.append(
            [member.name, member.config_id, str(member.seed), f"{member.dev_f1:.3f}", *shown]
        )
    headers = headers if len(headers) > 1 else ["weight"]
    return _table(["member", "configuration", "seed", "dev F1", *headers], rows)


def _scores(record: EnsembleRecord) -> Table:
    named = _named(record.scores, "")
    if record.rules.applied:
        named += _named(record.without_rules, ", no rules")
    for baseline in record.baselines:
        named.append((f"{_BASELINES[baseline.name]}, dev", baseline.dev))
        if baseline.holdout:
            named.append((f"{_BASELINES[baseline.name]}, hold-out", baseline.holdout))
    languages = sorted({language for _, score in named for language in score.by_language})
    rows = [
        [name, _score(score), *(decimals(score.by_language.get(key)) for key in languages)]
        for name, score in named
    ]
    leads = [f"Lead over {_BASELINES[b.name]}: {_difference(b.lead)}" for b in record.baselines]
    return _table(["score", "macro F1 [95% interval]", *languages], rows, "\n".join(leads))


def _named(scores: Scores, suffix: str) -> list[tuple[str, Score]]:
    named = {
        "estimated": scores.estimated,
        "fitted on dev": scores.fitted,
        "hold-out": scores.holdout,
    }
    return [(name + suffix, score) for name, score in named.items() if score]


def _comparison(record: EnsembleRecord) -> Table:
    rows = [
        [
            row.method + (" *" if row.method == record.method else ""),
            str(row.members),
            decimals(row.fitted.f1),
            decimals(row.estimated.f1 if row.estimated else None),
            _difference(row.against_best),
        ]
        for row in record.comparison
    ]
    headers = ["method", "members", "fitted", "estimated", "against the highest"]
    return _table(headers, rows, "Simplest first; * is this ensemble.")


def _rules(record: EnsembleRecord) -> Table:
    rows = []
    for effect in record.rule_effects:
        score = effect.scores.estimated or effect.scores.fitted
        rows.append(
            [
                effect.rule,
                "on" if effect.applied else "off",
                f"{effect.correct:,} of {effect.rows:,}",
                decimals(score.f1 if score else None),
                _difference(effect.gain),
            ]
        )
    kind = "estimated" if record.scores.estimated else "fitted"
    return _table(["rule, alone", "", "right on dev", kind, "against no rules"], rows)


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], caption: str = "") -> Table:
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        caption=Text(caption) if caption else None,
        caption_justify="left",
    )
    for number, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def decimals(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _score(score: Score) -> str:
    interval = "" if score.low is None else f" [{score.low:.3f}, {score.high:.3f}]"
    return decimals(score.f1) + interval


def _difference(gap: Difference | None) -> str:
    if gap is None:
        return ""
    interval = "" if gap.low is None else f" [{gap.low:+.3f}, {gap.high:+.3f}]"
    return f"{gap.difference:+.3f}{interval}"
