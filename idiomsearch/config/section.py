"""What every part of a search space has in common."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

_Item = TypeVar("_Item")

OneOrMore = Annotated[
    tuple[_Item, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | int) else v)
]
"""A list, for which a single value may be written."""


class Section(BaseModel):
    """Immutable, strict about unknown keys, and documented by its fields' docstrings."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )
