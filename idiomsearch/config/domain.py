"""The values that one parameter may take, and how they are written."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from idiomsearch.config.section import Section

Value = bool | int | float | str | None

MAX_GRID_POINTS = 100_000


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


_Values = Annotated[tuple[Value, ...], BeforeValidator(_as_list)]


class Domain(Section):
    """A fixed value, a list of choices, or a range; optionally only `when` others have a value."""

    choices: _Values | None = Field(default=None, min_length=1)
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    step: int | float | None = Field(default=None, gt=0)
    when: dict[str, _Values] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"choices": _as_list(written)}

    @model_validator(mode="after")
    def _is_choices_or_range(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log or self.step:
                raise ValueError("it has both choices and a range. Keep one of them")
            if len(set(self.choices)) < len(self.choices):
                raise ValueError("a choice is listed twice. Remove one")
        elif self.low is None or self.high is None:
            raise ValueError("it needs a value, a list of choices, or both low and high")
        elif self.low >= self.high:
            raise ValueError(f"low ({self.low}) must be less than high ({self.high})")
        elif self.log and self.low <= 0:
            raise ValueError("a log range needs a low above zero")
        elif self.step and self.log:
            raise ValueError("a log range can't have a step. Remove one, or list the values")
        elif not self.holds(self.high):
            raise ValueError(
                f"steps of {self.step} from {self.low} miss high ({self.high}). Change one of them"
            )
        return self

    @property
    def is_fixed(self) -> bool:
        return self.choices is not None and len(self.choices) == 1

    @property
    def landmarks(self) -> tuple[Value, ...]:
        """Every choice, or the two ends of the range."""
        return self.choices or (self.low, self.high)

    @property
    def values(self) -> Sequence[Value] | None:
        """Every value, or None if they are too many to list, as in a range of real numbers."""
        low, high, step = self.low or 0, self.high or 0, self.step
        if self.choices is None and isinstance(low, int) and isinstance(high, int):
            return range(low, high + 1, int(step or 1))
        if step and (count := round((high - low) / step)) < MAX_GRID_POINTS:
            return [tidy(low + number * step) for number in range(count + 1)]
        return self.choices

    def holds(self, value: Value) -> bool:
        if self.low is None or self.high is None:
            return value in self.landmarks
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        steps = (value - self.low) / self.step if self.step else 0
        return abs(steps - round(steps)) < 1e-8

    def applies(self, chosen: Mapping[str, Value]) -> bool:
        return all(chosen[name] in allowed for name, allowed in self.when.items())


def tidy(number: float) -> float:
    """0.3 for 0.30000000000000004, which is what three steps of 0.1 come to."""
    return float(f"{number:.12g}")
