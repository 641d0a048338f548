"""Hyperparameter search and ensembling for idiom detection.

The names in `__all__` are the whole public API. Modules below this one may change in any release.
"""

import importlib.metadata
from typing import TYPE_CHECKING, Any

from idiomsearch.errors import IdiomSearchError, InputError, SearchInterrupted

if TYPE_CHECKING:
    from idiomsearch.api import Ensemble, Experiment, build_ensemble, compare, run_search, score
    from idiomsearch.config.parts import feature, head, loss, metric
    from idiomsearch.inference.finding import Occurrence
    from idiomsearch.inference.predictor import Prediction, Predictor
    from idiomsearch.models.heads.base import Head

__all__ = [
    "Ensemble",
    "Experiment",
    "Head",
    "IdiomSearchError",
    "InputError",
    "Occurrence",
    "Prediction",
    "Predictor",
    "SearchInterrupted",
    "build_ensemble",
    "compare",
    "feature",
    "head",
    "loss",
    "metric",
    "run_search",
    "score",
]

_MODULES = {
    "Head": "models.heads.base",
    "Occurrence": "inference.finding",
    **dict.fromkeys(["Prediction", "Predictor"], "inference.predictor"),
    **dict.fromkeys(["feature", "head", "loss", "metric"], "config.parts"),
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts at once."""
    if name == "__version__":
        return importlib.metadata.version(__name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)
