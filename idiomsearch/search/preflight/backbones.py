"""Making sure, before any training, that a search space's models can be had and used."""

import itertools
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa

from idiomsearch.config.checks import MODEL_PARAMETERS
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.inference.trained_backbone import names_a_trial
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.preflight.trained_backbones import (
    refuse_whole_folder,
    save_for_now,
)
from idiomsearch.storage import Location

_MANY_WEIGHTS = 10**9

Known = Mapping[str, tuple[str, str]]
"""The source and revision of each model that an experiment has used."""


def configurations(space: SearchSpace) -> list[Configuration]:
    """Each backbone with the lowest and highest layer counts that the space can choose."""
    spaces = space.with_try_first()
    return [each.resolve(point)[0] for each in spaces for point in each.corners(*MODEL_PARAMETERS)]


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
        refuse_whole_folder(Location(name))
        if names_a_trial(name):
            source = save_for_now(name, trusted)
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
