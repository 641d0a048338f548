"""The changes that an ablation makes to a configuration, one at a time."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.configuration import FEATURES, Configuration
from idiomsearch.config.safe_yaml import as_yaml
from idiomsearch.config.space import Point

_WITHOUT_CONTEXT = {"context": "plain", "both": "expression"}
_WITH_CONTEXT = {without: form for form, without in _WITHOUT_CONTEXT.items()}
_LISTS = ("feature_columns", "own_features")


def usual_changes(base: Configuration, examples: pa.Table) -> Iterator[Point]:
    """Each feature, relatedness, context and the head. One that can change nothing is left out."""
    for name in base.features:
        if pc.any(examples[name]).as_py():
            yield {f"feature_{name}": False}
    if not base.features:
        yield {"locality_features": True, "feature_entity": not examples["entity"].null_count}
    for key, names in zip(_LISTS, (base.columns, base.own_feature_names), strict=True):
        for name in names:
            yield {key: ", ".join(other for other in names if other != name) or None}
    if base.relatedness:
        yield {"relatedness": None}
    has_context = any(pc.any(pc.not_equal(examples[s], "")).as_py() for s in ("previous", "next"))
    if has_context and (form := (_WITHOUT_CONTEXT | _WITH_CONTEXT).get(base.input_form)):
        yield {"input_form": form}
    if base.needs.solved:  # any other head would need a learning rate and epochs of its own
        yield {"pooling": "span+first_token" if base.pooling == "span" else "span"}
    else:
        yield {"head": "first_token" if base.head == "span" else "span"}


def changed(base: Configuration, change: Point) -> Configuration:
    """Another head keeps the locality features, though it may not have them by default."""
    kept = {"locality_features": bool(base.features)} if "head" in change else {}
    return Configuration.model_validate(base.values | kept | change)


def describe_change(base: Configuration, change: Point) -> str:
    key, value = next(iter(change.items()))
    if (feature := key.removeprefix("feature_")) in FEATURES and not value:
        return f"without the feature {FEATURES[feature]}"
    if key in ("locality_features", "relatedness") and bool(value) != bool(base.value(key)):
        return f"{'with' if value else 'without'} {key.replace('_', ' ')}"
    if key == "input_form" and value == (_WITHOUT_CONTEXT | _WITH_CONTEXT).get(base.input_form):
        return "with context" if value in _WITHOUT_CONTEXT else "without context"
    before, after = (set(str(v).split(", ")) if v else set() for v in (base.value(key), value))
    if key in _LISTS and after < before:
        return f"without the feature {', '.join(sorted(before - after))}"
    return f"{key}: {as_yaml(value)}"
