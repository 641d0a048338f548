"""A Ray that counts a card which isn't there, and that was started by the caller."""

import json
import os
import sys

import pytest
import ray

import idiomsearch
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.ray import workers
from idiomsearch.search.ray.session import ray_session
from tests.search.helpers import train_on_ray_with, wait_until, write_space

pytestmark = [pytest.mark.own_process, pytest.mark.cluster]


@pytest.fixture(scope="module", autouse=True)
def _ray_with_a_card():
    init = ray.init

    def with_a_card(*arguments, **options):
        return init(*arguments, **options | {"num_cpus": 2, "num_gpus": 1, "_memory": 10**10})

    with pytest.MonkeyPatch.context() as patch:
        for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"):
            patch.delenv(name, raising=False)
        patch.setattr("idiomsearch.search.ray.private.patient_threads", dict)
        patch.setattr(ray, "init", with_a_card)
        patch.setattr(workers, "why_gpus_are_unusable", lambda custom: None)
        with ray_session("local"):
            yield


@pytest.mark.parametrize("executor", ["warm", "train"])
def test_shares_shrink_and_grow_again_in_workers_whose_threads_do_not_spin(
    executor, backbone, task, tmp_path, monkeypatch
):
    (meeting := tmp_path / "meeting").mkdir()

    def work(job):
        import time

        [bundle] = ray.util.get_current_placement_group().bundle_specs
        if job.gpu_share < 1:
            (meeting / job.trial.trial_id).touch()
            deadline = time.monotonic() + 200
            while len(list(meeting.iterdir())) < 2:
                assert time.monotonic() < deadline, "the other never came"
                time.sleep(0.1)
            if job.trial.proposal == 2:
                raise RuntimeError("CUDA error: out of memory")
        # OpenMP reads it as torch is imported, which only Train has done by now.
        in_time = executor == "train" or "torch" not in sys.modules
        seen = [bundle["GPU"], in_time and os.environ["OMP_WAIT_POLICY"]]
        yield Outcome(status="collapsed", reason=json.dumps(seen), card_share=0.1)

    train_on_ray_with(monkeypatch, work)
    settings = {"search": {"reserve_seeds": [], "retries": 0, "trials": 3}, "resources": {}}
    space = write_space(tmp_path, backbone, task, {"warmup": [0, 0.1, 0.2]}, **settings)
    with pytest.raises(IdiomSearchError, match="no ensemble"):
        idiomsearch.run_search(space, out=tmp_path / "out", executor=executor)
    trials = ExperimentFolder(tmp_path / "out").trials()
    seen = [(*json.loads(trial.outcome.reason), trial.attempts) for trial in trials]
    assert seen == [(1, "passive", 1), (0.5, "passive", 1), (1, "passive", 2)]
    assert "OMP_WAIT_POLICY" not in os.environ
    wait_until(lambda: ray.available_resources().get("GPU") == 1, seconds=60)
