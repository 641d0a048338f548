"""Training an experiment's outstanding trials, for `search`, `train`, `refit` and `retrain`."""

import platform
import time
from contextlib import ExitStack

import psutil

from idiomsearch.errors import IdiomSearchError, count_of
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest, Run, package_versions
from idiomsearch.search.clock import OutOfTime
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import configurations
from idiomsearch.search.preflight.costs import peak_memory
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.runtime.driver import Driver
from idiomsearch.search.runtime.executor import Executor
from idiomsearch.search.runtime.log_file import logging_to
from idiomsearch.search.runtime.preprocessing import Preprocessing
from idiomsearch.search.runtime.progress import Progress, announce
from idiomsearch.search.runtime.request import Workload
from idiomsearch.search.runtime.trial_loop import run_trials


def execute(
    experiment: ExperimentFolder,
    manifest: Manifest,
    lease: Lease,
    options: RunOptions,
    *,
    only_added: bool = False,
) -> bool:
    """Train every trial that is left. False if the time ran out first."""
    resources, inline = manifest.space.resources, options.executor == "inline"
    planner = Planner(manifest.space, experiment.trials(), manifest.proposals, only_added)
    planner.has_time_for = options.clock.has_time_for if options.clock else None
    if not planner.unfinished() and planner.next_trial() is None:
        experiment.write_trial_table(planner.trials.values())  # a kill may have left it behind
        announce("Nothing is left to train.")
        return True
    work, models = _what_is_coming(experiment, manifest, planner)

    with ExitStack() as stack:
        session = options.closing_with or stack
        # Inline, the user's own code may print or open a debugger, so it keeps the terminal.
        terminal, log = session.enter_context(logging_to(experiment.root, capture=not inline))
        progress = stack.enter_context(Progress(terminal, plain=inline and any(options.code.parts)))
        executor: Executor
        if inline:
            from idiomsearch.search.runtime.inline import InlineExecutor

            executor = InlineExecutor(experiment.root, resources, progress, log)
        else:
            try:
                from idiomsearch.search.ray.executor import RayExecutor
            except ImportError as error:
                raise IdiomSearchError(
                    f"Ray can't be imported ({error}). Install it, or add --executor inline."
                ) from error
            executor = RayExecutor(experiment, resources, work, progress, options, session)

        run = _run_record(executor, work)
        manifest = manifest.model_copy(update={"runs": (*manifest.runs, run)})
        experiment.write_manifest(manifest)
        at_once = count_of(run.concurrency, "trial")
        progress.note(f"{experiment.root}: {at_once} at a time. A trial gets {executor.request}.")
        try:
            executor.get_ready(manifest, models)
            manifest = Preprocessing(experiment, executor, progress, options).run(manifest)
            driver = Driver(experiment, manifest, planner, executor.request, progress, options.code)
            run_trials(driver, executor, lease, options)
        except OutOfTime:
            return False
    return True


def _what_is_coming(
    experiment: ExperimentFolder, manifest: Manifest, planner: Planner
) -> tuple[Workload, list[str]]:
    """This run's work, and the models that it needs. One that a revision dropped may be gone."""
    space = manifest.space
    coming = [t.configuration for t in planner.unfinished() if not planner.is_dropped(t)]
    if not planner.only_added:
        coming += [*configurations(space), *planner.proposer.sample()]
    needed = {space.ner.tagger, *(name for c in coming for name in (c.backbone, c.relatedness))}
    work = Workload(max(1, planner.trials_left()), peak_memory(coming, manifest, experiment))
    return work, [name for name in manifest.revisions if name in needed]


def _run_record(executor: Executor, work: Workload) -> Run:
    return Run(
        started_at=time.time(),
        executor=executor.name,
        concurrency=min(executor.capacity(), work.trials),
        versions=package_versions(),
        hardware={
            "platform": platform.platform(),
            "driver_memory_bytes": psutil.virtual_memory().total,
            "nodes": len(executor.nodes),
            "cpus": sum(node.cpus for node in executor.nodes),
            "gpus": sum(node.gpus for node in executor.nodes),
            "trial": str(executor.request),
        },
        ray_dashboard=executor.dashboard,
    )
