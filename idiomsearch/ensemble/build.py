"""From finished trials to a stored ensemble. No model is loaded."""

import logging
import time
from collections.abc import Sequence

import numpy as np

from idiomsearch.config.data import DataSettings
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.data.examples import DEV, IDIOMATIC
from idiomsearch.ensemble.candidates import (
    Candidate,
    check_same_data,
    find_candidates,
    pick_named,
    scored_splits,
)
from idiomsearch.ensemble.combiners import fit_combiners
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.estimate import choose, compare, out_of_fold
from idiomsearch.ensemble.judge import Judge
from idiomsearch.ensemble.leaders import close_leaders
from idiomsearch.ensemble.outside import file_candidates, is_file
from idiomsearch.ensemble.rules import make_rules
from idiomsearch.ensemble.store import score_and_store
from idiomsearch.errors import DamagedFileError, InputError, StorageError
from idiomsearch.experiment.ensembles import (
    DEFAULT,
    EnsembleRecord,
    Scores,
    ensemble_folder,
    read_ensemble,
)
from idiomsearch.experiment.folder import ExperimentFolder

logger = logging.getLogger("idiomsearch")


def build_ensemble(
    experiments: Sequence[ExperimentFolder],
    settings: EnsembleSettings,
    name: str = DEFAULT,
    files: Sequence[str] = (),
    reading: DataSettings | None = None,
) -> EnsembleRecord:
    """Fit, score and store an ensemble in the first experiment, in place of any of that name.

    `files` of predictions are further candidates, as is a file that `settings.members` names.
    `reading` says how to read them.

    Raises InputError if no trial is complete, or if the experiments' train or dev data differ.
    """
    home, *others = {experiment.root: experiment for experiment in experiments}.values()
    ensemble_folder(home, name)  # refuses a bad name before the work
    data = home.manifest().space.data
    for other in others:
        check_same_data(home, other)
    examples = home.examples()
    rules = make_rules(settings.rules, examples, data.setting)
    if (rows := scored_splits(examples).get(DEV)) is None:
        raise InputError(
            f"{home.root}: there is no dev data to choose members on. "
            "Build the ensemble in an experiment that has some, and refit it."
        )
    dev = Judge(rows, settings.ensemble_seed)
    outside = file_candidates(home, [*files, *filter(is_file, settings.members)], reading)
    named = pick_named([*find_candidates([home, *others], rows), *outside], settings.members)
    on_dev = [(candidate, candidate.dev_probabilities(rows)) for candidate in named]
    candidates = [candidate for candidate, found in on_dev if found is not None]
    damaged = [candidate for candidate, found in on_dev if found is None]
    damage = tuple(
        f"The predictions of {candidate.name} are damaged, so it can't be a member. "
        f"To mend them, run: {candidate.experiment.command('retrain')}"
        for candidate in damaged
    )
    if damage and (settings.members or not candidates):
        raise DamagedFileError(damage[0])
    evidence = Evidence(
        names=np.array([candidate.name for candidate in candidates]),
        probabilities=np.array([found for _, found in on_dev if found is not None]),
        idiomatic=dev.gold == IDIOMATIC,
        languages=dev.languages,
        gflops=_costs(candidates, settings.max_gflops),
    )

    fitted = fit_combiners(evidence, settings)
    estimates = out_of_fold(evidence, dev.expressions, settings)
    comparison = compare(fitted, estimates, evidence, dev, rules)
    method, reason = choose(comparison, settings)

    used = {member for combiner in fitted[method].values() for member in combiner.weights}
    scores = evidence.scores()
    chosen = [(candidates[i], scores[i]) for i in evidence.ranking() if candidates[i].name in used]
    warning = "" if data.folds or settings.members else close_leaders(candidates, evidence, dev)
    draft = EnsembleRecord(
        name=name,
        created_at=time.time(),
        setting=data.setting,
        settings=settings,
        method=method,
        reason=reason,
        candidates=len(candidates),
        members=tuple(candidate.as_member(home, f1) for candidate, f1 in chosen),
        combiners=fitted[method],
        rules=rules,
        splits=(),
        scores=Scores(),
        without_rules=Scores(),
        comparison=comparison,
        caveats=(warning, *damage) if warning else damage,
        warning=warning,
        hold_out_dev=data.hold_out_dev,
    )
    members = [candidate for candidate, _ in chosen]
    if name == DEFAULT and settings == home.manifest().space.ensemble:
        _warn_of_dropped_settings(home, settings)
    return score_and_store(home, examples, draft, members, estimates.get(method))


def _costs(candidates: Sequence[Candidate], budget: float | None) -> dict[str, float]:
    """What each candidate costs to predict a new example, with all its folds."""
    if budget is None:
        return {}
    costs = {}
    for candidate in candidates:
        trials = candidate.trials
        if not trials or any(trial.outcome.gflops is None for trial in trials):
            raise InputError(
                f"max_gflops: the cost of {candidate.name} is unknown, as for a file or a trial of "
                "version 0.1.0. Name other members with --member, or set no budget."
            )
        costs[candidate.name] = sum(trial.outcome.gflops or 0 for trial in trials)
    if (least := min(costs.values())) > budget:
        raise InputError(
            f"max_gflops is {budget:g}, and the cheapest member costs {least:.3g}. Raise it with "
            '"idiomsearch ensemble --max-gflops", or search smaller models.'
        )
    return costs


def _warn_of_dropped_settings(home: ExperimentFolder, settings: EnsembleSettings) -> None:
    """Warn that a search is about to replace a default ensemble that had other settings."""
    try:
        earlier = read_ensemble(home).settings.model_dump(mode="json")
    except (InputError, StorageError):
        return
    now = settings.model_dump(mode="json")
    if dropped := [f"{key}={value}" for key, value in earlier.items() if value != now[key]]:
        logger.warning(
            f'{home.root}: the ensemble "{DEFAULT}" had {", ".join(dropped)}, and now has the '
            "search space's settings. To keep an ensemble of your own, build it with --name."
        )
