"""From finished trials to a stored ensemble. No model is loaded."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from idiomsearch.config.data import DataSettings
from idiomsearch.config.ensemble import EnsembleSettings, Method
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.examples import CROSS_VALIDATION, IDIOMATIC
from idiomsearch.ensemble import candidates
from idiomsearch.ensemble.combiners import COMBINERS, combine, fit_combiners
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.estimate import Folds, choose, compare, expression_folds, out_of_fold
from idiomsearch.ensemble.judging import store, with_rules
from idiomsearch.ensemble.rules import are_open, calibrate, decide, make_rules
from idiomsearch.errors import DamagedFileError, InputError, logger
from idiomsearch.evaluation.calibration import fit_calibration
from idiomsearch.evaluation.scoring import Metric, difference
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import System, Systems
from idiomsearch.experiment.caveats import Caveat, caveat
from idiomsearch.experiment.ensembles import (
    DEFAULT,
    Calibration,
    EnsembleRecord,
    Member,
    Rules,
    earlier_ensemble,
    ensemble_folder,
)
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.metrics import OBJECTIVES

_CLOSE_ENOUGH = 0.02
"""If a difference's interval is narrower, the two are simply about as good as each other."""


def build_ensemble(
    experiments: Sequence[ExperimentFolder],
    settings: EnsembleSettings,
    name: str = DEFAULT,
    files: Sequence[str] = (),
    reading: DataSettings | None = None,
    code: Code = NO_CODE,
) -> EnsembleRecord:
    """Fit, score and store an ensemble in the first experiment, in place of any of that name.

    `files` of predictions are further candidates, as is a file that `settings.members` names.
    `reading` says how to read them. `code` has the search's objective, if that is the user's own.
    """
    first, *others = {experiment.root: experiment for experiment in experiments}.values()
    ensemble_folder(first, name)  # refuses a bad name before the work
    for other in others:
        candidates.check_same_data(first, other)
    home = Systems(first)
    rules = make_rules(settings.rules, home.examples, home.space.data.setting)
    if (on := home.select) is None:
        raise InputError(
            f"{first.root}: there is no dev data to choose members on. "
            "Build the ensemble in an experiment that has some, and refit it."
        )
    files = [*files, *filter(candidates.is_file, settings.members)]
    found = candidates.trial_candidates([first, *others], are_named=bool(settings.members))
    found |= candidates.file_candidates(home, on, files, reading or DataSettings())
    named = candidates.pick_named(first, found, settings.members)
    candidates.check_same_code(home, named)
    members, evidence, notes = _evidence(home, on, named, settings)

    folds, fitted = expression_folds(on.groups, settings), fit_combiners(evidence, settings)
    estimates = out_of_fold(evidence, folds, settings)
    everyone = home.system("", np.asarray, lambda: home.exposure_of(members))

    def of_method(method: Method) -> System:
        given = combine(fitted[method], on.languages, evidence.by_name())
        system = replace(everyone, name=method, read=lambda on: given)
        if estimates:
            system = system.estimated(lambda on: estimates[method], len(members), settings)
        return with_rules(system, rules)

    objective, metric = _objective(home, code)
    with code.explaining_errors():
        comparison = compare(fitted, {each: of_method(each) for each in fitted}, on, metric)
    method, reason = choose(comparison, settings)
    used = {member for combiner in fitted[method].values() for member in combiner.weights}
    scores = evidence.scores()
    chosen = [members[i].model_copy(update={"dev_f1": scores[i]}) for i in evidence.ranking()]
    if settings.members:
        notes.append(caveat("named"))
    elif on.name != CROSS_VALIDATION:
        notes += _close_leaders(everyone, on, members, evidence)
    if settings.member_threshold is not None and scores.max() < settings.member_threshold:
        notes.append(caveat("threshold", threshold=settings.member_threshold))
    if text := COMBINERS[method].caveats.get(fitted[method]["*"].kind):
        notes.append(caveat("warning", text=text))
    calibration, calibrated = _calibration(rules, on, estimates.get(method), folds)
    draft = EnsembleRecord(
        name=name,
        created_at=time.time(),
        setting=home.space.data.setting,
        settings=settings,
        method=method,
        reason=reason,
        objective=objective,
        candidates=len(members),
        members=tuple(member for member in chosen if member.name in used),
        combiners=fitted[method],
        rules=rules,
        calibration=calibration,
        comparison=comparison,
        notes=tuple(notes),
    )
    if name == DEFAULT and settings == home.space.ensemble:
        _warn_of_dropped_settings(first, settings)
    return store(home, draft, estimates.get(method), calibrated)


def _evidence(
    home: Systems, on: Set, named: Sequence[Member], settings: EnsembleSettings
) -> tuple[list[Member], Evidence, list[Caveat]]:
    """The candidates that have sound predictions, those predictions, and a note of each other."""
    given = {member: home.of_member(member).probabilities(on) for member in named}
    sound = [member for member in named if np.isfinite(given[member]).all()]
    damage = [
        caveat("damaged", name=member.name, command=theirs.experiment.command("retrain"))
        for member in named
        if member not in sound and (theirs := home.lender(member.experiment))
    ]
    if damage and (settings.members or not sound):
        raise DamagedFileError(str(damage[0]))
    evidence = Evidence(
        names=np.array([member.name for member in sound]),
        probabilities=np.array([given[member] for member in sound]),
        idiomatic=on.gold == IDIOMATIC,
        languages=on.languages,
        gflops=_costs(home, sound, settings.max_gflops),
    )
    return sound, evidence, damage


def _costs(home: Systems, members: Sequence[Member], budget: float | None) -> dict[str, float]:
    """What each candidate costs to predict a new example, with all its folds."""
    if budget is None:
        return {}
    costs = {}
    for member in members:
        trials = home.trials_of(member)
        if not trials or any(trial.outcome.gflops is None for trial in trials):
            raise InputError(
                f"max_gflops: the cost of {member.name} is unknown, as for a file or a trial of "
                "version 0.1.0. Name other members with --member, or set no budget."
            )
        costs[member.name] = sum(trial.outcome.gflops or 0 for trial in trials)
    if (least := min(costs.values())) > budget:
        raise InputError(
            f"max_gflops is {budget:g}, and the cheapest member costs {least:.3g}. Raise it with "
            '"idiomsearch ensemble --max-gflops", or search smaller models.'
        )
    return costs


def _objective(home: Systems, code: Code) -> tuple[str, Metric | None]:
    name = home.space.search.objective
    if name == "f1" or name in OBJECTIVES:
        return name, OBJECTIVES.get(name)
    if any(part.name == name for part in code.parts):
        return name, code.get(name)
    logger.warning(
        f'{home.experiment.root}: combiners are compared by macro F1. To compare them by "{name}", '
        "as the search did, name its file with --code."
    )
    return "f1", None


def _close_leaders(
    one: System, on: Set, members: Sequence[Member], evidence: Evidence
) -> Iterator[Caveat]:
    """A warning if the best configuration's lead over the next may be luck."""
    runs, scores = defaultdict[str, list[int]](list), evidence.scores()
    for place, member in enumerate(members):
        runs[member.config_id].append(place)
    runs.pop("", None)  # files
    if len(runs) > 1:
        ranked = sorted(runs.values(), key=lambda places: -np.mean(scores[places]))
        best, second = (evidence.probabilities[places] for places in ranked[:2])
        gap = difference(replace(one, read=lambda _: best), replace(one, read=lambda _: second), on)
        if not gap.is_significant and np.ptp(gap.interval or (0, 1)) >= _CLOSE_ENOUGH:
            yield caveat("close_leaders", on.name, lead=gap.difference)


def _calibration(
    rules: Rules, on: Set, estimate: Probabilities | None, folds: Folds
) -> tuple[Calibration | None, Probabilities | None]:
    """Fitted to the estimate's probabilities. Those are also given calibrated, each fold's by a
    fit to the other folds, so that their calibration error is a fair one."""
    if estimate is None:
        return None, None
    decisions, calibrated = decide(rules, on.rows, estimate), np.empty(len(on), np.float32)
    given, is_open = decisions["idiomatic_probability"].to_numpy(), are_open(decisions)
    for seen, unseen in folds:
        seen = seen[is_open[seen]]
        fit = fit_calibration(on.gold[seen], given[seen])
        calibrated[unseen] = calibrate(fit, decisions.take(unseen))["idiomatic_probability"]
    return fit_calibration(on.gold[is_open], given[is_open]), calibrated


def _warn_of_dropped_settings(home: ExperimentFolder, settings: EnsembleSettings) -> None:
    """Warn that a search is about to replace a default ensemble that had other settings."""
    now = settings.model_dump(mode="json")
    earlier = record.settings.model_dump(mode="json") if (record := earlier_ensemble(home)) else {}
    if dropped := [f"{key}={value}" for key, value in earlier.items() if value != now[key]]:
        logger.warning(
            f'{home.root}: the ensemble "{DEFAULT}" had {", ".join(dropped)}, and now has the '
            "search space's settings. To keep an ensemble of your own, build it with --name."
        )
