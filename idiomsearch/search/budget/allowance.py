"""How many rows a budget allows, and the refusal of one that is too small."""

import logging
import math
import time
from collections.abc import Sequence

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.duration import parse_duration, written_duration
from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import InputError
from idiomsearch.search.budget.forecast import Forecast
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import configurations
from idiomsearch.search.proposals.sampler import Proposer

_FIRST_BY = 0.7  # of the budget, since a second trial may run beside the first


class Allowance:
    """What is left of a space's budget just now. Moments in it are given as shares of the whole."""

    def __init__(self, space: SearchSpace, forecast: Forecast, options: RunOptions) -> None:
        self.forecast, self._budget = forecast, str(space.search.budget)
        self._used = time.monotonic() - options.began
        may_sample = space.data.max_rows is None and "max_rows" not in options.given
        self.least_rows = forecast.least_rows if may_sample else forecast.rows

    def until(self, share: float) -> float:
        return share * parse_duration(self._budget) - self._used

    def rows(self, wanted: Sequence[Configuration], share: float) -> int:
        """The most that these can be trained on by then: all, or hundreds. 0 if that is too few."""
        none, every = self.forecast.seconds(wanted, 0), self.forecast.seconds(wanted)
        if every <= (seconds := self.until(share)):
            return self.forecast.rows
        rows = self.forecast.rows * (seconds - none) / max(every - none, 1e-9)
        return max(self.least_rows, 100 * math.floor(rows / 100)) if rows >= self.least_rows else 0

    def refusal(self, first: Sequence[Configuration], share: float) -> InputError:
        # With some to spare, as the next run times the machine anew.
        needed = 1.2 * (self._used + self.forecast.seconds(first, self.least_rows)) / share
        return InputError(
            f"--budget {self._budget}: that is too little to train a model and predict with it on "
            f"{self.forecast.hardware}. Give at least --budget {written_duration(needed)}."
        )


def within_budget(space: SearchSpace, forecast: Forecast, options: RunOptions) -> SearchSpace:
    """With `max_rows`, if its first configuration can't be trained on every row in time."""
    first = [proposal.configuration] if (proposal := Proposer(space).propose(0)) else []
    # Whichever configuration needs it, relatedness is computed before the first trial.
    related = {each.relatedness for each in configurations(space)} - {None}
    first = [each.model_copy(update={"relatedness": n}) for each in first for n in related] or first
    allowance = Allowance(space, forecast, options)
    if not (rows := allowance.rows(first, _FIRST_BY)):
        raise allowance.refusal(first, _FIRST_BY)
    if rows == forecast.rows:
        return space
    logging.getLogger("idiomsearch").warning(describe_sample(rows, forecast))
    return space.model_copy(update={"data": space.data.model_copy(update={"max_rows": rows})})


def describe_sample(rows: int, forecast: Forecast) -> str:
    return f"Sample: {rows:,} of the {forecast.rows:,} rows, as all would not fit in the budget."
