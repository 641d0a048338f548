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
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.storage import Location

Known = Mapping[str, tuple[str, str]]
"""The source and revision of each model that an experiment has used."""


def configurations(space: SearchSpace) -> list[Configuration]:
    """Each backbone with the lowest and highest layer counts that the space can choose."""
    return [space.resolve(point)[0] for point in space.corners(*MODEL_PARAMETERS)]


def model_names(space: SearchSpace) -> list[str]:
    wanted = configurations(space)
    names = [*(c.backbone for c in wanted), *(c.relatedness for c in wanted), space.ner.tagger]
    return list(dict.fromkeys(filter(None, names)))


def pin_models(space: SearchSpace, known: Known) -> dict[str, Backbone]:
    """Every backbone and sentence encoder, and the tagger, downloaded if need be."""
    trusted = space.resources.trust_remote_code
    return {
        name: Backbone.pin(*known.get(name, (name, None)), trust_remote_code=trusted)
        for name in model_names(space)
    }


def match_moved_models(
    space: SearchSpace, stored: Manifest, root: Location
) -> tuple[SearchSpace, Known]:
    """Give a model whose files are at a new path the name under which the experiment knows it."""
    known = {name: stored.model(name, root) for name in stored.revisions}
    names, old_names = model_names(space), dict[str, str]()
    for new, old in itertools.product(names, stored.revisions):
        if new not in known and old not in names and is_folder(new) and is_folder(old):
            with suppress(InputError):  # they are other files, which is refused later
                Backbone.pin(
                    new, known[old][1], trust_remote_code=space.resources.trust_remote_code
                )
                if new not in old_names and old not in old_names.values():
                    old_names[new], known[old] = old, (new, known[old][1])
    return space.with_models_renamed(lambda name: old_names.get(name, name)), known


def check_models(space: SearchSpace, models: Mapping[str, Backbone], examples: pa.Table) -> None:
    """Refuse what a model can't do. Those that have their weights are also run on two examples."""
    from idiomsearch.models.ner.tagger import tag_names
    from idiomsearch.models.suitability import check_backbone, mask_id

    if space.ner.tagger and space.ner.tagger in models:
        tag_names(models[space.ner.tagger])
    wanted = dict.fromkeys(configurations(space))
    for name, model in models.items():
        uses = [configuration for configuration in wanted if configuration.backbone == name]
        for configuration in uses:
            check_backbone(model, configuration)
        if relates := any(configuration.relatedness == name for configuration in wanted):
            mask_id(model)
        if (uses or relates) and model.with_weights:
            _try_encoding(model, examples.slice(0, 2))


def _try_encoding(backbone: Backbone, examples: pa.Table) -> None:
    from idiomsearch.models.classifier import Classifier
    from idiomsearch.models.device import Device
    from idiomsearch.models.inputs import Inputs

    plain = Configuration(backbone=backbone.source, train_layers=0)
    try:
        inputs = Inputs.of(examples, backbone, plain, cache=True)
        model = Classifier(backbone, plain, np.arange(0), Device.choose(gpu=False), seed=0)
        model.probabilities(inputs)
    except IdiomSearchError:
        raise
    except Exception as error:
        raise InputError(
            f'Model "{backbone.source}" doesn\'t work as a text encoder ({error}). '
            "Choose one such as BERT, XLM-R or DeBERTa."
        ) from error
