import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from idiomsearch.models.cache import cached_array
from tests import tiny
from tests.training.engine import logits, make_learner


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_CACHE", str(tmp_path))
    return tmp_path / "arrays"


def fetch(key, made, rows=1000):
    def make():
        made.append(key)
        time.sleep(0.02)
        return (rows,), np.split(np.full(rows, key), 2)

    return cached_array(key, np.int64, make)


def test_concurrent_trials_compute_an_array_once(folder):
    made = []
    with ThreadPoolExecutor(4) as pool:
        arrays = list(pool.map(lambda _: fetch(7, made), range(4)))
    assert made == [7]
    assert all(array.tolist() == [7] * 1000 for array in arrays)


def test_least_recently_used_array_makes_room_and_its_readers_go_on(folder, monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_CACHE_SIZE", "20kB")
    made = []
    arrays = [fetch(key, made) for key in (1, 2, 1, 3, 1, 2)]
    assert made == [1, 2, 3, 2]
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 20_000
    assert arrays[3].sum() == 3000
    assert fetch(4, made, rows=4000) is None


def test_damaged_array_is_made_again(folder):
    made = []
    fetch(5, made)
    (file,) = folder.glob("*.npy")
    file.write_bytes(file.read_bytes()[:500])
    assert fetch(5, made).sum() == 5000
    assert made == [5, 5]


def test_model_changed_in_place_does_not_find_the_old_output(tmp_path, tiny_examples):
    for deviation in (0.1, 0.2):
        model = tiny.make_backbone(tmp_path, initializer_range=deviation)
        cached, uncached = (
            logits(make_learner(tiny_examples, model, train_layers=1, cache=cache))
            for cache in (True, False)
        )
        assert cached.tolist() == pytest.approx(uncached.tolist())
