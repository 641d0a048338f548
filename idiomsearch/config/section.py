"""What every part of a search space has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable, strict about unknown keys, and documented by its fields' docstrings."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )
