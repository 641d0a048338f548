"""A search, from its space to its default ensemble."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from idiomsearch.config.space import SearchSpace
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.errors import IdiomSearchError, InputError, SearchInterrupted
from idiomsearch.experiment.folder import Experiment
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.retention import Retention
from idiomsearch.search.driver import everything_failed
from idiomsearch.search.execution import choose_executor, execute, interruptible
from idiomsearch.search.opening import (
    check_experiment,
    check_ner_files,
    load_examples,
    open_experiment,
    settle_models,
)
from idiomsearch.search.options import RunOptions
from idiomsearch.search.proposals import Proposer


def run_search(space: SearchSpace, experiment: Experiment, options: RunOptions) -> bool:
    """Begin, resume or extend a search. False if the time limit cut it short.

    Either way the default ensemble is built, provided that some trial is complete.
    """
    with resumable(experiment):
        choose_executor(options, space.resources.workers)
        examples = load_examples(space)
        stored = check_experiment(experiment, space, examples)
        if stored and stored.refit_of:
            raise InputError(f"{experiment.root}: it holds a refit. Give another --out.")
        check_ner_files(space, stored)
        revisions = settle_models(space, examples, stored)
        with Lease(experiment.root) as lease:
            made = {trial.proposal for trial in experiment.trials() if trial.purpose == "search"}
            proposals = max(Proposer(space).budget(), len(made))
            manifest = open_experiment(experiment, space, examples, revisions, proposals)
            finished = execute(experiment, manifest, lease, options)

            trials = experiment.trials()
            if _has_candidate(trials, space.data.folds):
                build_ensemble([experiment], space.ensemble)
                Retention(experiment, space.resources.checkpoint_budget, trials).enforce()
            return finished


def require_result(experiment: Experiment) -> None:
    """Raise if a search that ran to its end has nothing to build an ensemble from."""
    trials = experiment.trials()
    if all(trial.status == "failed" for trial in trials):
        raise everything_failed(experiment, trials[-1].outcome.reason)
    if not _has_candidate(trials, experiment.manifest().space.data.folds):
        raise IdiomSearchError(
            f"{experiment.root}: no configuration trained to the end, so there is no ensemble. "
            "Try other learning rates or more epochs, or add reserve_seeds."
        )


def _has_candidate(trials: list[Trial], folds: int | None) -> bool:
    """Whether some configuration and seed is complete, on every fold if there are any."""
    complete = {(t.config_id, t.planned_seed, t.fold) for t in trials if t.status == "complete"}
    return (folds or 1) in Counter(key[:2] for key in complete).values()


@contextmanager
def resumable(experiment: Experiment) -> Iterator[None]:
    """Turn Ctrl-C and SIGTERM into a message that says how to go on."""
    try:
        with interruptible():
            yield
    except KeyboardInterrupt:
        raise interrupted(experiment, "Stopped") from None


def interrupted(experiment: Experiment, why: str) -> SearchInterrupted:
    return SearchInterrupted(
        f"{why}. Finished trials are kept in {experiment.root}; run the same command to go on."
    )
