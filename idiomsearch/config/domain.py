"""The values that one parameter may take."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from idiomsearch.config.section import Section

Value = bool | int | float | str | None


class Domain(Section):
    """A fixed value, a list of choices, or a range; optionally only `when` others have a value."""

    choices: tuple[Value, ...] | None = Field(default=None, min_length=1)
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    when: dict[str, tuple[Value, ...]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return {"choices": _as_list(written)}
        written = dict(written)
        if written.get("choices") is not None:
            written["choices"] = _as_list(written["choices"])
        if isinstance(written.get("when"), dict):
            written["when"] = {name: _as_list(value) for name, value in written["when"].items()}
        return written

    @model_validator(mode="after")
    def _is_choices_or_range(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log:
                raise ValueError("it has both choices and a range. Keep one of them")
            if len(set(self.choices)) < len(self.choices):
                raise ValueError("a choice is listed twice. Remove one")
        elif self.low is None or self.high is None:
            raise ValueError("it needs a value, a list of choices, or both low and high")
        elif self.low >= self.high:
            raise ValueError(f"low ({self.low}) must be less than high ({self.high})")
        elif self.log and self.low <= 0:
            raise ValueError("a log range needs a low above zero")
        return self

    @property
    def is_fixed(self) -> bool:
        return self.choices is not None and len(self.choices) == 1

    @property
    def landmarks(self) -> tuple[Value, ...]:
        """Every choice, or the two ends of the range."""
        return self.choices or (self.low, self.high)

    @property
    def values(self) -> tuple[Value, ...] | range | None:
        """Every value, or None for a range of real numbers."""
        if isinstance(self.low, int) and isinstance(self.high, int):
            return range(self.low, self.high + 1)
        return self.choices

    def applies(self, chosen: Mapping[str, Value]) -> bool:
        return all(chosen[name] in allowed for name, allowed in self.when.items())


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
