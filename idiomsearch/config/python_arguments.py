"""Checking the arguments of the Python API against their annotations."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from idiomsearch.config.checks import explain
from idiomsearch.errors import InputError, did_you_mean

AnyPath = str | os.PathLike[str]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_CONFIG = ConfigDict(arbitrary_types_allowed=True, defer_build=True)


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a wrong argument an InputError that names it."""
    parameters = inspect.signature(function).parameters
    names = list(parameters)
    by_place = [name for name, p in parameters.items() if p.kind != p.KEYWORD_ONLY]
    validated = validate_call(config=_CONFIG)(function)

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            if error.title != function.__qualname__:
                raise  # from deeper down
            details = error.errors()[0]
            place = details["loc"][0]
            if details["type"] == "unexpected_positional_argument":
                raise InputError(
                    f"{function.__name__}(): too many arguments without a name. "
                    f"Give {details['input']!r} as NAME=VALUE, or several of a kind in a list."
                ) from None
            name = by_place[min(place, len(by_place) - 1)] if isinstance(place, int) else place
            cause = explain(details) if name in names else did_you_mean(name, names)
            raise InputError(f'{function.__name__}(), argument "{name}": {cause}') from None

    return call
