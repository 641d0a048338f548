"""Training an ensemble's members again: on other data (refit), or to get their weights back."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from idiomsearch.config.data import DataSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.arguments import with_data
from idiomsearch.data.corpora import load_corpora, with_tests_of
from idiomsearch.data.numbers import require_own_columns
from idiomsearch.data.splits.roles import all_as_train, describe_sets, with_left_out, without_dev
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.ensemble.transfer import transfer_ensemble
from idiomsearch.errors import DamagedFileError, IdiomSearchError, InputError
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.ensembles import (
    DEFAULT,
    EnsembleRecord,
    Member,
    list_ensembles,
    trials_of,
)
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import ANY_LANGUAGE, PREDICTION_SCHEMA, Checkpoint, Trial
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.checks import check_experiment
from idiomsearch.search.execution import execute
from idiomsearch.search.folder_setup import open_experiment
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.trained_backbones import with_own_copies
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.runtime.interruption import out_of_time, resumable
from idiomsearch.search.runtime.progress import announce

Originals = Mapping[str, tuple[ExperimentFolder, Trial]]
"""The trials to train again, by `Member.keys`."""


def refit(
    source: ExperimentFolder,
    name: str,
    data: object,
    target: ExperimentFolder,
    options: RunOptions,
    resources: Mapping[str, Any] | None = None,
    *,
    all_data: bool = False,
    reading: Callable[[DataSettings], DataSettings] = lambda settings: settings,
) -> EnsembleRecord:
    """Train the members again in `target`, with their seeds and stopping points.

    With `all_data` they train on every labelled row of `data`, or else of the source's examples.
    """
    if data is None and not all_data:
        raise InputError(
            "refit needs something new to train on. Give other data with --data PATH, or add "
            "--all-data to train on every labelled row, dev included."
        )
    with resumable(target):
        record, stored = open_ensemble(source, name), source.manifest()
        record.require_models(source.root, "be refitted")
        settings, tables = with_data(stored.space.data, data)
        settings = reading(settings)
        if data is not None:
            settings = settings.model_copy(update={"max_rows": None})
        if all_data:
            settings = without_dev(settings)
        search = stored.space.search.model_copy(update={"finalists": 0})
        space = options.with_resources(source, resources)
        space = space.model_copy(update={"data": settings, "search": search})
        originals, stands_for = _originals(source, record.members), dict[str, str]()
        _require_code(space, originals, options)
        columns = sorted({c for _, t in originals.values() for c in t.configuration.columns})
        examples = source.examples()
        if data is not None:
            new = load_corpora(settings, tables, columns, (), arrange=not all_data)
            examples = with_tests_of(examples, new)
        require_own_columns(examples, columns)
        if with_left_out(settings, examples) != settings:
            raise InputError(
                f"{source.root}: its folds leave out {', '.join(settings.left_out)}, and the new "
                "data has others. Add --all-data, which needs no folds."
            )
        if all_data:
            examples = all_as_train(examples, settings)
            originals, stands_for = _without_folds(originals, record.members)
        if target.exists():
            _require_same_refit(target, source, originals)
        check_experiment(target, space, examples)
        announce(f"Data: {describe_sets(examples)}.")
        if settings.max_rows:
            announce("Those are only the search's sample. To train on every row, add --data.")
        if not all_data:
            announce("To train on dev's rows too, as for a final model, add --all-data.")
        with Lease(target.root) as lease:
            target.recover()
            models = {n: Backbone(*stored.model(n, source.root)) for n in stored.revisions}
            inherited, origin = Systems(source).left_to_a_refit(record), str(source.root)
            manifest = open_experiment(target, space, examples, models, inherited, refit_of=origin)
            trained = _train_again(target, manifest, lease, originals, options, "refit")
            trained |= {key: trained[first] for key, first in stands_for.items()}
            return transfer_ensemble(record, target, trained)


def _require_same_refit(
    target: ExperimentFolder, source: ExperimentFolder, originals: Originals
) -> None:
    stored = target.manifest()
    begun = [t for t in target.trials() if t.purpose == "refit" and t.retrain_of in originals]
    changed = [t.retrain_of for t in begun if not _repeats(t, *originals[str(t.retrain_of)])]
    has_moved = any(trial.repeats for trial in begun) and not changed
    if stored.refit_of != str(source.root) and not has_moved:
        raise InputError(f"{target.root}: it holds another experiment. Give another --out.")
    revisions = source.manifest().revisions
    changed += [n for n, r in revisions.items() if stored.revisions.get(n, r) != r]
    if changed:
        raise InputError(
            f"{target.root}: it holds a refit of an earlier {source.root}, whose {changed[0]} was "
            "another model than it is now. Give another --out."
        )


def _repeats(trial: Trial, home: ExperimentFolder, original: Trial) -> bool:
    if trial.repeats:
        return trial.repeats == home.manifest().digest(original)
    is_older = 0 < trial.started_at < original.started_at  # formats 1 and 2 stored no digest
    return trial.configuration == original.configuration and not is_older


def _without_folds(
    originals: Originals, members: Iterable[Member]
) -> tuple[Originals, dict[str, str]]:
    """One trial for all of a member's folds, which stops at the mean of their stopping points.

    The second result gives, for each original, the one that stands for it.
    """
    merged, stands_for = {}, dict[str, str]()
    for member in members:
        home, first = originals[(keys := member.keys)[0]]
        folds = [originals[key][1].outcome.checkpoints for key in keys]
        checkpoints = {}
        for language in sorted(set().union(*folds)):
            epochs = (own.get(language, own[ANY_LANGUAGE]).epoch for own in folds)
            checkpoints[language] = Checkpoint(step=0, epoch=statistics.fmean(epochs))
        outcome = first.outcome.model_copy(update={"checkpoints": checkpoints})
        merged[keys[0]] = home, first.model_copy(update={"fold": None, "outcome": outcome})
        stands_for |= dict.fromkeys(keys, keys[0])
    return merged, stands_for


def retrain(
    experiment: ExperimentFolder,
    name: str,
    options: RunOptions,
    resources: Mapping[str, Any] | None = None,
) -> EnsembleRecord:
    """Train again, as new trials, whatever is damaged or gone, and bring the ensemble up to date.

    That is each member whose weights can't be read, and each trial whose predictions can't.
    """
    with resumable(experiment, "the same command again"), Lease(experiment.root) as lease:
        experiment.recover()
        manifest = experiment.manifest()
        unreadable = [t for t in experiment.trials() if _lost_its_predictions(experiment, t)]
        lost = (t for t in unreadable if not t.has_earlier_code(manifest.space))
        originals = {t.trial_id: (experiment, t) for t in lost if t.status == "complete"}
        record = None  # damaged predictions may have kept the default one from being built
        if name in list_ensembles(experiment) or name != DEFAULT or not unreadable:
            record = open_ensemble(experiment, name)
            originals |= _without_weights(experiment, record)
        replaced: Mapping[str, str] = {}
        if originals:
            _require_code(manifest.space, originals, options)
            space = options.with_resources(experiment, resources)
            manifest = manifest.model_copy(update={"space": space})
            replaced = _train_again(experiment, manifest, lease, originals, options, "retrain")
        if record is None or (unreadable and _is_as_searched(record, manifest)):
            record = build_ensemble([experiment], manifest.space.ensemble, name, code=options.code)
        elif any(key in replaced for member in record.members for key in member.keys):
            record = transfer_ensemble(record, experiment, replaced)
        for trial in unreadable:  # it has its successor now, or is no candidate
            experiment.predictions_file(trial.trial_id).write_table(PREDICTION_SCHEMA.empty_table())
        return record


def _is_as_searched(record: EnsembleRecord, manifest: Manifest) -> bool:
    """Whether the search would build this ensemble again. It may have left a damaged trial out."""
    own = not record.retrained and not any(m.experiment or m.file for m in record.members)
    return own and (record.name, record.settings) == (DEFAULT, manifest.space.ensemble)


def _lost_its_predictions(experiment: ExperimentFolder, trial: Trial) -> bool:
    try:
        if trial.outcome.has_predictions:
            experiment.predictions_file(trial.trial_id).read_table()
    except (FileNotFoundError, DamagedFileError):
        return True
    return False


def _has_sound_weights(experiment: ExperimentFolder, trial: Trial) -> bool:
    from idiomsearch.models.weights import read_tensors  # it imports torch

    try:
        for step in {checkpoint.step for checkpoint in trial.outcome.checkpoints.values()}:
            read_tensors(experiment.weights_file(trial, step))
    except (FileNotFoundError, DamagedFileError):
        return False
    return True


def _originals(experiment: ExperimentFolder, members: Iterable[Member]) -> Originals:
    originals: dict[str, tuple[ExperimentFolder, Trial]] = {}
    for member in members:
        home, trials = trials_of(experiment, member)
        originals |= {key: (home, trial) for key, trial in zip(member.keys, trials, strict=True)}
    return originals


def _without_weights(experiment: ExperimentFolder, record: EnsembleRecord) -> Originals:
    """A member's folds must be in one experiment, so a borrowed member retrains all of them."""
    lost: dict[str, tuple[ExperimentFolder, Trial]] = {}
    for member in record.members:
        folds = _originals(experiment, [member])
        gone = {key: found for key, found in folds.items() if not _has_sound_weights(*found)}
        lost |= folds if gone and member.experiment else gone
    return lost


def _train_again(
    target: ExperimentFolder,
    manifest: Manifest,
    lease: Lease,
    originals: Originals,
    options: RunOptions,
    purpose: Literal["refit", "retrain"],
) -> dict[str, str]:
    """Returns the ID of each original's successor."""
    planner = Planner(manifest.space, target.trials(), manifest.proposals)
    # By purpose, since a refit's own trials may have the same names as those that they repeat.
    begun = {
        trial.retrain_of
        for trial in planner.trials.values()
        if trial.retrain_of in originals and _repeats(trial, *originals[str(trial.retrain_of)])
        if trial.purpose == purpose and not _lost_its_predictions(target, trial)
        if trial.status != "complete" or _has_sound_weights(target, trial)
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
                repeats=home.manifest().digest(original),
                stop_at={name: c.epoch for name, c in original.outcome.checkpoints.items()},
            )
            planner.record(trial)
            target.write_manifest(manifest)
            target.write_trial(trial)
    if not execute(target, manifest, lease, options, only_added=True):
        raise out_of_time(target, "the same command again")

    latest = {trial.retrain_of: trial for trial in target.trials() if trial.purpose == purpose}
    for key in originals:
        if (trial := latest[key]).status != "complete":
            raise IdiomSearchError(
                f"{target.root}: member {key} was trained again as {trial.trial_id}, which "
                f"{trial.status} ({trial.outcome.reason}). Run the command again after an error; "
                "after a collapse, build an ensemble without that member."
            )
    return {key: latest[key].trial_id for key in originals}


def _require_code(space: SearchSpace, originals: Originals, options: RunOptions) -> None:
    parts = [part for _, t in originals.values() for part in t.code if part.kind != "metric"]
    metrics = [part for part in space.parts_in_use if part.kind == "metric"]
    for part in options.code.require(parts + metrics):
        raise InputError(
            f'The code of the {part.kind} "{part.name}" has been edited since it was trained, so '
            "these would be other models. Give --code the file as it was (checksum "
            f"{part.checksum[:12]}), or search with the new one and --revise."
        )


def _with_model(
    target: ExperimentFolder, manifest: Manifest, home: ExperimentFolder, trial: Trial
) -> Manifest:
    """The manifest with this trial's starting model added. An NER stage is copied over."""
    theirs, name = home.manifest(), trial.configuration.backbone
    names = filter(None, [name, trial.configuration.relatedness])
    models = {n: Backbone(*theirs.model(n, home.root)) for n in names}
    source, revision = models[name].source, models[name].revision
    stage = theirs.ner_stages[name] if trial.configuration.ner_stage else None
    differs = [
        *(manifest.revisions.get(n, m.revision) != m.revision for n, m in models.items()),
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
        Backbone.pin(source, revision, trust_remote_code=manifest.space.resources.trust_remote_code)
    elif name not in manifest.ner_stages:
        (home.root / stage.folder).copy_to(target.root / stage.folder)
    changes = {
        "revisions": manifest.revisions | {n: model.revision for n, model in models.items()},
        "moved": manifest.moved | {n: m.source for n, m in models.items() if m.source != n},
        "ner_stages": manifest.ner_stages | ({name: stage} if stage else {}),
    }
    manifest = manifest.model_copy(update=changes)
    borrowed = {n: m for n, m in models.items() if n in theirs.trained.keys() - manifest.trained}
    return with_own_copies(manifest, target.root, borrowed)
