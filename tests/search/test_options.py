import sys

import pytest

from idiomsearch.errors import InputError
from idiomsearch.search.options import RunOptions


def test_a_misspelt_tracker_is_refused():
    with pytest.raises(InputError, match='Did you mean "mlflow"'):
        RunOptions(track=("mlfow",))


def test_a_tracker_whose_library_is_missing_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(InputError, match="pip install wandb"):
        RunOptions(track=("wandb",))
