"""Training an ensemble's members again: on other data (refit), or to get their weights back."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from idiomsearch.config.data import DataSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.config.space_file import overridden
from idiomsearch.ensemble.transfer import transfer_ensemble
from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.experiment.ensembles import (
    EnsembleRecord,
    Member,
    member_experiment,
    read_ensemble,
)
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Trial
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.checks import check_experiment, load_examples
from idiomsearch.search.interruption import interrupted, resumable
from idiomsearch.search.opening import open_experiment
from idiomsearch.search.options import RunOptions
from idiomsearch.search.planner import Planner
from idiomsearch.search.ray.execution import execute

Originals = Mapping[str, tuple[ExperimentFolder, Trial]]
"""The trials to train again, by `retrain_of`: `t0003`, or `EXPERIMENT:t0003` if borrowed."""


def refit(
    source: ExperimentFolder,
    name: str,
    data: DataSettings,
    target: ExperimentFolder,
    options: RunOptions,
    resources: Mapping[str, Any] | None = None,
) -> EnsembleRecord:
    """Train the members on other data, with their seeds and stopping points, in `target`."""
    with resumable(target):
        record = read_ensemble(source, name)
        originals = _originals(source, record.members)
        stored = source.manifest()
        search = stored.space.search.model_copy(update={"finalists": 0})
        space = _with_resources(source, resources).model_copy(
            update={"data": data, "search": search}
        )
        examples = load_examples(space)
        existing = (
            check_experiment(target, space, examples) if target.root != source.root else stored
        )
        if existing and existing.refit_of != str(source.root):
            raise InputError(f"{target.root}: it holds another experiment. Give another --out.")
        with Lease(target.root) as lease:
            manifest = open_experiment(
                target, space, examples, stored.revisions, 0, refit_of=str(source.root)
            )
            return _train_again(target, manifest, lease, record, originals, options, "refit")


def retrain(
    experiment: ExperimentFolder,
    name: str,
    options: RunOptions,
    resources: Mapping[str, Any] | None = None,
) -> EnsembleRecord:
    """Train, as new trials, the members whose weights are gone, and put those in their place."""
    with resumable(experiment), Lease(experiment.root) as lease:
        record = read_ensemble(experiment, name)
        originals = _without_weights(experiment, record)
        if not originals:
            return record
        space = _with_resources(experiment, resources)
        manifest = experiment.manifest().model_copy(update={"space": space})
        return _train_again(experiment, manifest, lease, record, originals, options, "retrain")


def _with_resources(experiment: ExperimentFolder, changes: Mapping[str, Any] | None) -> SearchSpace:
    """The stored space with these resources. A stored `trust_remote_code` must be given again."""
    space, changes = experiment.manifest().space, changes or {}
    if space.resources.trust_remote_code and "trust_remote_code" not in changes:
        raise InputError(
            f"{experiment.root}: it was searched with trust_remote_code, so its models may run "
            "their own Python code. If you trust them, add --set trust_remote_code=true."
        )
    return space.model_copy(update={"resources": overridden(space.resources, changes)})


def _originals(experiment: ExperimentFolder, members: Iterable[Member]) -> Originals:
    originals = {}
    for member in members:
        home = member_experiment(experiment, member)
        prefix = f"{member.experiment}:" if member.experiment else ""
        for trial in home.trials():
            if trial.trial_id in member.trial_ids:
                originals[prefix + trial.trial_id] = home, trial
    return originals


def _without_weights(experiment: ExperimentFolder, record: EnsembleRecord) -> Originals:
    """A member's folds must be in one experiment, so a borrowed member retrains all of them."""
    lost: dict[str, tuple[ExperimentFolder, Trial]] = {}
    for member in record.members:
        folds = _originals(experiment, [member])
        gone = {key: (home, t) for key, (home, t) in folds.items() if not home.has_weights(t)}
        lost |= folds if gone and member.experiment else gone
    return lost


def _train_again(
    target: ExperimentFolder,
    manifest: Manifest,
    lease: Lease,
    record: EnsembleRecord,
    originals: Originals,
    options: RunOptions,
    purpose: Literal["refit", "retrain"],
) -> EnsembleRecord:
    planner = Planner(manifest.space, target.trials(), manifest.proposals)
    # By purpose, since a refit's own trials may have the same names as those that they repeat.
    begun = {
        trial.retrain_of
        for trial in planner.trials.values()
        if trial.purpose == purpose and (trial.status != "complete" or target.has_weights(trial))
    }
    for key, (home, original) in originals.items():
        manifest = _with_model(target, manifest, home, original)
        if key not in begun:
            trial = planner.like(
                original,
                purpose=purpose,
                seed=original.seed,
                planned_seed=original.planned_seed,
                retrain_of=key,
                stop_at={name: c.epoch for name, c in original.outcome.checkpoints.items()},
            )
            planner.record(trial)
            target.write_manifest(manifest)
            target.write_trial(trial)
    if not execute(target, manifest, lease, options, only_retrained=True):
        raise interrupted(target)

    latest = {trial.retrain_of: trial for trial in target.trials() if trial.purpose == purpose}
    for key in originals:
        if (trial := latest[key]).status != "complete":
            raise IdiomSearchError(
                f"{target.root}: member {key} was trained again as {trial.trial_id}, which "
                f"{trial.status} ({trial.outcome.reason}). Run the command again after an error; "
                "after a collapse, build an ensemble without that member."
            )
    return transfer_ensemble(record, target, {key: latest[key].trial_id for key in originals})


def _with_model(
    target: ExperimentFolder, manifest: Manifest, home: ExperimentFolder, trial: Trial
) -> Manifest:
    """The manifest with this trial's starting model added. An NER stage is copied over."""
    theirs, name = home.manifest(), trial.configuration.backbone
    revision = theirs.revisions[name]
    stage = theirs.ner_stages[name] if trial.configuration.ner_stage else None
    differs = [
        manifest.revisions.get(name, revision) != revision,
        stage is not None and manifest.ner_stages.get(name, stage) != stage,
        "entity" in trial.configuration.features
        and theirs.space.ner.tagger != manifest.space.ner.tagger,
    ]
    if any(differs):
        raise InputError(
            f"{home.root}: {trial.trial_id} used another revision, NER stage or tagger for {name} "
            "than the ensemble's own experiment. Build an ensemble without it."
        )
    if stage is None:
        Backbone.pin(name, revision, trust_remote_code=manifest.space.resources.trust_remote_code)
    elif name not in manifest.ner_stages:
        (home.root / stage.folder).copy_to(target.root / stage.folder)
    changes = {
        "revisions": manifest.revisions | {name: revision},
        "ner_stages": manifest.ner_stages | ({name: stage} if stage else {}),
    }
    return manifest.model_copy(update=changes)
