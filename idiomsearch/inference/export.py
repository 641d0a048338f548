"""Writes an export: a folder that predicts by itself.

export.json     a `Spec`, written last
README.md       the model card
trained-on.parquet  the rows that it was trained and chosen on, with digests of sentences
pretrained/N/   each backbone, tagger and sentence encoder, once, less unused layers
relatedness/    the training statistics of each sentence encoder
weights/        what training changed, for each checkpoint of each member
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file

from idiomsearch.commit import Commit
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment.folder import write_json
from idiomsearch.inference.model_card import model_card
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
from idiomsearch.models.backbone import Backbone, small_files
from idiomsearch.models.encoders.encoder import cut_config, layer_names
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
    copies: dict[str, Pretrained] = {}

    def copied(model: Pretrained) -> Pretrained:
        if model.revision not in copies:
            progress(f"Copying {model.origin}")
            folder = f"pretrained/{len(copies) + 1}"
            copies[model.revision] = _copy_pretrained(spec, model, out, folder)
        return copies[model.revision]

    statistics = dict.fromkeys(t.relatedness.statistics for t in spec.trials if t.relatedness)
    names = {file: f"relatedness/{number}.parquet" for number, file in enumerate(statistics, 1)}
    for file in statistics:
        Standardiser.read(Location(file)).write(out / names[file])
    trials = []
    for number, trial in enumerate(spec.trials, 1):
        for step, file in trial.weights.items():
            names[file] = f"weights/{number}-step-{step}.safetensors"
        trials.append(trial.moved(copied, names.__getitem__))
        progress(f"Copying model {number} of {len(spec.trials)}, of member {trial.member}")
        for step, file in trial.weights.items():
            spec.read_weights(trial, step)  # so that no damaged file is copied
            Location(file).copy_to(out / names[file])
    return spec.model_copy(update={"trials": tuple(trials)})


def _copy_pretrained(spec: Spec, model: Pretrained, out: Location, source: str) -> Pretrained:
    """Copy a model's configuration, tokenizer and weights to the folder `source` within `out`."""
    backbone, layers = model.pin(), _layers_used(spec, model.revision)
    is_tagger = any(t.tagger and t.tagger.revision == model.revision for t in spec.trials)
    folder = backbone.folder()
    files = {
        file.name: file
        for pattern in [*small_files(backbone.trust_remote_code), EXPOSURE_FILE]
        for file in folder.glob(pattern)
        if file.is_file() and not file.name.startswith(".")
        if not file.name.endswith(".index.json")  # it goes with the weights
    }
    with tempfile.TemporaryDirectory() as converted:
        if not any(folder.glob("model*.safetensors")):  # it has only PyTorch's pickles
            loaded = backbone.token_classifier() if is_tagger else backbone.model()
            backbone.save(loaded, folder := Path(converted))  # with any adapter merged in
            files = {name: file for name, file in files.items() if not name.startswith("adapter_")}
        weights = list(folder.glob("model*.safetensors*"))
        if layers and not backbone.has_adapter:  # which may name the upper layers
            cut = Path(converted, "cut")
            weights = _without_upper_layers(backbone, folder, layers, cut) or weights
        for name, file in (files | {file.name: file for file in weights}).items():
            Location(file).copy_to(out / source / name)
    has_code = any(name.endswith(".py") for name in files)
    revision = Backbone.pin(str(out / source), trust_remote_code=has_code).revision
    origin = f"{model.origin} at {model.revision}"
    return Pretrained(source=source, revision=revision, origin=origin, runs_own_code=has_code)


def _layers_used(spec: Spec, revision: str) -> int | None:
    """The most layers that a member keeps of this model. None if something uses it whole."""
    used = [
        trial.configuration.keep_layers if place == 0 else None  # the backbone comes first
        for trial in spec.trials
        for place, model in enumerate(trial.pretrained)
        if model.revision == revision
    ]
    return max(filter(None, used)) if all(used) else None


def _without_upper_layers(backbone: Backbone, folder: Path, layers: int, out: Path) -> list[Path]:
    """Write the configuration and weights of the cut model, if any are cut, and return the files.

    The weights are copied from the files, and not loaded, so that they keep their precision.
    """
    if not (dropped := [f".{name}" for name in layer_names(backbone.skeleton())[layers:]]):
        return []
    kept = {}
    for file in folder.glob("model*.safetensors"):
        with safe_open(file, "pt") as opened:
            for name in list(opened.keys()):
                if not any(layer in f".{name}" for layer in dropped):
                    kept[name] = opened.get_tensor(name)
    cut_config(config := backbone.config(), layers)
    config.save_pretrained(out)
    save_file(kept, out / "model.safetensors", {"format": "pt"})
    return list(out.iterdir())
