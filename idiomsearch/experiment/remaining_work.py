"""What is left to do in an experiment. The state that is shown and the exit status come from it."""

import shlex
from dataclasses import dataclass
from typing import Literal

from idiomsearch.errors import count_of
from idiomsearch.experiment.ensembles import earlier_ensemble, is_half_stored, list_ensembles
from idiomsearch.experiment.fold_sets import whole_runs
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import is_live, live_token
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.plan import Plan
from idiomsearch.experiment.records import Trial

State = Literal["running", "interrupted", "failed", "ended with failures", "finished"]


@dataclass(frozen=True)
class WorkLeft:
    """What the next run of the search would do."""

    state: State
    """`finished` means that it would do nothing. `failed` means that every trial failed."""
    to_train: int
    """Trials that were cut off or are still to begin. Unless it is 0, this is an estimate."""
    to_retry: int
    """Trials that failed."""
    ensemble: bool
    """Whether the ensemble is missing, half stored, or older than a complete trial."""
    proposed: int
    command: str
    """The command that does this work."""

    def __str__(self) -> str:
        """A sentence for the user. It is empty if there is nothing for her to do."""
        parts = [f"train about {count_of(self.to_train, 'trial')}"] * bool(self.to_train)
        parts += [f"try {count_of(self.to_retry, 'failed trial')} again"] * bool(self.to_retry)
        parts += ["build the ensemble"] * self.ensemble
        if not parts or self.state == "running":
            return ""
        return f"To {' and '.join(parts)}, run: {self.command}"


def work_left(experiment: ExperimentFolder) -> WorkLeft:
    live = is_live(experiment.root)  # asked first: a driver that has gone has written its last
    manifest, trials = experiment.manifest(), experiment.trials()
    plan = Plan(manifest.space, trials, manifest.proposals, bool(manifest.refit_of))
    failed = sum(trial.status == "failed" and plan.is_retried(trial) for trial in trials)
    to_train, command = plan.trials_to_come(), resume_command(experiment)
    ablations = sum(t.purpose == "ablation" and t.status == "running" for t in trials)
    if ablations and (manifest.budget_spent or ablations == to_train):
        to_train, command = ablations, experiment.command("ablate") + " --resume"
    elif manifest.budget_spent:
        to_train = 0
    ensemble = _needs_ensemble(experiment, manifest, trials)
    state: State = "ended with failures" if failed else "finished"
    if live:
        state = "running"
    elif trials and failed == len(trials):
        state = "failed"
    elif to_train or ensemble or not trials:
        state = "interrupted"
    return WorkLeft(state, to_train, failed, ensemble, plan.proposed, command)


def resume_command(experiment: ExperimentFolder) -> str:
    if not experiment.exists() or experiment.manifest().refit_of:
        return "the same command again"
    manifest, command = experiment.manifest(), experiment.command("search")
    budget = shlex.quote(manifest.space.search.budget or "")
    return f"{command} --budget {budget}" if manifest.budget_spent else command


def shown_trials(experiment: ExperimentFolder) -> list[Trial]:
    """Those that have begun. One is running only if the driver that launched it is at work."""
    token = live_token(experiment.root)
    begun = (
        t for t in experiment.trials() if t.attempts or not t.is_added or t.status != "running"
    )
    return [t if token is not None and t.driver in ("", token) else t.interrupted() for t in begun]


def _needs_ensemble(experiment: ExperimentFolder, manifest: Manifest, trials: list[Trial]) -> bool:
    if not whole_runs(trials, manifest.space):
        return False
    if is_half_stored(experiment):
        return True
    if manifest.refit_of:  # it keeps its ensemble's name
        return not list_ensembles(experiment)
    return (record := earlier_ensemble(experiment)) is None or bool(record.missed(trials))
