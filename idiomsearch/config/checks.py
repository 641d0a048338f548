"""The mistakes in a search space that no single field shows."""

import itertools
import math
from collections.abc import Iterator

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.domain import MAX_GRID_POINTS, Domain, Value
from idiomsearch.config.key_names import SECTION_OF, key_hint, misplaced
from idiomsearch.config.parts import BUILT_IN, SEPARATOR, Kind
from idiomsearch.config.search import EXPERIMENT
from idiomsearch.config.space import Point, SearchSpace, parameter_types
from idiomsearch.errors import InputError, did_you_mean

MODEL_PARAMETERS = (
    "backbone",
    "ner_stage",
    "keep_layers",
    "train_layers",
    "reinit_layers",
    "layer_decay",
    "lora_rank",
    "head",
    "input_form",
    "relatedness",
)
"""The parameters whose values are checked against the backbone."""

_KINDS: dict[str, Kind] = {"head": "head", "loss": "loss", "own_features": "feature"}
_OR_CODE = "If it is your own, name its file with --code."
_ANY_OF = {"bool": "a number, a text, true, false or null", "int": "a number"}
_WANTED = {
    **dict.fromkeys(["bool_type", "bool_parsing"], "true or false"),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "a whole number"),
    **dict.fromkeys(["float_type", "float_parsing"], "a number"),
    **dict.fromkeys(["dict_type", "model_type"], "keys with values, as in {key: value}"),
    "string_type": "a text",
    "tuple_type": "a list, as in [1, 2]",
    "too_short": "a list of at least one value",
}

ONE_SHOT_RULE_MISTAKE = (
    "The one_shot rule copies the labels of training examples of the scored expressions, and a "
    "zero-shot system must not see any. Leave the rule out, or search with --set setting=one_shot."
)

Mistake = tuple[tuple[str, ...], str]
"""The keys that lead to a mistake, and its cause and remedy."""


def find_mistakes(space: SearchSpace) -> Iterator[Mistake]:
    """Later checks rely on the earlier ones, so take the first mistake only."""
    groups: dict[tuple[str, ...], dict[str, Domain]] = {("parameters",): space.parameters}
    groups |= {("variants", name): domains for name, domains in space.variants.items()}
    for keys, domains in groups.items():
        for name, domain in domains.items():
            for cause in _domain_mistakes(name, domain, space):
                yield (*keys, name), cause

    if "one_shot" in space.ensemble.rules and space.data.setting != "one_shot":
        yield ("ensemble", "rules"), ONE_SHOT_RULE_MISTAKE
    search = space.search
    for cause in _unknown_parts("metric", search.objective, space):
        yield ("search", "objective"), cause
    if space.domains("seed") and "seeds" in search.model_fields_set:
        yield ("search", "seeds"), "both the parameter seed and seeds are given. Keep one."
    used = {*search.seeds, *search.reserve_seeds}
    if search.finalists and (stale := used.intersection(search.finalist_seeds)):
        cause = f"finalist seed {min(stale)} is also used in the search. Choose a fresh one."
        yield ("search", "finalist_seeds"), cause
    if search.sampler == "grid" and finite_points(space) is None:
        cause = (
            f"a grid can't hold a range of real numbers, or more than {MAX_GRID_POINTS:,} points. "
            "List fewer choices, or use sampler: tpe."
        )
        yield ("search", "sampler"), cause

    if next(itertools.islice(space.corners(*MODEL_PARAMETERS), MAX_GRID_POINTS, None), None):
        cause = (
            f"its backbones, layer counts and conditions have over {MAX_GRID_POINTS:,} "
            "combinations, too many to check. Write long lists of numbers as ranges."
        )
        yield ("parameters",), cause
    for point in space.corners("head", "keep_layers", "train_layers", "reinit_layers", "lora_rank"):
        try:
            space.resolve(point)
        except ValidationError as error:
            yield ("parameters",), explain(error.errors()[0])
    for point in space.corners("head", "locality_features", "feature_entity"):
        if "entity" in space.resolve(point)[0].features and space.ner.tagger is None:
            cause = (
                "the Entity feature needs a tagger. Name one (--set tagger=dslim/bert-base-NER), "
                "or go without it (--set feature_entity=false)."
            )
            yield ("parameters",), cause
    for cause in _try_first_mistakes(space):
        yield ("search", "try_first"), f"try_first: {cause}"


def _try_first_mistakes(space: SearchSpace) -> Iterator[str]:
    for entry in space.search.try_first:
        if EXPERIMENT in entry:
            continue  # it is checked once its configurations have been read
        if (variant := entry.get("variant")) is not None and variant not in space.variants:
            yield f'unknown variant "{variant}". {did_you_mean(str(variant), space.variants)}'
        for name, value in entry.items():
            if name != "variant":
                yield from _value_mistakes(name, (value,), space)
        yield from (cause for _, cause in find_mistakes(space.fixing(entry)))


def finite_points(space: SearchSpace) -> list[Point] | None:
    """Every point of the space, or None if they are too many to list."""
    if any(domain.values is None for domain in space.domains()):
        return None
    walk = space.walk(lambda _, domain: domain.values or ())
    points = list(itertools.islice(walk, MAX_GRID_POINTS + 1))
    return points if len(points) <= MAX_GRID_POINTS else None


def check_layer_counts(configuration: Configuration, layers: int) -> None:
    """Refuse to keep, train or re-initialise layers that a model with so many doesn't have."""
    for name in ("keep_layers", "train_layers", "reinit_layers"):
        wanted = getattr(configuration, name)
        if wanted is not None and wanted > layers:
            raise InputError(
                f'{name} is {wanted}, but "{configuration.backbone}" has {layers} separate layers. '
                f"Lower it, as with --set {name}={layers or 'null'}."
            )
    if not layers and (configuration.layer_decay < 1 or configuration.lora_rank):
        name = "lora_rank" if configuration.lora_rank else "layer_decay"
        raise InputError(f'"{configuration.backbone}" has no separate layers. Leave {name} out.')


def explain(error: ErrorDetails) -> str:
    """One of pydantic's errors as a sentence."""
    value = error["input"]
    if isinstance(value, float) and not math.isfinite(value):
        return "no value may be NaN or infinite."
    # Where several types are allowed, pydantic complains of the first, and names it last.
    if len(error["loc"]) > 1 and (wanted := _ANY_OF.get(str(error["loc"][-1]))):
        return f"it should be {wanted}."
    if wanted := _WANTED.get(error["type"]):
        has_comma = isinstance(value, str) and "," in value
        return f"it should be {wanted}." + " A list needs brackets, as in [1, 2]." * has_comma
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{message.rstrip('.')}."


def _domain_mistakes(name: str, domain: Domain, space: SearchSpace) -> Iterator[str]:
    yield from _value_mistakes(name, domain.landmarks, space)
    if domain.choices is None and isinstance(domain.low, bool):
        yield f"{name} is true or false, not a range. Write [true, false]."
    if isinstance(domain.low, int) and (domain.step or 1) % 1:
        yield f"{name} takes whole numbers, so its step must be one too."
    for other, allowed in domain.when.items():
        yield from _value_mistakes(other, allowed, space)
        if other == "seed" or any(d.when for d in space.domains(other)):
            yield (
                f'{name} can\'t depend on "{other}". A "when" can name neither seed nor a '
                'parameter that has a "when" of its own.'
            )


def _value_mistakes(name: str, values: tuple[Value, ...], space: SearchSpace) -> Iterator[str]:
    if name not in (types := parameter_types(space.code)):
        lacks_code = SEPARATOR in name and not space.code
        hint = _OR_CODE if lacks_code else key_hint(name, types, in_file=True)
        yield misplaced(name) if name in SECTION_OF else f'unknown parameter "{name}". {hint}'
        return
    for value in values:
        try:
            typed = types[name].validate_python(value)
        except ValidationError as error:
            # The dashboard shows an unset number of layers as "all", so people write that.
            means_all = name in ("keep_layers", "train_layers") and isinstance(value, str)
            hint = " For all layers, write null." if means_all else ""
            yield f"{name} can't be {value!r}: {explain(error.errors()[0])}{hint}"
        else:
            if name in _KINDS and typed is not None:
                for part in typed.split(", ") if _KINDS[name] == "feature" else [typed]:
                    yield from _unknown_parts(_KINDS[name], part, space)


def _unknown_parts(kind: Kind, name: str, space: SearchSpace) -> Iterator[str]:
    known = [*BUILT_IN[kind], *(part.name for part in space.code if part.kind == kind)]
    if name not in known:
        hint = f"{did_you_mean(name, known)} " if known else ""
        yield f'unknown {kind} "{name}". {hint}{_OR_CODE}'
