import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from idiomsearch.models.cache import cached_array, cached_arrays
from idiomsearch.models.encoders.packed import PackedEncoder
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
        return np.full(rows, key)

    return cached_array(key, np.int64, make)


def test_concurrent_trials_compute_an_array_once(folder):
    made = []
    with ThreadPoolExecutor(4) as pool:
        arrays = list(pool.map(lambda _: fetch(7, made), range(4)))
    assert made == [7]
    assert all(array.tolist() == [7] * 1000 for array in arrays)


def test_trials_that_want_the_same_pieces_share_the_work(folder):
    made, both_at_work = [], threading.Barrier(2, timeout=30)

    def chunks(index):
        made.append(index)
        if index < 2:
            both_at_work.wait()  # it breaks if one only waits for the other
        yield np.full(10, index)

    def fetch_all(_):
        return cached_arrays("key", np.int64, [((10,), chunks(index)) for index in range(5)])

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fetch_all, range(2))
    assert sorted(made) == [0, 1, 2, 3, 4]
    assert (
        [a.tolist() for a in first] == [a.tolist() for a in second] == [[i] * 10 for i in range(5)]
    )


def test_pieces_that_fit_only_one_by_one_are_not_made(folder, monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_CACHE_SIZE", "20kB")
    assert cached_arrays("key", np.int64, [((1000,), [np.zeros(1000)])] * 3) is None


def test_frozen_layers_in_many_pieces_and_little_memory_equal_uncached(
    folder, backbone, tiny_examples, monkeypatch
):
    expected = logits(make_learner(tiny_examples, backbone, train_layers=1, cache=False))
    frozen_output = PackedEncoder.frozen_output

    def with_room_for_two(encoder, batch, layers):
        if len(batch.lengths) > 2:
            raise torch.OutOfMemoryError
        return frozen_output(encoder, batch, layers)

    monkeypatch.setattr(PackedEncoder, "frozen_output", with_room_for_two)
    monkeypatch.setattr("idiomsearch.models.classifier.SCORING_TOKENS", 40)
    assert_close(logits(make_learner(tiny_examples, backbone, train_layers=1)), expected)
    assert len(list(folder.glob("*.npy"))) > 16


def test_least_recently_used_array_makes_room_and_its_readers_go_on(folder, monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_CACHE_SIZE", "20kB")
    made = []
    arrays = [fetch(key, made) for key in (1, 2, 1, 3, 1, 2)]
    assert made == [1, 2, 3, 2]
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 20_000
    assert arrays[3].sum() == 3000
    assert [fetch(4, made, rows=4000).sum() for _ in range(2)] == [16000] * 2
    assert made[4:] == [4, 4]  # too large to be stored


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
