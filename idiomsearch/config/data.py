"""The `data` section of a search space."""

from typing import Literal

from pydantic import Field

from idiomsearch.config.section import Section


class DataSettings(Section):
    """Which examples to train and score on, and how to read them."""

    path: str | None = None
    """The data, unless `--data` is given. `sample` is the bundled sample."""

    setting: Literal["zero_shot", "one_shot"] = "zero_shot"
    """Whether training may see examples of the expressions that are scored."""

    columns: dict[str, str] = Field(default_factory=dict)
    """The file's name for each role that isn't recognised by itself, as with `--column`."""

    labels: dict[str, Literal["idiomatic", "literal"]] = Field(default_factory=dict)
    """What each label value means, as with `--label`."""

    folds: int | None = Field(default=None, ge=2, le=20)
    """Judge a configuration by this many folds of whole expressions, not by one dev split."""

    holdout: float = Field(default=0, ge=0, lt=1)
    """The share of dev's expressions to set aside, which no selection then touches."""
