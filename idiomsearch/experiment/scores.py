"""A score and a difference as they are stored and shown. Only `evaluation` makes them."""

from typing import Literal

from pydantic import Field, computed_field

from idiomsearch.experiment.caveats import Caveat
from idiomsearch.experiment.records import Record

LEVEL = 0.05
MIN_EXPRESSIONS = 10
"""With fewer, an interval is too rough to quote, or to tell two systems apart."""


class Score(Record):
    """Macro F1 on one set, with a 95% bootstrap interval by expression where that can be had."""

    set: str = ""
    f1: float
    low: float | None = None
    high: float | None = None
    accuracy: float | None = None
    calibration_error: float | None = None
    spread: float | None = None
    """The sample standard deviation, if the system has several runs."""
    by_label: dict[str, float] = Field(default_factory=dict)
    """The F1 of each label that the rows have."""
    by_language: dict[str, float] = Field(default_factory=dict)
    by_corpus: dict[str, float] = Field(default_factory=dict)
    by_exposure: dict[str, float] = Field(default_factory=dict)
    """On `seen` and on `unseen` expressions, if the set has both."""
    rows: int
    expressions: int
    seen_rows: int | None = None
    """How many rows have an expression that the system was trained on, if that is known."""
    seen_sentences: int | None = None
    caveats: tuple[Caveat, ...] = ()

    def __str__(self) -> str:
        interval = "" if self.low is None else f" (95%: {self.low:.3f} to {self.high:.3f})"
        return f"{self.f1:.3f}{interval}"


class Difference(Record):
    """The first system's score minus the second's, on the rows that they share."""

    first: str = ""
    second: str = ""
    split: str = ""
    rows: int = 0
    expressions: int = 0
    first_f1: float = 0
    second_f1: float = 0
    difference: float
    interval: tuple[float, float] | None = None
    """95%. It leaves out 0 just if `p` is under 0.05. Both are None without two expressions."""
    p: float | None = None
    corrected_p: float | None = None
    """By Holm's method, among the differences that are shown together."""
    footing: Literal["fair", "exposed", "same"] = "fair"
    """`exposed`: without the rows that trained or chose the leader, it has no significant lead.
    `same`: they give every row the same label."""
    caveats: tuple[Caveat, ...] = ()

    @property
    def is_significant(self) -> bool:
        enough = self.expressions >= MIN_EXPRESSIONS
        return enough and self.corrected_p is not None and self.corrected_p < LEVEL

    @property
    def outcome(self) -> str:
        """The verdict in a word or two, for a table."""
        if self.footing == "same":
            return "same labels"
        if self.p is None or self.expressions < MIN_EXPRESSIONS:
            return "untested"
        if not self.is_significant:
            return "unclear"
        if self.footing == "exposed":
            return "unfair"
        return "better" if self.difference > 0 else "worse"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        leader, other = (self.first, self.second)[:: -1 if self.difference < 0 else 1]
        these = f"these {self.expressions:,} expressions"
        untested = f"{self.expressions} expressions are too few to tell {leader} from {other}."
        if self.p is None:
            untested = (
                "There is no test, as it needs to know each row's expression, and two or more of "
                "them. A file gives them in a column named MWE."
            )
        return {
            "same labels": "They give every row the same label.",
            "untested": untested,
            "unclear": f"{leader} and {other} can't be told apart on {these}. "
            "That doesn't show that they are equally good.",
            "unfair": f"{leader} scores higher than {other}, but on rows that trained or chose it, "
            "so its lead may not hold. Compare them on a test set.",
        }.get(self.outcome, f"{leader} is better than {other} on {these}, by more than chance.")
