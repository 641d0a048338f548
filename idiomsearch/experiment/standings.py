"""The leaderboard: how each configuration did."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from idiomsearch.config.configuration import Configuration, parameter_names
from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import UNDER_WAY, Trial


@dataclass(frozen=True)
class Standing:
    """How one configuration did over its seeds and folds. Means are over complete trials."""

    config_id: str
    configuration: Configuration
    trials: tuple[Trial, ...]
    status: str
    """A trial's status, or `unstable` if a collapse was not made good by a reseed."""
    complete: int
    collapsed: int
    pruned: int
    """If `seed` is searched, some seeds may be pruned, and the mean of the rest is too high."""
    dev_f1: float | None
    spread: float | None
    """The sample standard deviation, given two complete trials."""
    f1_by_language: dict[str, float]
    f1_by_corpus: dict[str, float]
    fresh_f1: float | None
    """The mean on finalist seeds alone, which took no part in choosing the configuration."""
    objective: float | None
    """The mean score on the space's `objective`, unless that is macro F1. It sets the order."""
    size: int | None
    gflops: float | None
    """These two are those of one trial. They may be unknown."""


def standings(trials: Iterable[Trial]) -> list[Standing]:
    """The leaderboard by configuration, best first. Retrained trials don't count twice."""
    groups = defaultdict(list)
    for trial in trials:
        if trial.purpose != "retrain":
            groups[trial.config_id].append(trial)
    ranked = [_standing(group) for group in groups.values()]
    return sorted(ranked, key=lambda s: (s.status == "unstable", -_score(s)))


def _score(standing: Standing) -> float:
    score = standing.dev_f1 if standing.objective is None else standing.objective
    return -math.inf if score is None else score


def _standing(trials: list[Trial]) -> Standing:
    # The first folds of a proposal that was then pruned say nothing of its mean over all folds.
    stopped = {t.proposal for t in trials if t.status == "pruned" and t.fold is not None}
    counted = [
        t
        for t in trials
        if t.status != "complete" or t.purpose == "finalist" or t.proposal not in stopped
    ]
    complete = [trial for trial in counted if trial.status == "complete"]
    scores = [trial.outcome.dev_f1 for trial in complete if trial.outcome.dev_f1 is not None]
    fresh = [trial.outcome.dev_f1 or 0 for trial in complete if trial.purpose == "finalist"]
    objectives = [t.outcome.objective for t in complete if t.outcome.objective is not None]
    measured = next((t.outcome for t in trials if t.outcome.size), trials[0].outcome)
    reseeded = {trial.reseed_of for trial in trials}
    endings = {trial.status for trial in counted if trial.trial_id not in reseeded}
    status = next(
        s for s in (*UNDER_WAY, "collapsed", "complete", "pruned", "failed") if s in endings
    )
    return Standing(
        config_id=trials[0].config_id,
        configuration=trials[0].configuration,
        trials=tuple(trials),
        status="unstable" if status == "collapsed" else status,
        complete=len(complete),
        collapsed=sum(trial.status == "collapsed" for trial in trials),
        pruned=sum(trial.status == "pruned" for trial in trials),
        dev_f1=statistics.fmean(scores) if scores else None,
        spread=statistics.stdev(scores) if len(scores) > 1 else None,
        f1_by_language=_means(trial.outcome.f1_by_language for trial in complete),
        f1_by_corpus=_means(trial.outcome.f1_by_corpus for trial in complete),
        fresh_f1=statistics.fmean(fresh) if fresh else None,
        objective=statistics.fmean(objectives) if objectives else None,
        size=measured.size,
        gflops=measured.gflops,
    )


def distinguishing(space: SearchSpace, trials: Iterable[Trial]) -> list[str]:
    """The parameters that are searched, or that differ through `try_first` or a revision."""
    seen = [part.resolve(next(part.corners()))[0] for part in space.with_try_first()]
    seen += {trial.config_id: trial.configuration for trial in trials}.values()
    searched = space.searched
    return [
        name
        for name in dict.fromkeys([*parameter_names(seen), *searched])
        if name in searched or len({c.value(name) for c in seen if c.uses(name)}) > 1
    ]


def _means(scores: Iterable[dict[str, float]]) -> dict[str, float]:
    by_name = defaultdict(list)
    for name, f1 in (item for each in scores for item in each.items()):
        by_name[name].append(f1)
    return {name: statistics.fmean(values) for name, values in sorted(by_name.items())}


def describe(configuration: Configuration, parameters: Iterable[str]) -> str:
    """These parameters' values, short enough for a line of the terminal."""
    words = []
    for name in parameters:
        if not configuration.uses(name):
            continue
        value = configuration.value(name)
        text = f"{value:.3g}" if isinstance(value, float) else str(value).rpartition("/")[2]
        words.append(f"{name}={json.dumps(value) if isinstance(value, bool | None) else text}")
    return " ".join(words)


def short_size(weights: int) -> str:
    """Such as 278M."""
    rounded, units = float(f"{weights:.3g}"), ((1e9, "B"), (1e6, "M"), (1e3, "k"))
    texts = (f"{rounded / unit:g}{name}" for unit, name in units if rounded >= unit)
    return next(texts, str(weights))
