"""The leaderboard: how each configuration did."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from idiomsearch.config.configuration import Configuration, parameter_names
from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.fold_sets import FoldSet, mean_of, whole_runs
from idiomsearch.experiment.records import UNDER_WAY, Outcome, Scored, Trial


@dataclass(frozen=True)
class Standing:
    """How one configuration did. A run is one seed, with all its folds pooled."""

    config_id: str
    configuration: Configuration
    trials: tuple[Trial, ...]
    runs: tuple[FoldSet, ...]
    """Those that are whole."""
    status: str
    """A trial's status, `incomplete`, `outdated` if its code has been edited since, or `unstable`
    if no reseed made a collapse good."""
    scored: Scored
    """The mean of its runs. With no run and no folds, that of its trials when they stopped."""
    spread: float | None
    """The sample standard deviation of its runs' macro F1."""
    fresh_f1: float | None
    """The mean on finalist seeds alone, which took no part in choosing the configuration."""

    @property
    def is_ranked(self) -> bool:
        return bool(self.runs) and self.status not in ("unstable", "outdated")

    @property
    def score(self) -> float | None:
        """On the space's objective."""
        return None if self.scored.dev_f1 is None else self.scored.score

    @property
    def cost(self) -> Outcome:
        """One that has the configuration's `size` and `gflops`, if any has."""
        return next((t.outcome for t in self.trials if t.outcome.size), self.trials[0].outcome)

    def count(self, status: str) -> int:
        return sum(trial.status == status for trial in self.trials)


def standings(trials: Iterable[Trial], space: SearchSpace) -> list[Standing]:
    """The leaderboard by configuration: the ranked ones and then the others, each best first."""
    groups = defaultdict(list)
    for trial in without_ablations(trials):
        groups[trial.config_id].append(trial)
    found = [_standing(g, space) for g in groups.values() if any(t.purpose != "retrain" for t in g)]
    found.sort(key=lambda s: (not s.is_ranked, s.score is None, bool(s.runs), -(s.score or 0)))
    return found


def without_ablations(trials: Iterable[Trial]) -> list[Trial]:
    left_out: set[str | None] = set()
    for trial in (trials := list(trials)):
        if trial.purpose == "ablation" or trial.retrain_of in left_out:
            left_out.add(trial.trial_id)
    return [trial for trial in trials if trial.trial_id not in left_out]


def _standing(trials: list[Trial], space: SearchSpace) -> Standing:
    runs, trials = whole_runs(trials, space), [t for t in trials if t.purpose != "retrain"]
    scores = [run.scored(space) for run in runs]
    finalists = {trial.trial_id for trial in trials if trial.purpose == "finalist"}
    fresh = [s for s, run in zip(scores, runs, strict=True) if run.trial_ids[0] in finalists]
    reseeded = {trial.reseed_of for trial in trials}
    latest = [trial for trial in trials if trial.trial_id not in reseeded]
    endings = {trial.status for trial in latest if runs or trial.status != "complete"}
    order = (*UNDER_WAY, "collapsed", "complete", "pruned", "failed")
    status = next((ending for ending in order if ending in endings), "incomplete")
    status = "outdated" if trials[0].has_earlier_code(space) else status
    stopped = [t.outcome for t in latest if t.fold is None and t.status in ("pruned", "collapsed")]
    return Standing(
        config_id=trials[0].config_id,
        configuration=trials[0].configuration,
        trials=tuple(trials),
        runs=tuple(runs),
        status="unstable" if status == "collapsed" else status,
        scored=mean_of(scores or stopped),
        spread=statistics.stdev(s.dev_f1 or 0 for s in scores) if len(scores) > 1 else None,
        fresh_f1=mean_of(fresh).dev_f1,
    )


def distinguishing(space: SearchSpace, trials: Iterable[Trial]) -> list[str]:
    """The parameters that are searched, or that differ through `try_first` or a revision."""
    seen = [part.resolve(next(part.corners()))[0] for part in space.with_try_first()]
    seen += {trial.config_id: trial.configuration for trial in trials}.values()
    varied = {*space.searched, *differing(seen)}
    return [n for n in dict.fromkeys([*parameter_names(seen), *space.searched]) if n in varied]


def differing(configurations: Sequence[Configuration]) -> list[str]:
    """The parameters that have several values among the configurations that use them."""
    names = parameter_names(configurations)
    return [n for n in names if len({c.value(n) for c in configurations if c.uses(n)}) > 1]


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
