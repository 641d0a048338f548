"""An ensemble's predictions, its scores beside the baselines and each rule, and storing them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from idiomsearch.data.examples import IDIOMATIC, SELECT, TRAINED_ON, labels_of
from idiomsearch.ensemble.combiners import combine
from idiomsearch.ensemble.rules import available_rules, calibrate, decide, make_rules
from idiomsearch.evaluation.scoring import caveats_of, corrected, difference, score
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import Reader, System, Systems
from idiomsearch.experiment.caveats import are_fit, caveat, distinct
from idiomsearch.experiment.ensembles import (
    DEFAULT,
    ENSEMBLE_PREDICTION_SCHEMA,
    ESTIMATED,
    FITTED,
    Baseline,
    EnsembleRecord,
    RuleEffect,
    Rules,
    Scores,
    read_ensemble,
    write_ensemble,
)
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import FORMAT_VERSION


def combined(home: Systems, record: EnsembleRecord) -> System:
    """The members' combination, with no rule and no calibration."""
    members = {member.name: home.of_member(member) for member in record.members}

    def read(on: Set) -> Probabilities:
        if not all(member.covers(on) for member in members.values()):
            return np.full(len(on), np.nan, np.float32)
        given = {name: member.probabilities(on) for name, member in members.items()}
        return combine(record.combiners, on.languages, given)

    notes = [note for note in record.notes if note.kind not in ("rules", "pool")]
    name = f"ensemble {record.name}, no rules"
    return home.system(name, read, lambda: home.exposure_of(record.members), *notes)


def with_rules(system: System, rules: Rules) -> System:
    def ruled(read: Reader) -> Reader:
        return lambda on: decide(rules, on.rows, read(on))["idiomatic_probability"].to_numpy()

    estimate = system.estimate and ruled(system.estimate)
    return replace(system, read=ruled(system.read), estimate=estimate)


def store(
    home: Systems,
    draft: EnsembleRecord,
    estimate: Probabilities | None = None,
    calibrated_estimate: Probabilities | None = None,
) -> EnsembleRecord:
    """Predict each set, fill in the scores and write it all. `estimate` is before any rule."""
    plain, tables = combined(home, draft), [ENSEMBLE_PREDICTION_SCHEMA.empty_table()]
    sets = list(filter(plain.covers, home.sets.values()))
    for on in sorted(sets, key=lambda on: on.role != SELECT):
        decisions = decide(draft.rules, on.rows, plain.probabilities(on))
        estimated = [pa.nulls(len(on), pa.int8()), pa.nulls(len(on), pa.float32())]
        if on.role == SELECT and calibrated_estimate is not None:
            estimated = [labels_of(calibrated_estimate), calibrated_estimate]
        decided = calibrate(draft.calibration, decisions).columns
        columns = [on.rows["split"], on.rows["id"], *decided, *estimated]
        tables.append(pa.table(columns, schema=ENSEMBLE_PREDICTION_SCHEMA))
    predictions = pa.concat_tables(tables)
    record = draft.model_copy(update={"splits": tuple(on.name for on in sets)})
    record = _judged(home, record, predictions, estimate)
    for member in record.members:
        if member.file in home.files:
            (home.experiment.root / member.file).write_table(home.files[member.file])
    write_ensemble(home.experiment, record, predictions, home.exposure_of(record.members).rows)
    return record


def open_ensemble(
    experiment: ExperimentFolder, name: str = DEFAULT, home: Systems | None = None
) -> EnsembleRecord:
    """A record to show. It is scored anew, from the predictions that it stored, if it is of format
    1 or 2, or if `home` has labels that it lacked."""
    record = read_ensemble(experiment, name)
    if record.format_version == FORMAT_VERSION and not (home and home.gold):
        return record
    home = home or Systems(experiment)
    stored = home.of_ensemble(record)
    splits = tuple(name for name, on in home.sets.items() if stored.covers(on))
    new = _judged(home, record.model_copy(update={"splits": splits}), None, None)
    kept = {}  # the estimate's probabilities before the rules aren't stored
    if (estimate := new.scores[ESTIMATED]) and (plain := record.without_rules.get(ESTIMATED)):
        kept[ESTIMATED] = plain.model_copy(update={"set": estimate.set})
    kept = kept if record.rules.applied else {}
    update = {"rule_effects": record.rule_effects, "without_rules": new.without_rules | kept}
    return new.model_copy(update=update)


def _judged(
    home: Systems,
    record: EnsembleRecord,
    predictions: pa.Table | None,
    estimate: Probabilities | None,
) -> EnsembleRecord:
    notes = [
        *record.notes,
        *home.notes([trial for member in record.members for trial in home.trials_of(member)]),
        *(caveat("file", name=member.name) for member in record.members if member.file),
        *([caveat("rules")] if record.rules.applied else []),
        *([caveat("pool")] if "pool" in record.rules.applied else []),
        *(caveat("unpredicted", name) for name in home.sets if name not in record.splits),
    ]
    record = record.model_copy(update={"notes": distinct(notes), "format_version": FORMAT_VERSION})
    system, plain = home.of_ensemble(record, predictions), combined(home, record)
    if estimate is not None:
        plain = replace(plain, estimate=lambda on: estimate, widen=system.widen)
    scores = _scores(home, system)
    results = {
        "scores": scores,
        "without_rules": _scores(home, plain) if record.rules.applied else scores,
        "rule_effects": tuple(_rule_effects(home, record, plain)),
        "baselines": tuple(_baselines(home, system)),
    }
    return record.model_copy(update=results)


def _scores(home: Systems, system: System) -> Scores:
    scores = {name: score(system, on) for name, on in home.labelled.items() if on.role != SELECT}
    on = home.select
    scores[ESTIMATED] = score(system, on) if on and system.estimate else None
    scores[FITTED] = score(system.fitted, on) if on else None
    return scores


def _rule_effects(home: Systems, record: EnsembleRecord, plain: System) -> Iterator[RuleEffect]:
    if (on := home.select) is None or not plain.covers(on):
        return
    known = available_rules(plain.setting)
    choices = (c for n in range(len(known)) for c in itertools.combinations(known, n + 1))
    rules = {" + ".join(c): make_rules(c, home.examples, record.setting) for c in choices}
    systems = [replace(with_rules(plain, own), name=name) for name, own in rules.items()]
    gains = corrected([difference(system, plain, on) for system in systems])
    for (name, own), gain in zip(rules.items(), gains, strict=True):
        decisions = decide(own, on.rows, plain.probabilities(on))
        decided = np.isin(decisions["decided_by"].to_numpy(), [f"rule:{r}" for r in own.applied])
        yield RuleEffect(
            rule=name,
            applied=set(own.applied) <= set(record.rules.applied),
            rows=decided.sum(),
            correct=(decisions["label"].to_numpy() == on.gold)[decided].sum(),
            gain=gain,
        )


def baseline_systems(home: Systems, ours: System) -> list[System]:
    """Always training's commoner label; and idiomatic unless a rule says no."""
    trained = home.examples.filter(TRAINED_ON)["label"].to_numpy()
    majority, setting = float(2 * (trained == IDIOMATIC).sum() >= len(trained)), ours.setting
    rules = make_rules([r for r in available_rules(setting) if r != "pool"], home.examples, setting)
    fixed = replace(ours.fitted, notes=())
    return [
        replace(fixed, name="majority_class", read=lambda on: np.full(len(on), majority)),
        with_rules(replace(fixed, name="rules_only", read=lambda on: np.ones(len(on))), rules),
    ]


def _baselines(home: Systems, ours: System) -> Iterator[Baseline]:
    if not (sets := list(filter(ours.covers, home.labelled.values()))):
        return
    systems = baseline_systems(home, ours)
    best = next((on for on in sets if are_fit(caveats_of([ours], on))), sets[0])
    leads = corrected([difference(ours, system, best) for system in systems])
    for system, lead in zip(systems, leads, strict=True):
        scores = {on.name: score(system, on) for on in sets}
        yield Baseline(name=system.name, scores=scores, lead=lead)
