"""Hyperparameter search and ensembling for idiom detection.

The names in `__all__` are the whole public API. Modules below this one may change in any release.
"""

import importlib.metadata
from typing import TYPE_CHECKING, Any

from idiomsearch.errors import IdiomSearchError, InputError, SearchInterrupted

if TYPE_CHECKING:
    from idiomsearch.api import Ensemble, Experiment, build_ensemble, compare, run_search, score
    from idiomsearch.inference.predictor import Prediction, Predictor

__all__ = [
    "Ensemble",
    "Experiment",
    "IdiomSearchError",
    "InputError",
    "Prediction",
    "Predictor",
    "SearchInterrupted",
    "build_ensemble",
    "compare",
    "run_search",
    "score",
]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts at once."""
    if name == "__version__":
        return importlib.metadata.version(__name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "inference.predictor" if name in ("Prediction", "Predictor") else "api"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
