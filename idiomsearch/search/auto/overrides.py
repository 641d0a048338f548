"""`--set` on the portfolio, and on a space that `auto` has written."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from idiomsearch.config.domain import Domain, Value
from idiomsearch.config.parts import Part
from idiomsearch.config.space import SearchSpace
from idiomsearch.config.space_file import AUTO, load_space
from idiomsearch.errors import InputError

FIRST_WORD = "Auto:"
"""Of the description of such a space."""


def is_written_by_auto(space: SearchSpace) -> bool:
    return space.description.startswith(FIRST_WORD) and bool(space.variants)


def load_portfolio(overrides: Mapping[str, Any], code: Sequence[Part]) -> SearchSpace:
    """No variant trains more layers than the user keeps."""
    document = load_space(AUTO).model_dump(mode="json", exclude_defaults=True)
    with suppress(ValueError, TypeError):  # `load_space` says what is wrong with the value
        kept = Domain.model_validate(overrides.get("keep_layers")).landmarks
        most = min(int(count) for count in kept if count is not None)
        for own in (own for own in document["variants"].values() if "train_layers" in own):
            own["train_layers"] = sorted({min(n, most) for n in own["train_layers"]["choices"]})
    space = load_space(document, overrides, name=AUTO, code=code)
    if space.search.budget is None:
        raise InputError('--set budget: "auto" needs one to plan for. Give a time, such as 12h.')
    return space


def yielding_to(space: SearchSpace, overrides: Mapping[str, Any]) -> SearchSpace:
    """Its `try_first` without the values that are ruled out now, or they would be tried anyway."""

    def stays(key: str, value: Value) -> bool:
        with suppress(KeyError, ValueError):  # it isn't set, or `load_space` will refuse it
            return Domain.model_validate(overrides[key]).holds(value)
        return True

    entries = [
        {key: value for key, value in entry.items() if stays(key, value)}
        for entry in space.search.try_first
        if overrides.get("variant") in (None, entry.get("variant"))
    ]
    distinct = tuple({repr(entry): entry for entry in entries}.values())
    search = space.search.model_copy(update={"try_first": distinct})
    return space.model_copy(update={"search": search})
