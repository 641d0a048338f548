"""Making sure, before any training, that a search space's models can be had and used.

An experiment keeps its own copy of a backbone that is a trained model, so the original may go.
"""

import functools
import itertools
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from idiomsearch.config.checks import MODEL_PARAMETERS
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.data import Setting
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.errors import IdiomSearchError, InputError, logger
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.sets import sets_of
from idiomsearch.experiment.manifest import Manifest, TrainedBackbone
from idiomsearch.inference.spec import EXPORT_FILE
from idiomsearch.inference.trained_backbone import holds_trials, names_a_trial, save_encoder
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.storage import Location

_MANY_WEIGHTS = 10**9

Known = Mapping[str, tuple[str, str]]
"""The source and revision of each model that an experiment has used."""


def configurations(space: SearchSpace, *varied: str) -> list[Configuration]:
    """Every extreme of `varied`: by default, each backbone with its fewest and most layers."""
    spaces, varied = space.with_try_first(), varied or MODEL_PARAMETERS
    return [each.resolve(point)[0] for each in spaces for point in each.corners(*varied)]


def model_names(space: SearchSpace) -> list[str]:
    wanted = configurations(space)
    names = [*(c.backbone for c in wanted), *(c.relatedness for c in wanted), space.ner.tagger]
    return list(dict.fromkeys(filter(None, names)))


def pin_models(space: SearchSpace, known: Known) -> dict[str, Backbone]:
    """Every backbone and sentence encoder, and the tagger, downloaded if need be."""
    trusted = space.resources.trust_remote_code
    return {name: pin_model(name, known, trusted) for name in model_names(space)}


def pin_model(name: str, known: Known, trusted: bool, *, with_weights: bool = True) -> Backbone:
    """A trained model that the experiment doesn't hold yet is saved in a temporary folder."""
    source, revision = known.get(name, (name, None))
    if name not in known and is_folder(name):
        folder = Location(name)
        if _is_exports_pretrained(folder):
            raise InputError(_untrained(folder, folder.parent))
        if holds_trials(folder) and not (folder / "config.json").exists():
            raise InputError(
                f"{folder}: a backbone is one trial of an experiment, or one member of an export. "
                f"Name it, as in {folder}:t0001."
            )
        if names_a_trial(name):  # a search checks before it writes
            source = tempfile.mkdtemp(dir=_scratch().name)
            save_encoder(name, Path(source), trust_remote_code=trusted)
    return Backbone.pin(source, revision, trust_remote_code=trusted, with_weights=with_weights)


def match_moved_models(
    space: SearchSpace, stored: Manifest, root: Location
) -> tuple[SearchSpace, Known]:
    """Give a model whose files are at a new path the name under which the experiment knows it."""
    known = {name: stored.model(name, root) for name in stored.revisions}
    names, old_names = model_names(space), dict[str, str]()
    trusted = space.resources.trust_remote_code
    for new, old in itertools.product(names, stored.revisions):
        if new not in known and old not in names and is_folder(new) and is_folder(old):
            with suppress(InputError):  # they are other files, which is refused later
                source, revision = known[old] if old in stored.trained else (new, known[old][1])
                if old not in stored.trained:
                    Backbone.pin(new, revision, trust_remote_code=trusted)
                elif pin_model(new, {}, trusted).revision != revision:
                    continue
                if new not in old_names and old not in old_names.values():
                    old_names[new], known[old] = old, (source, revision)
    return space.with_models_renamed(lambda name: old_names.get(name, name)), known


def check_models(space: SearchSpace, models: Mapping[str, Backbone], examples: pa.Table) -> None:
    """Refuse what a model can't do. Those that have their weights are also run on two examples."""
    from idiomsearch.models.ner.tagger import tag_names
    from idiomsearch.models.suitability import check_backbone, mask_id, warn_if_half_blind

    if space.ner.tagger and space.ner.tagger in models:
        tag_names(models[space.ner.tagger])
    wanted = dict.fromkeys(configurations(space))
    for name, model in models.items():
        uses = [configuration for configuration in wanted if configuration.backbone == name]
        for configuration in uses:
            check_backbone(model, configuration)
        if uses:
            warn_if_half_blind(model, uses)
        if relates := any(configuration.relatedness == name for configuration in wanted):
            mask_id(model)
        if (uses or relates) and model.with_weights:
            _try_encoding(model, examples.slice(0, 2))


def _try_encoding(backbone: Backbone, examples: pa.Table) -> None:
    """With its first layer alone. A large model is loaded in bf16, as most of them are stored."""
    import torch

    from idiomsearch.models.device import Device, plain_torch
    from idiomsearch.models.encoders.encoder import Encoder, layer_names
    from idiomsearch.models.inputs import Inputs

    skeleton = backbone.skeleton()
    is_large = skeleton.num_parameters() > _MANY_WEIGHTS
    layers = 1 if layer_names(skeleton) else None
    plain = Configuration(backbone=backbone.source, keep_layers=layers, train_layers=0)
    try:
        inputs = Inputs.of(examples, backbone, plain, cache=True)
        device = Device.choose("bf16" if is_large else "fp32", gpu=False)
        with plain_torch(), device.computing():
            pretrained = backbone.model("bfloat16" if is_large else "float32")
            batch = inputs.batch(np.arange(len(inputs)), sum(plain.reads), device.place)
            Encoder(pretrained, plain, torch.arange(0)).eval()(batch)
    except IdiomSearchError:
        raise
    except Exception as error:
        raise InputError(
            f'Model "{backbone.source}" doesn\'t work as a text encoder ({error}). '
            "Choose one such as BERT, XLM-R or DeBERTa."
        ) from error


def report_exposure(
    examples: pa.Table, setting: Setting, models: Mapping[str, Backbone], inherited: Exposure
) -> None:
    """Warn, before any training, of what would make a set's scores too high."""
    for folder in (Location(name) for name in models if is_folder(name)):
        if _is_exports_pretrained(folder.parent):
            logger.warning(_untrained(folder, folder.parent.parent))
    earlier = [inherited, *map(exposure_of_model, models.values())]
    exposure = Exposure.joined([Exposure.of_examples(examples), *earlier])
    for on in sets_of(examples).values():
        for caveat in exposure.caveats(on, setting):
            if caveat.is_warning and (caveat.kind != "no_shots" or len(on.labelled)):
                logger.warning(str(caveat))


def exposure_of_model(model: Backbone) -> Exposure:
    folder = model.source if is_folder(model.source) else model.folder()
    return Exposure.read(Location(folder)).passed_on()


def with_own_copies(manifest: Manifest, root: Location, models: Mapping[str, Backbone]) -> Manifest:
    """Copy into the experiment those of these folders that hold a trained model."""
    kept = dict(manifest.trained)
    for name, model in models.items():
        source = Location(model.source)
        if is_folder(model.source) and (source / EXPOSURE_FILE).exists():
            if name not in kept:
                kept[name] = TrainedBackbone(folder=f"backbones/trained-{model.revision[:12]}")
                source.copy_to(root / kept[name].folder)
            if source.parent == Location(_scratch().name):
                source.delete()
    moved = {name: source for name, source in manifest.moved.items() if name not in kept}
    return manifest.model_copy(update={"trained": kept, "moved": moved})


def _is_exports_pretrained(folder: Location) -> bool:
    return folder.name == "pretrained" and (folder.parent / EXPORT_FILE).exists()


def _untrained(folder: Location, export: Location) -> str:
    return (
        f"{folder}: this is untrained. An export's pretrained/ folder holds the models as they "
        f"were before its training. For a trained one, name a member, as in {export}:t0001."
    )


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Deleted when the process ends."""
    return tempfile.TemporaryDirectory(prefix="idiomsearch-")
