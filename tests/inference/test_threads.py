"""One predictor, called from several threads, as in a web server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import idiomsearch
from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment


def test_threads_get_their_own_rows_probabilities(tmp_path, task, backbones):
    shared = {"backbone": backbones("modernbert"), "train_layers": 1, "epochs": 1}
    made = run_experiment(tmp_path, task, [shared | {"learning_rate": r} for r in (1e-2, 2e-2)])
    add_ensemble(made)
    predictor = idiomsearch.Predictor.load(str(made.root))

    def probability(word):
        return predictor.predict(f"we saw {word} red moon", "red moon").idiomatic_probability

    words = tiny.FILLERS * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(probability, words))
    assert found == pytest.approx(list(map(probability, words)), abs=1e-6)
