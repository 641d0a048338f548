"""The `ensemble` section of a search space."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from idiomsearch.config.section import OneOrMore, Section

Method = Literal[
    "mean",
    "vote",
    "best",
    "top10",
    "top5",
    "top3",
    "best_per_language",
    "greedy",
    "probability_stacker",
    "stacker",
]
"""The names of the combiners in `ensemble/combiners/`, from the simplest to the most flexible."""

Rule = Literal["one_shot", "capitalised", "pool"]
"""The rules, in order of precedence."""

_Language = Annotated[str, AfterValidator(str.upper)]


class EnsembleSettings(Section):
    """How the default ensemble is built."""

    method: Literal["auto", Method] = "auto"
    """How to combine members. `auto` takes the simplest method that isn't significantly worse."""

    top_members: int | None = Field(default=None, ge=1)
    """Take this many of the best trials. `null` is the better half, but from 3 to 5."""

    member_threshold: float | None = Field(default=None, ge=0, le=1)
    """Take only trials whose dev F1 is at least this; all of them, unless `top_members` is set."""

    max_gflops: float | None = Field(default=None, gt=0)
    """The members may [cost](ensembles.md#a-budget-for-prediction) this much together, at most."""

    members: OneOrMore[str] = ()
    """Choose only from these: IDs of trials or configurations, or files of predictions."""

    rules: OneOrMore[Rule] = ()
    """Rules to apply after the combiner: `one_shot`, `capitalised`, `pool`."""

    estimate_folds: int = Field(default=10, ge=2, le=100)
    """The number of folds in the cross-validation that gives the estimated score."""

    ensemble_seed: int = Field(default=0, ge=0, lt=2**31)
    """Makes the estimate's folds and the stacker's splits repeatable."""

    neighbours: dict[_Language, _Language] = Field(default_factory=lambda: {"GL": "PT"})
    """A language with no dev data uses the checkpoints and members of this other language."""

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With these keys replaced. Any way of picking members replaces all the earlier ones."""
        picking = {"top_members", "member_threshold", "members"}
        kept = self.model_dump(exclude=picking if picking & changes.keys() else None)
        return self.model_validate(kept | dict(changes))
