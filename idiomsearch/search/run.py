"""A search, from its space to its default ensemble."""

from idiomsearch.config.space import SearchSpace
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.ensemble.candidates import has_candidate
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.retention import Retention
from idiomsearch.experiment.state import proposals_made
from idiomsearch.search.checks import check_search
from idiomsearch.search.driver import everything_failed
from idiomsearch.search.interruption import interrupted, resumable
from idiomsearch.search.opening import open_experiment
from idiomsearch.search.options import RunOptions
from idiomsearch.search.proposals import Proposer
from idiomsearch.search.ray.execution import execute


def run_search(space: SearchSpace, experiment: ExperimentFolder, options: RunOptions) -> bool:
    """Begin, resume or extend a search. False if the time limit cut it short.

    Either way the default ensemble is built, provided that some trial is complete.
    """
    with resumable(experiment):
        examples, models = check_search(space, experiment, options)
        revisions = {name: model.revision for name, model in models.items()}
        with Lease(experiment.root) as lease:
            proposals = max(Proposer(space).budget(), proposals_made(experiment.trials()))
            manifest = open_experiment(experiment, space, examples, revisions, proposals)
            finished = execute(experiment, manifest, lease, options)

            trials = experiment.trials()
            if has_candidate(trials, space.data.folds):
                build_ensemble([experiment], space.ensemble)
                Retention(experiment, space.resources.checkpoint_budget, trials).enforce()
            return finished


def require_result(experiment: ExperimentFolder, finished: bool) -> None:
    """Raise if the search was cut short, or has nothing to build an ensemble from."""
    if not finished:
        raise interrupted(experiment)
    trials = experiment.trials()
    if all(trial.status == "failed" for trial in trials):
        raise everything_failed(experiment, trials[-1].outcome.reason)
    if not has_candidate(trials, experiment.manifest().space.data.folds):
        raise IdiomSearchError(
            f"{experiment.root}: no configuration trained to the end, so there is no ensemble. "
            "Try other learning rates or more epochs, or add reserve_seeds."
        )
