"""Compares systems that are given by name, on a set or against a gold file."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import field_serializer

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import IDIOMATIC, SELECT
from idiomsearch.data.files.predictions import read_predictions
from idiomsearch.ensemble.candidates import is_file
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.estimate import expression_folds, out_of_fold
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.evaluation.files import gold_set
from idiomsearch.evaluation.joined import described_by, file_rows, file_system, join, labelled_by
from idiomsearch.evaluation.scoring import corrected, difference
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import System, Systems
from idiomsearch.experiment.caveats import are_fit, caveat, distinct
from idiomsearch.experiment.ensembles import list_ensembles
from idiomsearch.experiment.fold_sets import FoldSet, ranked_runs
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Record
from idiomsearch.experiment.scores import Difference
from idiomsearch.storage import Location


class Compared(Record):
    pairs: tuple[Difference, ...]
    caveats: tuple[str, ...]
    """All the pairs' caveats, each once."""

    @field_serializer("pairs")
    def _in_words(self, pairs: Sequence[Difference]) -> list[dict[str, Any]]:
        return [pair.model_dump() | {"caveats": list(map(str, pair.caveats))} for pair in pairs]


def compare(
    systems: Sequence[Any],
    *,
    split: str | None = None,
    gold: Any = None,
    reading: DataSettings | None = None,
) -> Compared:
    """Test each two systems on the rows that they share. `docs/comparing.md` has the arguments."""
    names, reading = list(map(str, systems)), reading or DataSettings()
    if len(names) < 2:
        raise InputError("A comparison needs two systems. Give at least two.")
    found = {name: open_system(name) for name in names if not is_file(name)}
    opened = {name: system for name, (_, system) in found.items()}
    data = next((home.space.data for home, _ in found.values()), None)
    setting, gold = data.setting if data else None, gold and Location(gold)
    files = {n: read_predictions(Location(n), reading, gold) for n in names if n not in opened}
    if split is not None and opened:
        opened = _on_set(opened, split.lower())
    if gold:  # labels mean what they did in the first experiment, unless `reading` says more
        labels = (data.labels if data else {}) | reading.labels
        truth = gold_set(gold, reading.model_copy(update={"labels": labels})).labelled
        for name, system in opened.items():
            on = labelled_by(truth, _predicted(system), name)
            opened[name] = replace(system, sets={on.name: on})
    elif not opened:
        raise InputError("Files of predictions have no true labels. Give them with --gold FILE.")
    if opened:
        sets = _predicted(next(iter(opened.values())))
    else:
        truth = replace(truth, name=(split or "").lower() or truth.name)
        sets = {truth.name: described_by(truth, [file_rows(f, None) for f in files.values()])}
    opened |= {name: file_system(name, read, sets, setting) for name, read in files.items()}
    pairs = corrected([_best(opened[a], opened[b]) for a, b in itertools.combinations(names, 2)])
    caveats = distinct(each for pair in pairs for each in pair.caveats)
    return Compared(pairs=tuple(pairs), caveats=tuple(map(str, caveats)))


def open_system(name: str) -> tuple[Systems, System]:
    """`EXPERIMENT`, or after a colon its ensemble, its trial, or a configuration with all seeds."""
    path, _, part = (name, "", "") if Location(name).exists() else name.rpartition(":")
    if not path or not ExperimentFolder(path).exists():
        raise InputError(
            f"{name}: neither an experiment nor a file of predictions. Give EXPERIMENT, "
            'EXPERIMENT:ENSEMBLE, EXPERIMENT:TRIAL or a file, as "idiomsearch predict" writes.'
        )
    home = Systems(experiment := ExperimentFolder.open(path))
    stored, trials = list_ensembles(experiment), experiment.trials()
    if part in stored or (stored and not part):
        record = open_ensemble(experiment, part or stored[0], home)
        return home, replace(home.of_ensemble(record), name=name)
    if not (runs := ranked_runs(trials, home.space)):
        raise InputError(f"{name}: it has no complete trial yet, or none on every fold.")
    if not part:
        return home, best_run(home, name, runs)
    if own := [r.trials for r in runs if part in (r.name, r.trials[0].config_id, *r.trial_ids)]:
        return home, home.of_runs(name, own)
    if any(part in (trial.trial_id, trial.config_id) for trial in trials):
        raise InputError(f"{name}: it, or one of its folds, is not complete. Name a complete one.")
    hint = did_you_mean(part, [*stored, *(run.name for run in runs[:20])])
    raise InputError(f'{experiment.root}: there is no ensemble or trial "{part}". {hint}')


def best_run(home: Systems, name: str, runs: Sequence[FoldSet]) -> System:
    """The first of these. If they are ranked by macro F1, that choice is cross-validated."""
    on, settings = home.select, home.space.ensemble.changed({"members": (), "max_gflops": None})
    systems = {run.name: home.of_runs(name, [run.trials]) for run in runs}
    sound = [key for key, system in systems.items() if on is None or system.covers(on)]
    best = systems[next(iter(sound), runs[0].name)]
    folds = expression_folds(on.groups, settings) if on and sound else []
    if on is None or not folds or home.space.search.objective != "f1":
        return best
    given = np.array([systems[key].probabilities(on) for key in sorted(sound)])
    evidence = Evidence(np.array(sorted(sound)), given, on.gold == IDIOMATIC, on.languages)
    estimate = out_of_fold(evidence, folds, settings, ["best"])["best"]
    return best.estimated(lambda rows: estimate[join(rows, on)], len(sound), settings)


def pairs_of(first: System, second: System) -> list[Difference]:
    """A test for each set of labelled rows that the two share, the most trustworthy first."""
    shared, has_a_file = [], None in (first.exposure, second.exposure)
    for a, b in itertools.product(_predicted(first).values(), _predicted(second).values()):
        sides = [a.labelled, b] if len(a.labelled) else [b.labelled, a]
        if not len(sides[0]) or (has_a_file and a.name != b.name):
            continue
        places = np.flatnonzero(a.rows["label"].is_valid()) if a is b else join(sides[0], sides[1])
        if (places >= 0).any():
            ours, theirs = sides[0].only(places >= 0), sides[1].take(places[places >= 0])
            rows = (ours, theirs) if len(a.labelled) else (theirs, ours)
            pair = _tested(first, second, (a, b), *rows)
            worth = are_fit(pair.caveats), SELECT not in (a.role, b.role), a.name == b.name
            shared.append((worth, pair))
    return [pair for _, pair in sorted(shared, key=lambda each: each[0], reverse=True)]


def _tested(first: System, second: System, wholes: tuple[Set, Set], a: Set, b: Set) -> Difference:
    if len(a.labelled) < len(a):
        a = a.with_column("label", b.rows["label"])
    if differing := int((a.gold != b.gold)[b.rows["label"].is_valid()].sum()):
        raise InputError(
            f"{first.name} and {second.name} have different true labels for {differing:,} rows of "
            f'{a.name}. Give "idiomsearch compare" the right ones with --gold FILE.'
        )
    found = difference(first, second, a, b.with_column("label", a.rows["label"]))
    sizes = [len(on.labelled) or len(on) for on in wholes]
    parts = [
        caveat("part", on.name, count=len(a), rows=size).model_copy(update={"system": one.name})
        for one, on, size in zip((first, second), wholes, sizes, strict=True)
        if len(a) < size
    ]
    return found.model_copy(update={"caveats": (*found.caveats, *parts)})


def _best(first: System, second: System) -> Difference:
    if pairs := pairs_of(first, second):
        return pairs[0]
    for system in (first, second):
        if (sets := _predicted(system)) and not any(len(on.labelled) for on in sets.values()):
            raise InputError(
                f"{system.name}: the true labels of {', '.join(sets)} aren't known. Give them "
                "with --gold FILE."
            )
    raise InputError(
        f"{first.name} and {second.name} have predicted no labelled row in common. "
        'Run "idiomsearch predict" with each on one file, and compare those results with --gold.'
    )


def _predicted(system: System) -> dict[str, Set]:
    return {name: on for name, on in system.sets.items() if system.covers(on)}


def _on_set(systems: Mapping[str, System], name: str) -> dict[str, System]:
    """A system that has no set of this name may have its rows in another."""
    if name not in (known := {key for system in systems.values() for key in _predicted(system)}):
        raise InputError(f'--split: nothing has predicted "{name}". {did_you_mean(name, known)}')
    return {
        key: replace(system, sets={name: system.sets[name]}) if name in system.sets else system
        for key, system in systems.items()
    }
