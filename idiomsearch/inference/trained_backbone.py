"""A trained model as a backbone: `EXPERIMENT:TRIAL` or `EXPORT:MEMBER`, saved as an encoder."""

import re
from pathlib import Path

from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.errors import InputError, some
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import ANY_LANGUAGE
from idiomsearch.inference.spec import (
    EXPORT_FILE,
    TrialModel,
    as_experiment,
    exposure_of,
    open_spec,
    trial_model,
)
from idiomsearch.storage import Location


def names_a_trial(name: str) -> bool:
    """No name on the hub has a colon."""
    return ":" in name.removeprefix("s3://") and not (Location(name) / "config.json").exists()


def holds_trials(folder: Location) -> bool:
    return ExperimentFolder(folder).exists() or (folder / EXPORT_FILE).exists()


def save_encoder(name: str, out: Path, *, trust_remote_code: bool) -> None:
    """Write the trial's encoder at its best checkpoint, without its head, and what it has seen."""
    from idiomsearch.models.classifier import Classifier  # imports torch
    from idiomsearch.models.weights import read_tensors

    trial, exposure = _find(name)
    configuration = trial.configuration
    if configuration.train_layers == 0:
        raise InputError(
            f"{name}: this trial trained only its head, and a backbone is taken without its head. "
            f'Name one that trained some layers, or its own backbone, "{configuration.backbone}".'
        )
    if trial.backbone.runs_own_code and not trust_remote_code:
        raise InputError(
            f"{name}: it was trained with trust_remote_code, so loading it may run its own Python "
            "code. If you trust it, add --set trust_remote_code=true."
        )
    backbone = trial.backbone.pin()
    weights = read_tensors(Location(trial.weights[trial.checkpoints[ANY_LANGUAGE].step]))
    backbone.save(Classifier.load_encoder(backbone, configuration, weights), out)
    Location(out / EXPOSURE_FILE).write_table(exposure.rows)


def _find(name: str) -> tuple[TrialModel, Exposure]:
    """Any colon may be the one: a folder's name may have another, as a borrowed member's has."""
    for colon in re.finditer(":(?!//)", name):
        root, trial_id = Location(name[: colon.start()]), name[colon.end() :]
        if holds_trials(root):
            home = as_experiment(root)
            return _of_experiment(home, trial_id) if home else _of_export(root, trial_id)
    raise InputError(
        f"{name}: {name.rpartition(':')[0]} is not an experiment or an export. Check the path. "
        "A trained backbone is written EXPERIMENT:TRIAL or EXPORT:MEMBER, "
        "as in experiments/quick:t0003."
    )


def _of_experiment(experiment: ExperimentFolder, trial_id: str) -> tuple[TrialModel, Exposure]:
    trials = experiment.by_id()
    if (trial := trials.get(trial_id)) is None or not experiment.has_weights(trial):
        cause = f'it has no trial "{trial_id}"'
        if trial:
            gone = "are gone, as happens under a checkpoint budget"
            why = gone if trial.status == "complete" else f"don't exist, as it is {trial.status}"
            cause = f"the weights of {trial_id} {why}"
        usable = [t for t in trials.values() if experiment.has_weights(t)]
        best = [t.trial_id for t in sorted(usable, key=lambda t: -(t.outcome.dev_f1 or 0))]
        remedy = f"These have weights, the best first: {some(best)}."
        raise InputError(
            f"{experiment.root}: {cause}. {remedy if best else 'No trial there has weights.'}"
        )
    return trial_model(experiment, trial, trial_id), Systems(experiment).left_by(trial)


def _of_export(root: Location, name: str) -> tuple[TrialModel, Exposure]:
    spec, named = open_spec(root), dict[str, TrialModel]()
    for member in spec.ensemble.members:
        trials = [trial for trial in spec.trials if trial.member == member.name]
        prefix = "".join(member.name.rpartition(":")[:2])
        named |= {prefix + i: trial for i, trial in zip(member.trial_ids, trials, strict=True)}
        named.setdefault(member.name, trials[0])
    if (trial := named.get(name)) is None:
        raise InputError(f'{root}: it has no member "{name}". Name one of {some(named, 10)}.')
    return trial, exposure_of(spec)
