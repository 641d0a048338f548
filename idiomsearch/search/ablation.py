"""Adds an ablation's missing trials to an experiment."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from idiomsearch.config.checks import explain
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.key_names import SECTION_OF
from idiomsearch.config.space import Point
from idiomsearch.config.space_file import load_space
from idiomsearch.data.numbers import require_own_columns
from idiomsearch.errors import IdiomSearchError, InputError, did_you_mean
from idiomsearch.experiment.ablation import changed, describe_change, usual_changes
from idiomsearch.experiment.fold_sets import runs_by_seed
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.standings import Standing, standings
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.execution import execute
from idiomsearch.search.options import RunOptions
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.runtime.interruption import out_of_time, resumable
from idiomsearch.search.runtime.progress import announce


def ablate(
    experiment: ExperimentFolder,
    name: str | None,
    varied: Sequence[Mapping[str, Any]] | None,
    options: RunOptions,
    resources: Mapping[str, Any],
) -> None:
    """Vary the configuration that `name` gives, or the best one.

    With nothing in `varied` it makes the usual changes, and with None it only finishes its trials.
    """
    with resumable(experiment, "the same command again"), Lease(experiment.root) as lease:
        experiment.recover()
        manifest = experiment.manifest()
        space = options.with_resources(experiment, resources)
        options.code.require(space.parts_in_use)
        asked = None
        if varied is not None:
            base, examples = _base(experiment, name), experiment.examples()
            start = base.configuration
            own = (c for each in varied for c in _changes(start, each, manifest, experiment))
            changes = list(own if varied else usual_changes(start, examples))
            asked = {changed(start, change) for change in changes} - {start}
            if not asked:
                raise InputError(f"--vary: {base.config_id} has these values already. Give others.")
            manifest = _add_trials(experiment, base, changes)
        manifest = manifest.model_copy(update={"space": space})
        if not execute(experiment, manifest, lease, options, only_added=True):
            raise out_of_time(experiment, "the same command again")
    for trial in experiment.trials():
        is_asked = asked is None or trial.configuration in asked
        if trial.purpose == "ablation" and trial.status == "failed" and is_asked:
            raise IdiomSearchError(
                f"{experiment.root}: {trial.trial_id} failed ({trial.outcome.reason}). "
                "The same command tries it again."
            )


def _base(experiment: ExperimentFolder, name: str | None) -> Standing:
    ranked = [s for s in standings(experiment.trials(), experiment.manifest().space) if s.is_ranked]
    if not ranked or experiment.manifest().refit_of:
        raise InputError(
            f"{experiment.root}: it has no complete configuration of a search to start from. "
            'Run "idiomsearch search" or "idiomsearch train" first.'
        )
    named = {key: s for s in ranked for key in (s.config_id, *(t.trial_id for t in s.trials))}
    if name is not None and name not in named:
        raise InputError(
            f'--from: no complete configuration or trial is "{name}". {did_you_mean(name, named)}'
        )
    return ranked[0] if name is None else named[name]


def _add_trials(experiment: ExperimentFolder, base: Standing, asked: Sequence[Point]) -> Manifest:
    """Earlier changes to this configuration get the seeds that it has gained since."""
    manifest, start = experiment.manifest(), base.configuration
    every = (*manifest.ablations.get(start.config_id, ()), *asked)
    changes = {changed(start, change).config_id: change for change in every}
    changes.pop(start.config_id, None)
    planner = Planner(manifest.space, experiment.trials(), manifest.proposals)
    done = runs_by_seed(planner.trials.values(), manifest.space)
    begun = {
        (trial.configuration.config_id, trial.planned_seed, trial.fold)
        for trial in planner.trials.values()
        if trial.purpose == "ablation" and not trial.has_earlier_code(manifest.space)
    }
    new = []
    for change in changes.values():
        configuration = changed(start, change)
        same = {"configuration": configuration, "config_id": configuration.config_id, "code": ()}
        for seed, run in done[start.config_id].items():
            for trial in () if seed in done[configuration.config_id] else run.trials:
                if (configuration.config_id, trial.planned_seed, trial.fold) not in begun:
                    own = {"seed": trial.seed, "planned_seed": seed, "point": {}, "try_first": None}
                    own |= dict.fromkeys(["retrain_of", "repeats", "stop_at"])
                    new.append(planner.like(trial, purpose="ablation", **same, **own))
                    planner.record(new[-1])
    words = "; ".join(describe_change(start, change) for change in changes.values())
    announce(f"Changes to {base.config_id}: {words}. Trials to add: {len(new)}.")
    ablations = manifest.ablations | {start.config_id: tuple(changes.values())}
    experiment.write_manifest(manifest := manifest.model_copy(update={"ablations": ablations}))
    for trial in new:
        experiment.write_trial(trial)
    return manifest


def _changes(
    base: Configuration, varied: Mapping[str, Any], manifest: Manifest, experiment: ExperimentFolder
) -> Iterator[Point]:
    """Each is checked now, as its trials can't be taken back."""
    from idiomsearch.models.suitability import check_backbone  # it imports torch

    [(key, values)] = varied.items()
    if key == "seed" or SECTION_OF.get(key, "parameters") != "parameters":
        raise InputError(f"--vary {key}: only a parameter of the model can be varied.")
    for value in values if isinstance(values, list) else [values]:
        written = {"parameters": base.model_dump(exclude_defaults=True) | {key: value}}
        written["ner"] = manifest.space.ner.model_dump(exclude_defaults=True)
        domain = load_space(written, name="--vary", code=manifest.space.code).parameters[key]
        if not domain.is_fixed:
            raise InputError(f"--vary {key}: give a value or a list of them, as in [1, 2].")
        try:
            new = changed(base, change := {key: domain.landmarks[0]})
        except ValidationError as error:
            raise InputError(f"--vary {key}: {explain(error.errors()[0])}") from error
        is_unknown = {new.backbone, new.relatedness} - {None, *manifest.revisions}
        if is_unknown or (new.ner_stage and new.backbone not in manifest.ner_stages):
            raise InputError(
                f"--vary {key}: the experiment hasn't used that model. Add it with "
                f'"idiomsearch search --revise --set {key}=..." first.'
            )
        require_own_columns(examples := experiment.examples(), new.columns)
        if "entity" in new.features and examples["entity"].null_count:
            raise InputError(
                "--vary: no entities were tagged. Search with --set tagger=NAME first."
            )
        model = manifest.model(new.backbone, experiment.root)
        check_backbone(Backbone(*model, manifest.space.resources.trust_remote_code), new)
        yield change
