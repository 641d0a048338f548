"""Adding up the time spent in the model."""

import time

from idiomsearch.models import pulse


class Stopwatch:
    """Counts the time inside its `with` blocks, which must not be nested."""

    seconds = 0.0

    def __enter__(self) -> None:
        self._began = time.perf_counter()

    def __exit__(self, *error: object) -> None:
        self.seconds += time.perf_counter() - self._began
        pulse.beat()
