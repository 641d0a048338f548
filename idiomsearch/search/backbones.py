"""Making sure, before any training, that a search space's models can be had and used."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from idiomsearch.config.checks import MODEL_PARAMETERS
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.models.backbone import Backbone


def configurations(space: SearchSpace) -> list[Configuration]:
    """Each backbone with the lowest and highest layer counts that the space can choose."""
    return [space.resolve(point)[0] for point in space.corners(*MODEL_PARAMETERS)]


def model_names(space: SearchSpace) -> list[str]:
    names = [configuration.backbone for configuration in configurations(space)]
    return list(dict.fromkeys([*names, *filter(None, [space.ner.tagger])]))


def pin_models(space: SearchSpace, revisions: Mapping[str, str]) -> dict[str, Backbone]:
    """Every backbone and the tagger, downloaded if need be, at the revisions given if any."""
    trusted = space.resources.trust_remote_code
    return {
        name: Backbone.pin(name, revisions.get(name), trust_remote_code=trusted)
        for name in model_names(space)
    }


def check_models(space: SearchSpace, models: Mapping[str, Backbone], examples: pa.Table) -> None:
    """Refuse what a model can't do. Those that have their weights are also run on two examples."""
    from idiomsearch.models.ner.tagger import tag_names
    from idiomsearch.models.suitability import check_backbone

    if space.ner.tagger and space.ner.tagger in models:
        tag_names(models[space.ner.tagger])
    heads = (space.resolve(point)[0] for point in space.corners("backbone", "head"))
    wanted = dict.fromkeys([*configurations(space), *heads])
    for name, model in models.items():
        uses = [configuration for configuration in wanted if configuration.backbone == name]
        for configuration in uses:
            check_backbone(model, configuration)
        if uses and model.with_weights:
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
