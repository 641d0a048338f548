"""Keeping a search within its budget, with an ensemble at every moment from the first model on."""

import time
from collections.abc import Callable, Sequence

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.duration import parse_duration

_CLOSING_SECONDS = 10  # to stop Ray and print the results
_HOPEFUL = 0.8  # forecasts are rough, and a trial that is cut off does no harm
_BUILD_SHARE = 1 / 20

_Forecast = Callable[[Sequence[Configuration]], float]  # the seconds that a search of them takes


class OutOfTime(Exception):
    """Training has to stop, so that the command ends within its time limit."""


class BudgetClock:
    """Times the ensembles that it has built meanwhile, to keep enough back for the last one."""

    def __init__(
        self, budget: str, began: float, forecast: _Forecast, build: Callable[[], bool]
    ) -> None:
        """`build` brings the ensemble up to date, and says whether there was anything to do."""
        self._seconds, self._forecast, self._build = parse_duration(budget), forecast, build
        self._end, self._build_seconds, self._next_build = began + self._seconds, 0.0, 0.0
        self.is_spent = False

    def check(self) -> None:
        """Call this often. Raises OutOfTime when training has to stop."""
        if (now := time.monotonic()) >= self._end - self._kept:
            self.is_spent = True
            raise OutOfTime
        if self._next_build <= now < self._end - 2 * self._kept:
            self._next_build = now + 1
            if self._build():
                self._build_seconds = time.monotonic() - now
                self._next_build = now + self._build_seconds / _BUILD_SHARE

    def has_time_for(self, wanted: Configuration, earlier: Sequence[Configuration]) -> bool:
        """What it shares with `earlier` ones costs nothing. A search's first one always runs."""
        if not earlier:
            return True
        more = self._forecast([*earlier, wanted]) - self._forecast(earlier)
        return _HOPEFUL * more <= self._end - self._kept - time.monotonic()

    @property
    def _kept(self) -> float:
        return min(_CLOSING_SECONDS, self._seconds / 10) + 1.5 * self._build_seconds
