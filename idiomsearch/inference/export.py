"""Writes an export: a folder that predicts by itself.

export.json     a `Spec`, written last
README.md       the model card
trained-on.parquet  the rows that it was trained and chosen on, with digests of sentences
pretrained/N/   each backbone, tagger and sentence encoder, once, less unused layers
relatedness/    the training statistics of each sentence encoder
weights/        what training changed, for each checkpoint of each member
"""

from collections.abc import Callable
from pathlib import Path

from idiomsearch.commit import Commit
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment.folder import write_json
from idiomsearch.inference.model_card import model_card
from idiomsearch.inference.pretrained_copy import copy_pretrained
from idiomsearch.inference.spec import (
    EXPORT_FILE,
    Pretrained,
    Spec,
    as_experiment,
    exposure_of,
    open_spec,
    warn_if_outdated,
)
from idiomsearch.inference.stock_export import write_members
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.standardising import Standardiser
from idiomsearch.outputs import check_output_folder
from idiomsearch.storage import Location

_FORMATS = ("idiomsearch", "transformers")


def export_ensemble(
    experiment: str | Path | Location,
    out: str | Path | Location,
    ensemble: str | None = None,
    *,
    format: str = "idiomsearch",
    trust_remote_code: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Spec:
    """Write the export. `out` must be new or empty, or hold only what a killed export left."""
    root, out = Location(experiment), Location(out)
    if format not in _FORMATS:
        raise InputError(f'--format: unknown "{format}". {did_you_mean(format, _FORMATS)}')
    if (home := as_experiment(root)) is None:
        raise InputError(f"{root}: this is an export already. Copy the folder to move it.")
    check_output_folder(out)
    commit = Commit(out, lambda name: name == EXPORT_FILE)
    if set(out.children()).difference(unfinished := commit.unfinished()):
        raise InputError(f"{out}: something is there already. Give --out a new or empty folder.")
    spec = open_spec(root, ensemble)
    spec.require_trust(trust_remote_code)
    warn_if_outdated(home, spec.ensemble)
    spec = spec.model_copy(update={"ensemble": open_ensemble(home, spec.ensemble.name)})
    exposure = exposure_of(spec).rows
    for part in unfinished:
        part.delete()
    with commit.writing() as staged:
        if format == "transformers":
            write_members(spec, staged, progress, exposure)
            return spec
        exported = _copy(spec, staged, progress)
        (staged / EXPOSURE_FILE).write_table(exposure)
        (staged / "README.md").write_bytes(model_card(exported).encode())
        write_json(staged / EXPORT_FILE, exported)
    return exported


def _copy(spec: Spec, out: Location, progress: Callable[[str], None]) -> Spec:
    taggers = {trial.tagger.revision for trial in spec.trials if trial.tagger}
    copies: dict[str, Pretrained] = {}

    def copied(model: Pretrained) -> Pretrained:
        if model.revision not in copies:
            progress(f"Copying {model.origin}")
            folder = f"pretrained/{len(copies) + 1}"
            layers, is_tagger = _layers_used(spec, model.revision), model.revision in taggers
            has_code = copy_pretrained(model.pin(), out / folder, is_tagger, layers)
            copies[model.revision] = Pretrained(
                source=folder,
                revision=Backbone.pin(str(out / folder), trust_remote_code=has_code).revision,
                origin=f"{model.origin} at {model.revision}",
                runs_own_code=has_code,
            )
        return copies[model.revision]

    statistics: dict[str, str] = {}

    def copied_statistics(file: str) -> str:
        if file not in statistics:
            statistics[file] = f"relatedness/{len(statistics) + 1}.parquet"
            Standardiser.read(Location(file)).write(out / statistics[file])
        return statistics[file]

    trials = []
    for number, trial in enumerate(spec.trials, 1):
        weights = {step: f"weights/{number}-step-{step}.safetensors" for step in trial.weights}
        trials.append(trial.moved(copied, copied_statistics, weights))
        progress(f"Copying member {trial.member}")
        for step, file in trial.weights.items():
            spec.read_weights(trial, step)  # so that no damaged file is copied
            Location(file).copy_to(out / weights[step])
    return spec.model_copy(update={"trials": tuple(trials)})


def _layers_used(spec: Spec, revision: str) -> int | None:
    """The most layers that a member keeps of this model. None if something uses it whole."""
    used = [
        trial.configuration.keep_layers if place == 0 else None  # the backbone comes first
        for trial in spec.trials
        for place, model in enumerate(trial.pretrained)
        if model.revision == revision
    ]
    return max(filter(None, used)) if all(used) else None
