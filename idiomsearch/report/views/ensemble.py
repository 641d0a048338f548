"""The page "Which ensemble?": its scores, combiners, members, baselines and rules."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from idiomsearch.data.examples import DEV, labels_of
from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.errors import count_of
from idiomsearch.experiment.ensembles import EnsembleRecord, FittedCombiner, Member, Score
from idiomsearch.report.blocks import (
    Basis,
    Cell,
    Link,
    Note,
    Number,
    Picker,
    Table,
    Tile,
    interval,
    number,
    rate,
    trial_link,
)
from idiomsearch.report.plots import Block, Plot, interval_plot
from idiomsearch.report.predictions import covers
from idiomsearch.report.results import Results, pick

INTERVAL_NOTE = "Macro F1 with a 95% bootstrap interval over whole expressions."
_IN_THE_MATRIX = 8


def routes(results: Results) -> list[dict[str, str]]:
    return [{"ensemble": name} for name in results.ensembles] or [{}]


def build(results: Results, route: Mapping[str, str]) -> Iterator[Block]:
    if not results.ensembles:
        yield Note(
            f"There is no ensemble, as {results.lack}."
            if results.lack
            else 'There is no ensemble yet. The search builds one as it ends, and "idiomsearch '
            'ensemble" builds one at any time.'
        )
        return
    record = pick("ensemble", route.get("ensemble"), results.ensembles)
    if len(results.ensembles) > 1:
        names = {name: name for name in results.ensembles}
        yield Picker("ensemble", "Ensemble", names, record.name)
    size = f"{len(record.members)} of {count_of(record.candidates, 'candidate')}"
    yield Tile(f"Ensemble {record.name}", method(record), size)
    yield from _score_tiles(record)
    if words := "\n".join(filter(None, (record.reason, *record.caveats))):
        yield Note(words)
    if record.comparison:
        yield _comparison_plot(record)
        yield _comparison(record)
    yield _members(record)
    yield _disagreement(results, record)
    if record.baselines:
        yield from _baselines_and_rules(record)


def method(record: EnsembleRecord, *, rules: bool = True) -> str:
    name, applied = COMBINERS[record.method].title, record.rules.applied
    return f"{name} + rules ({', '.join(applied)})" if rules and applied else name


def headline_tile(record: EnsembleRecord) -> list[Tile]:
    """The score to quote. Empty if there is none."""
    return _score_tiles(record, "Ensemble + rules, " if record.rules.applied else "Ensemble, ")[:1]


def member_cell(member: Member) -> Link | str:
    if member.experiment or member.file:
        return member.name
    return Link(member.name, trial_link(member.trial_ids[0]).route)


def _score_tiles(record: EnsembleRecord, prefix: str = "") -> list[Tile]:
    kinds: dict[str, tuple[str, Basis]] = {
        "estimated": ("estimated", "estimated"),
        "fitted": ("fitted", "selected"),
        "holdout": ("hold-out", "held_out"),
    }
    order = sorted(kinds, key=lambda kind: kind != record.quote)
    scores = [(getattr(record.scores, kind), *kinds[kind]) for kind in order]
    return [
        Tile(f"{prefix}{name}".capitalize() + " F1", f"{score.f1:.3f}", interval_text(score), basis)
        for score, name, basis in scores
        if score
    ]


def interval_text(score: Score) -> str:
    return "" if score.low is None else f"95% interval {score.low:.3f} to {score.high:.3f}"


def _comparison_plot(record: EnsembleRecord) -> Plot:
    series = {
        "estimated": [interval(row.estimated) for row in record.comparison],
        "fitted": [interval(row.fitted) for row in record.comparison],
    }
    names = [COMBINERS[row.method].title for row in record.comparison]
    title = "Fitted and estimated scores" if any(series["estimated"]) else "Fitted scores"
    note = "Each row is a combiner: a way to choose and combine members."
    if any(score and score.low is not None for score in series["fitted"]):
        note += " A line is a 95% bootstrap interval over whole expressions."
    return interval_plot("combiners", title, "Dev macro F1", series, names, note, _bases(record))


def _bases(record: EnsembleRecord) -> list[Basis]:
    estimated = any(row.estimated for row in record.comparison)
    return ["selected", "estimated"] if estimated else ["selected"]


def _comparison(record: EnsembleRecord) -> Table:
    rows: list[list[Cell]] = [
        [
            COMBINERS[row.method].title + " ✓" * (row.method == record.method),
            row.members,
            number(row.fitted.f1),
            number(row.estimated.f1 if row.estimated else None),
            interval(row.against_best),
        ]
        for row in record.comparison
    ]
    columns = ["Combiner", "Members", "Fitted", "Estimated", "Against the highest"]
    note = "The simplest combiner comes first, and ✓ marks the one that this ensemble uses."
    if any(row.against_best for row in record.comparison):
        note += " The last column is each estimate minus the highest."
        note += " If its interval includes 0, the difference may be luck."
    return Table("combiners", "Combiners", columns, rows, note, _bases(record), False)


def _members(record: EnsembleRecord) -> Table:
    by_language = record.combiners_by_label
    rows: list[list[Cell]] = [
        [
            member_cell(member),
            member.config_id,
            None if member.file else str(member.seed),
            number(member.dev_f1),
            *(number(_weight(combiner, member)) for combiner in by_language.values()),
        ]
        for member in record.members
    ]
    columns = ["Member", "Configuration", "Seed", "Dev F1"]
    columns += [f"Weight, {name}" for name in by_language] if len(by_language) > 1 else ["Weight"]
    kind = record.combiner_for("").kind
    note = f"Weights are the coefficients of a {kind} stacker." * (kind in ("logistic", "ridge"))
    return Table("weights", "Members and weights", columns, rows, note, ["selected"], False)


def _weight(combiner: FittedCombiner, member: Member) -> float | None:
    """Its share of a mean or a vote, or its coefficient in a stacker."""
    weight = combiner.weights.get(member.name)
    if weight is None or combiner.kind not in ("mean", "vote"):
        return weight
    return weight / sum(combiner.weights.values())


def _disagreement(results: Results, record: EnsembleRecord) -> Table:
    votes = {}
    for member in record.members if DEV in results.splits else ():
        if covers(probabilities := results.member_probabilities(member, results.splits[DEV])):
            votes[member.name] = labels_of(probabilities)
    title, shown = "How much members disagree", list(votes)[:_IN_THE_MATRIX]
    if len(votes) < 2:
        empty = "This needs two members with predictions on dev."
        return Table("disagreement", title, [], [], wide=False, empty=empty)
    apart = {
        pair: float((votes[pair[0]] != votes[pair[1]]).mean())
        for pair in itertools.permutations(shown, 2)
    }
    rows: list[list[Cell]] = [
        [a, *(None if a == b else Number(apart[a, b], ".1%", shade=apart[a, b]) for b in shown)]
        for a in shown
    ]
    divided = np.ptp(list(votes.values()), axis=0).mean()
    note = "The share of dev rows that two members label differently. "
    note += f"On {divided:.1%} of the rows, at least one member disagrees with the others."
    if len(shown) < len(votes):
        note += f" The first {len(shown)} members are shown."
    return Table("disagreement", title, ["Member", *shown], rows, note, wide=False)


def _baselines_and_rules(record: EnsembleRecord) -> Iterator[Table]:
    basis: list[Basis] = ["estimated" if record.scores.estimated else "selected"]
    rows: list[list[Cell]] = [
        [baseline.name.replace("_", " "), interval(baseline.dev), interval(baseline.lead)]
        for baseline in record.baselines
    ]
    columns = ["Baseline", "Dev F1", "The ensemble's lead"]
    yield Table("baselines", "Baselines", columns, rows, INTERVAL_NOTE, basis, wide=False)
    rows = [
        [
            effect.rule,
            "yes" if effect.applied else "no",
            rate(effect.correct, effect.rows),
            interval(effect.gain),
        ]
        for effect in record.rule_effects
    ]
    columns = ["Rule", "Applied", "Right on its rows", "Gain in F1"]
    note = "The gain is the score with that one rule minus the score with no rule."
    yield Table("rules", "Rules", columns, rows, note, basis, wide=False)
