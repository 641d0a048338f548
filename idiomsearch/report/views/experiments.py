"""Several experiments side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from idiomsearch.ensemble.judge import MIN_EXPRESSIONS, Judge
from idiomsearch.errors import InputError
from idiomsearch.report.blocks import (
    BASES,
    Basis,
    Cell,
    Link,
    Note,
    Number,
    Seconds,
    Table,
    interval,
    number,
)
from idiomsearch.report.pairs import Pair, pairs_of
from idiomsearch.report.results import Results
from idiomsearch.report.systems import System, of_best_trial, of_ensemble
from idiomsearch.report.views.dev_names import true_bases
from idiomsearch.report.views.ensemble import INTERVAL_NOTE, method
from idiomsearch.report.views.held_out import PAIR_COLUMNS, PAIRED_NOTE
from idiomsearch.report.views.stability import collapse_rate


def build(experiments: Sequence[Results]) -> Iterator[Table | Note]:
    rows: list[list[Cell]] = [
        [
            Link(results.name, {"experiment": results.name, "view": "progress"}),
            results.manifest.space.data.setting.replace("_", "-"),
            len(results.trials),
            results.count("complete"),
            collapse_rate(results),
            Seconds(sum(trial.outcome.seconds for trial in results.trials)),
            next(map(method, results.ensembles.values()), None),
        ]
        for results in experiments
    ]
    columns = ["Experiment", "Setting", "Trials", "Complete", "Collapsed", "Compute", "Ensemble"]
    yield Table("experiments", "Experiments", columns, rows)

    systems = [system for results in experiments for system in _systems(results)]
    by_split, unpaired = defaultdict(list), []
    for first, second in itertools.combinations(systems, 2):
        try:
            pairs = list(pairs_of(first, second))
        except InputError as error:
            unpaired.append(str(error))
            continue
        for pair in pairs:
            by_split[pair.split].append(pair)
        if not pairs:
            unpaired.append(f"{first.name} and {second.name} share no labelled row.")
    for split in dict.fromkeys(s.shown(name) for s in systems for name in s.parts):
        yield _scores(split, systems)
    for split, pairs in by_split.items():
        yield _pairs(split, pairs, systems)
    if unpaired:
        yield Note("\n".join(unpaired))


def _systems(results: Results) -> Iterator[System]:
    """Each ensemble, or failing those the best trial."""
    splits = {name: split.rows for name, split in results.splits.items()}
    for name in results.ensembles:
        yield of_ensemble(f"{results.name}:{name}", results.experiment, splits, name)
    if not results.ensembles:
        with suppress(InputError):  # no trial is complete
            yield of_best_trial(f"{results.name} (best trial)", results.experiment, splits)


def _scores(split: str, systems: Sequence[System]) -> Table:
    parts = {s.name: part for s in systems for n, part in s.parts.items() if s.shown(n) == split}
    seeds = {system.name: system.seed for system in systems}
    scores = {n: Judge(p.rows, seeds[n]).score(p.rows["predicted"]) for n, p in parts.items()}
    languages = sorted({language for score in scores.values() for language in score.by_language})
    rows: list[list[Cell]] = [
        [name, score.rows, interval(score), *(number(score.by_language.get(k)) for k in languages)]
        for name, score in scores.items()
    ]
    columns, title = ["System", "Rows", "All", *languages], f"Experiments on {split}"
    basis, differences = _footing(systems, [(name, part.basis) for name, part in parts.items()])
    note = INTERVAL_NOTE + differences
    if few := [name for name, score in scores.items() if 1 < score.expressions < MIN_EXPRESSIONS]:
        note += f" Too few expressions to trust the interval: {', '.join(few)}."
    return Table(f"experiments_{split}", title, columns, rows, note, basis)


def _pairs(split: str, pairs: Sequence[Pair], systems: Sequence[System]) -> Table:
    rows: list[list[Cell]] = []
    for pair in pairs:
        low, high = pair.interval or (None, None)
        gap = Number(pair.difference, "+.3f", low=low, high=high)
        rows.append([pair.first, pair.second, gap, number(pair.p), pair.rows, pair.verdict])
    sides = [side for p in pairs for side in ((p.first, p.first_basis), (p.second, p.second_basis))]
    basis, differences = _footing(systems, sides)
    note = PAIRED_NOTE + differences
    widened = {s.name for s in systems if any(part.widen > 1 for part in s.parts.values())}
    if any(name in widened and kind == "estimated" for name, kind in sides):
        note += " For an estimate, the test has Nadeau and Bengio's correction."
    columns = [*PAIR_COLUMNS, "Shared rows", "Verdict"]
    name, title = f"compared_{split.replace(' / ', '_')}", f"Paired comparisons on {split}"
    return Table(name, title, columns, rows, note, basis, keys=2)


def _footing(
    systems: Sequence[System], shown: Sequence[tuple[str, Basis]]
) -> tuple[list[Basis], str]:
    """A table's bases, and sentences that name the systems whose scores are not like the rest."""
    data = {system.name: system.data for system in systems}
    by_basis = defaultdict[Basis, list[str]](list)
    for name, stored in dict.fromkeys(shown):
        for basis in true_bases([stored], data[name]):
            by_basis[basis].append(name)
    everyone = dict(shown)
    groups = {BASES[basis][0].partition(":")[0]: names for basis, names in by_basis.items()}
    groups["One-shot, and so trained on examples of the scored expressions"] = [
        name for name in everyone if data[name].setting == "one_shot"
    ]
    sentences = (
        f" {kind}: {', '.join(names)}."
        for kind, names in groups.items()
        if 0 < len(names) < len(everyone)
    )
    return list(by_basis), "".join(sentences)
