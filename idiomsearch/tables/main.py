"""A paper's main table: systems by test sets, and the tests behind its marks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from idiomsearch.data.examples import TEST
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.ensemble.judging import baseline_systems, combined
from idiomsearch.evaluation.scoring import caveats_of, corrected, difference, score
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import System, Systems
from idiomsearch.experiment.caveats import merged
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import standings
from idiomsearch.tables.ensemble import ensemble_label
from idiomsearch.tables.scores import TEST_NOTE, VERDICT_NOTE, test_columns
from idiomsearch.tables.table import Column, Table, number, over_seeds

_MARKS = {"worse": "†", "better": "‡"}


def main_tables(
    home: Systems,
    trials: Sequence[Trial],
    ensembles: Mapping[str, EnsembleRecord],
    files: Sequence[System],
) -> Iterator[Table]:
    """On the test sets. The set that chose is there only for a system that has no other."""
    ours = list(_ours(home, trials, ensembles))
    if not ours or not home.labelled:
        return
    lead = ours[0]
    baselines = (replace(s, name=s.name.replace("_", " ")) for s in baseline_systems(home, lead))
    systems = [*baselines, *files, *reversed(ours)]
    sets = [on for on in home.labelled.values() if on.role == TEST and lead.covers(on)]
    if home.select and not all(any(map(one.covers, sets)) for one in systems):
        sets.append(home.select)
    pairs = [(one, on) for on in sets for one in systems[:-1] if one.covers(on) and lead.covers(on)]
    gaps = corrected([difference(one, lead, on) for one, on in pairs])
    marks = {pair: _MARKS.get(gap.outcome, "") for pair, gap in zip(pairs, gaps, strict=True)}

    columns = [Column("System", [one.name for one in systems])]
    for on in sets:
        cells = [over_seeds(score(one, on)) for one in systems]
        marked = zip(cells, (marks.get((one, on), "") for one in systems), strict=True)
        columns.append(Column(on.title, [cell and replace(cell, mark=m) for cell, m in marked]))
        prefix = f"{on.title}, " if len(sets) > 1 else ""
        columns += [c._replace(name=prefix + c.name) for c in _parts(systems, lead, on)]
    note = (
        "Macro F1, with a 95% bootstrap interval over whole expressions, or as the mean ± standard "
        "deviation of several seeds. Idiomatic and literal are each label's F1. "
        f"† is significantly below {lead.name}, and ‡ above it: p < 0.05 in a permutation test "
        "over whole expressions, with Holm's correction for the whole table."
    )
    if any(gap.outcome in ("unfair", "untested") for gap in gaps):
        note += " A lead gets no mark on rows that chose the leader, or on under ten expressions."
    if any(column.name.endswith("unseen") for column in columns):
        note += " Seen expressions are those in our training data, for every system."
    caveats = merged({one.name: caveats_of([one], *filter(one.covers, sets)) for one in systems})
    yield Table.of("main", "Main results", columns, note, caveats)
    columns = [
        Column("System", [gap.first for gap in gaps]),
        Column("Set", [gap.split for gap in gaps]),
        *test_columns("Difference", gaps),
        Column("Verdict", [gap.outcome for gap in gaps]),
    ]
    note = f"Each system's macro F1 minus that of {lead.name}. {TEST_NOTE} {VERDICT_NOTE}"
    yield Table.of("main_tests", "The tests of the main results", columns, note, caveats, keys=2)


def _ours(
    home: Systems, trials: Sequence[Trial], ensembles: Mapping[str, EnsembleRecord]
) -> Iterator[System]:
    for record in ensembles.values():
        yield replace(home.of_ensemble(record), name=ensemble_label(record))
        if record.rules.applied:
            yield combined(home, record)
    for best in [standing for standing in standings(trials, home.space) if standing.is_ranked][:1]:
        seeds = f", {len(best.runs)} seeds" if len(best.runs) > 1 else ""
        yield home.of_runs(f"best configuration{seeds}", [run.trials for run in best.runs])


def _parts(systems: Sequence[System], lead: System, on: Set) -> Iterator[Column]:
    seen = lead.exposure().seen(on).expressions if lead.exposure else None
    if seen is not None and 0 < seen.sum() < len(on):
        for name, rows in (("seen", on.only(seen)), ("unseen", on.only(~seen))):
            scores = (score(one, rows) for one in systems)
            yield Column(name, [number(each.f1) if each else None for each in scores])
    by_label = [found.by_label if (found := score(one, on)) else {} for one in systems]
    for name in LABEL_NAMES.values():
        yield Column(name, [number(each.get(name)) for each in by_label])
