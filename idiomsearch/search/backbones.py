"""Making sure, before any training, that a search space's models can be had and used."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from idiomsearch.config.checks import MODEL_PARAMETERS, check_layer_counts
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.models.backbone import Backbone


def configurations(space: SearchSpace) -> list[Configuration]:
    """Each backbone with the extremes of what is asked of it."""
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


def try_models(space: SearchSpace, models: Mapping[str, Backbone], examples: pa.Table) -> None:
    """Load each model and run it on two examples."""
    from idiomsearch.models.classifier import Classifier
    from idiomsearch.models.device import Device
    from idiomsearch.models.encoder import count_layers
    from idiomsearch.models.inputs import Inputs
    from idiomsearch.models.ner.tagger import tag_names

    if space.ner.tagger is not None:
        tag_names(models[space.ner.tagger])
    wanted = configurations(space)
    for name in dict.fromkeys(configuration.backbone for configuration in wanted):
        backbone = models[name]
        for configuration in wanted:
            if configuration.backbone == name:
                check_layer_counts(configuration, count_layers(backbone.model()))
        plain = Configuration(backbone=name, train_layers=0)
        try:
            inputs = Inputs.of(examples.slice(0, 2), backbone, plain, cache=True)
            model = Classifier(backbone, plain, np.arange(0), Device.choose(gpu=False), seed=0)
            model.probabilities(inputs)
        except IdiomSearchError:
            raise
        except Exception as error:
            raise InputError(
                f'Model "{name}" doesn\'t work as a text encoder ({error}). '
                "Choose one such as BERT, XLM-R or DeBERTa."
            ) from error
