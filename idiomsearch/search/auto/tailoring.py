"""The portfolio's backbones and values, changed to suit a corpus."""

import importlib.util
import itertools
import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.domain import Domain, Value
from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.auto.profile import RARE, Profile
from idiomsearch.search.preflight.costs import layer_count, shape_of

OWN_BACKBONES = {
    "EN": {
        "small": ("FacebookAI/roberta-base", 0.6),
        "base": ("FacebookAI/roberta-base", 0.8),
        "large": ("FacebookAI/roberta-large", 1),
    },
    "DE": {"base": ("google-bert/bert-base-german-cased", 0.8)},
}
"""By language and size: a model of that language alone, and the share of the layers to keep."""

_BASE_LAYERS = 12
_LEAST_STEPS, _MOST_EPOCHS = 150, 16
_SEEN_PENALTY = 1 / 8  # where rows of the same expression are predicted, there is less to forget
_SHOT_WEIGHT = 10
_POWER = "class_weight_power"
_OF_PROBES = ("keep_layers", "ridge_penalty", "relatedness", _POWER)


def tailored(
    space: SearchSpace,
    data: Profile,
    given: Collection[str],
    find: Callable[[str], Backbone | None],
) -> SearchSpace:
    """Variants whose model `find` doesn't give are left out. The `given` keys are the user's."""
    settings, variants = space.data, {}
    has_seen = (
        settings.setting == "one_shot" or settings.seen_share or (data.seen_share or 0) > 0.05
    )
    is_seen = is_mostly_seen(space, data)
    is_one_shot = settings.setting == "one_shot" and not is_seen
    own_backbones = next((own for code, own in OWN_BACKBONES.items() if data.is_all_in(code)), {})
    for name, domains in space.variants.items():
        size, depth, is_own = name.partition("_")[0], 1.0, False
        values: dict[str, Any] = {key: domain.choices or domain for key, domain in domains.items()}
        if "backbone" in given:
            if size != "base" and len(space.variants) > 1:
                continue
            models = filter(None, map(find, map(str, space.parameters["backbone"].landmarks)))
            depth = min((layer_count(shape_of(m)) / _BASE_LAYERS for m in models), default=1)
        elif is_own := size in own_backbones and bool(find(own_backbones[size][0])):
            values["backbone"], depth = own_backbones[size]
        elif not find(values["backbone"][0]):
            continue
        if "lora_rank" in values and not importlib.util.find_spec("peft"):
            continue
        if "ridge_penalty" in values and "head" in given and _first(space, "head") != "ridge":
            continue

        _scale(values, "keep_layers", depth)
        kept = (space.parameters.get("keep_layers") or Domain(choices=(None,))).landmarks
        if (most := min(filter(None, values.get("keep_layers", kept)), default=None)) is not None:
            _limit(values, "train_layers", most)
        steps = data.rows / int(_first(space, "batch_size") or 1) * values.get("epochs", [1])[0]
        _scale(values, "epochs", max(1, _LEAST_STEPS / steps))
        _limit(values, "epochs", _MOST_EPOCHS)
        _scale(values, "ridge_penalty", _SEEN_PENALTY if is_seen else 1)
        if min(data.literal_share, 1 - data.literal_share) < RARE and _POWER not in given:
            values[_POWER] = [1, 0.5] if "ridge_penalty" in values else [0.5, 1]
        if not has_seen:
            _leave_out(values, "head", "exemplar")
        elif is_one_shot:  # a span head learns little from an example or two
            _leave_out(values, "head", "span")
        if not data.has_context:
            _leave_out(values, "input_form", "both")
        related = values.get("relatedness", [None])[0]
        if related and (is_own or is_seen or is_one_shot or not find(related)):
            del values["relatedness"]
        variants[name] = values

    shared: dict[str, Any] = {"one_shot_weight": _SHOT_WEIGHT} if is_one_shot else {}
    written = {"parameters": shared | space.parameters, "variants": variants}
    return SearchSpace.model_validate(dict(space) | written)


def is_mostly_seen(space: SearchSpace, data: Profile) -> bool:
    """Whether most rows to predict have many examples of their expression to learn from."""
    if data.seen_share is None:
        return space.data.seen_share >= 0.5
    return data.seen_share >= 0.5 and data.has_many_shots


def entries(space: SearchSpace) -> Iterator[tuple[Point, Configuration]]:
    """For `try_first`: where each variant begins, and the configuration that this gives."""
    for variant, own in space.variants.items():
        searched = {key: d for key, d in (space.parameters | own).items() if not d.is_fixed}
        first: Point = {"variant": variant} | {key: _start(d) for key, d in searched.items()}
        every = [key for key in searched if key in _OF_PROBES and _at(space, first).needs.solved]
        for values in itertools.product(*(searched[key].landmarks for key in every)):
            entry = first | dict(zip(every, values, strict=True))
            yield entry, _at(space, entry)


def _at(space: SearchSpace, entry: Point) -> Configuration:
    variant = str(entry["variant"])
    own = {f"{variant}.{key}": entry[key] for key in space.variants[variant].keys() & entry}
    return space.resolve(entry | own)[0]


def _start(domain: Domain) -> Value:
    if not domain.log or domain.low is None or domain.high is None:
        return domain.landmarks[0]
    middle = float(f"{math.sqrt(domain.low * domain.high):.2g}")
    return type(domain.low)(min(max(middle, domain.low), domain.high))


def _first(space: SearchSpace, key: str) -> Value:
    return space.parameters[key].landmarks[0]


def _scale(values: dict[str, Any], key: str, factor: float) -> None:
    if key in values:
        values[key] = list(dict.fromkeys(max(1, round(factor * value)) for value in values[key]))


def _limit(values: dict[str, Any], key: str, most: Any) -> None:
    if key in values:
        values[key] = list(dict.fromkeys(min(value, most) for value in values[key]))


def _leave_out(values: dict[str, Any], key: str, unwanted: Value) -> None:
    if key in values:
        values[key] = [value for value in values[key] if value != unwanted]
