"""A search, from its space to its default ensemble."""

import functools
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from idiomsearch.config.own_code import Code
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import LITERAL, TRAINED_ON
from idiomsearch.data.splits.roles import describe_sets
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.ensembles import earlier_ensemble
from idiomsearch.experiment.fold_sets import whole_runs
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.plan import Plan
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.experiment.retention import Retention
from idiomsearch.search.auto.overrides import is_written_by_auto
from idiomsearch.search.auto.profile import RARE
from idiomsearch.search.budget.hardware import suited_to_budget
from idiomsearch.search.checks import check_search
from idiomsearch.search.clock import BudgetClock
from idiomsearch.search.execution import execute
from idiomsearch.search.folder_setup import open_experiment
from idiomsearch.search.late_sets import predict_late_sets
from idiomsearch.search.options import RunOptions
from idiomsearch.search.revision import plan_search
from idiomsearch.search.runtime.driver import TrialsKeepFailing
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
        options = suited_to_budget(space, options)
        space, examples, models, forecast = check_search(space, experiment, options)
        if options.auto or (options.revise and is_written_by_auto(space)):
            announce(space.description)
        with Lease(experiment.root) as lease:
            experiment.recover()
            plan, change = plan_search(space, experiment, options)
            manifest = open_experiment(
                experiment, space, examples, models, options.inherited, plan.proposals, change
            )
            announce(f"Data: {describe_sets(experiment.examples())}.")
            problem, all_trained = None, False
            if space.search.budget and forecast:
                build = functools.partial(_update_ensemble, experiment, space, options.code)
                clock = BudgetClock(space.search.budget, options.began, forecast.seconds, build)
                options = replace(options, clock=clock)
            try:
                all_trained = not options.goes_on or execute(experiment, manifest, lease, options)
            except TrialsKeepFailing as error:
                problem = error
            _conclude(experiment, all_trained, options)
        return problem or _shortfall(experiment)


def _update_ensemble(experiment: ExperimentFolder, space: SearchSpace, code: Code) -> bool:
    record, runs = earlier_ensemble(experiment), whole_runs(experiment.trials(), space)
    trials = [trial for run in runs for trial in run.trials]
    if is_due := bool(record.missed(trials) if record else trials):
        build_ensemble([experiment], space.ensemble, code=code)
    return is_due


def _conclude(experiment: ExperimentFolder, all_trained: bool, options: RunOptions) -> None:
    manifest, trials = experiment.manifest(), experiment.trials()
    space, code, clock = manifest.space, options.code, options.clock
    runs, proposed = whole_runs(trials, space), Plan(space, trials, 0).proposed
    # A spent budget finishes the search, unless the time ran out before it had any model.
    if space.search.budget and (all_trained or (clock and clock.is_spent and runs)):
        changes = {"budget_spent": True, "proposals": proposed}
        experiment.write_manifest(manifest.model_copy(update=changes))
    elif all_trained and proposed < manifest.proposals:
        # The sampler found nothing new, as when the head ignores the one searched parameter.
        experiment.write_manifest(manifest.model_copy(update={"proposals": proposed}))
    if runs:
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
            f"(learned nothing), failed or was pruned. {_remedy(experiment, trials)}"
        )
    return None


def _remedy(experiment: ExperimentFolder, trials: list[Trial]) -> str:
    literal = np.mean(experiment.examples().filter(TRAINED_ON)["label"].to_numpy() == LITERAL)
    if min(literal, 1 - literal) < RARE and not any(t.configuration.class_weights for t in trials):
        return (
            f"{literal:.0%} of the rows are literal, so the commoner label is nearly always right. "
            'Search "auto", which allows for that, or add --revise --set class_weights=true.'
        )
    if is_written_by_auto(experiment.manifest().space):
        return 'Check the labels with "idiomsearch data check", and add rows of the rarer one.'
    return "Try other learning rates or more epochs, or add reserve_seeds."
