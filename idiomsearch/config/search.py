"""The `search` section of a search space."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from idiomsearch.config.domain import Value
from idiomsearch.config.duration import parse_duration
from idiomsearch.config.section import OneOrMore, Section

Seed = Annotated[int, Field(ge=0, lt=2**31)]

EXPERIMENT = "experiment"
"""The key of an entry of `try_first` that stands for another experiment's best configurations."""


class SearchSettings(Section):
    """How configurations are proposed, repeated, stopped and reseeded."""

    trials: int | None = Field(default=None, ge=1)
    """How many proposals. `null`: the whole grid, or else 20, and 20 more with each `--budget`."""

    budget: str | None = None
    """[The time that each command may take](auto.md#the-budget), such as `30m`. Like `--budget`."""

    objective: str = "f1"
    """[What to maximise](own-method.md#objectives): `f1`, `accuracy`, `language_f1` or your own."""

    try_first: tuple[dict[str, Value], ...] = ()
    """Configurations to [try before the sampler's](how-to.md#try-my-own-values-first)."""

    sampler: Literal["tpe", "random", "grid"] = "tpe"
    """`tpe` learns from earlier results, `random` doesn't, and `grid` tries every combination."""

    sampler_seed: Seed = 0
    """Makes the proposals repeatable."""

    startup_trials: int = Field(default=6, ge=1)
    """TPE proposes at random until it has this many results."""

    seeds: OneOrMore[Seed] = Field(default=(0,), min_length=1)
    """Each configuration is trained on all of these, and judged by its mean score."""

    reserve_seeds: OneOrMore[Seed] = (49, 81, 100, 121)
    """A collapsed trial is repeated on the next of these that its configuration hasn't used."""

    collapse_threshold: float = Field(default=0.5, ge=0, le=1)
    """A trial whose best dev F1 is under this has collapsed."""

    hopeless_epochs: float | None = Field(default=1, gt=0)
    """Stop a trial as collapsed after this many epochs of learning nothing. `null` never does."""

    pruning: bool = True
    """Stop trials early if they are [doing worse than earlier ones](search-spaces.md#pruning)."""

    first_rung_epochs: float = Field(default=1, gt=0)
    """The epoch after which a trial can first be pruned."""

    reduction_factor: int = Field(default=2, ge=2)
    """With 3, the best third of the trials continues at a rung, and each rung is 3 times later."""

    finalists: int = Field(default=0, ge=0)
    """How many of the best configurations to train again on `finalist_seeds` at the end."""

    finalist_seeds: OneOrMore[Seed] = Field(default=(1001, 1002, 1003), min_length=1)
    """Seeds that the search doesn't use. They show whether a finalist was just lucky."""

    retries: int = Field(default=2, ge=0)
    """How many times a trial is tried again after an error or a lost worker."""

    @field_validator("try_first", mode="before")
    @classmethod
    def _expand_shorthand(cls, written: Any) -> Any:
        """One entry needs no list, and a path alone names an experiment."""
        entries = written if isinstance(written, list | tuple) else [written]
        entries = [{EXPERIMENT: e} if isinstance(e, str) else e for e in entries if e is not None]
        for entry in entries:
            for name, value in entry.items() if isinstance(entry, dict) else ():
                if isinstance(value, list | dict):
                    raise ValueError(f"give {name} one value. To try more, write more entries")
        return entries

    @field_validator("budget", mode="before")
    @classmethod
    def _is_a_time(cls, written: Any) -> Any:
        if written is not None:
            parse_duration(str(written), "--budget")
        return written

    @field_validator("seeds", "reserve_seeds", "finalist_seeds")
    @classmethod
    def _are_distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice. Remove one")
        return seeds
