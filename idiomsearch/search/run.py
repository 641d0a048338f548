"""A search, from its space to its default ensemble."""

from contextlib import ExitStack
from dataclasses import replace

from idiomsearch.config.own_code import Code
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.splits.roles import describe_sets
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.fold_sets import whole_runs
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.plan import Plan
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.experiment.retention import Retention
from idiomsearch.search.execution import execute
from idiomsearch.search.folder_setup import open_experiment
from idiomsearch.search.late_sets import predict_late_sets
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.checks import check_search
from idiomsearch.search.revision import plan_search
from idiomsearch.search.runtime.failures import TrialsKeepFailing
from idiomsearch.search.runtime.interruption import out_of_time, resumable
from idiomsearch.search.runtime.progress import announce


def run_search(
    space: SearchSpace, experiment: ExperimentFolder, options: RunOptions
) -> IdiomSearchError | None:
    """Begin, resume or extend a search, and build its default ensemble if some trial is complete.

    If it fell short, the error is returned, so that the caller can show the results first.
    """
    with resumable(experiment), ExitStack() as last:
        if options.alongside:  # a dashboard must see the ensemble built and the lease given back
            options = replace(options, closing_with=last)
        space, examples, models = check_search(space, experiment, options)
        with Lease(experiment.root) as lease:
            experiment.recover()
            plan, change = plan_search(space, experiment, options)
            manifest = open_experiment(
                experiment, space, examples, models, options.inherited, plan.proposals, change
            )
            announce(f"Data: {describe_sets(experiment.examples())}.")
            problem, all_trained = None, False
            try:
                all_trained = execute(experiment, manifest, lease, options)
            except TrialsKeepFailing as error:
                problem = error
            _conclude(experiment, all_trained, options.code)
        return problem or _shortfall(experiment)


def _conclude(experiment: ExperimentFolder, all_trained: bool, code: Code) -> None:
    manifest, trials = experiment.manifest(), experiment.trials()
    space = manifest.space
    if all_trained and (proposed := Plan(space, trials, 0).proposed) < manifest.proposals:
        # The sampler found nothing new, as when the head ignores the one searched parameter.
        experiment.write_manifest(manifest.model_copy(update={"proposals": proposed}))
    if whole_runs(trials, space):
        record = build_ensemble([experiment], space.ensemble, code=code)
        if all_trained and predict_late_sets(experiment, record, code):
            build_ensemble([experiment], space.ensemble, code=code)
        retention = Retention(experiment, space.resources.checkpoint_budget, trials)
        retention.enforce(more_to_come=not all_trained)


def _shortfall(experiment: ExperimentFolder) -> IdiomSearchError | None:
    work, trials = work_left(experiment), experiment.trials()
    if work.to_train:
        return out_of_time(experiment)
    if work.state == "failed":
        return TrialsKeepFailing(experiment, "Every trial has failed", trials[-1].outcome.reason)
    if not whole_runs(trials, experiment.manifest().space):
        return IdiomSearchError(
            f"{experiment.root}: there is no ensemble, since every configuration collapsed "
            "(learned nothing), failed or was pruned. "
            "Try other learning rates or more epochs, or add reserve_seeds."
        )
    return None
