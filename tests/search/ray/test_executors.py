import functools

import pytest

import idiomsearch
from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.search.ray import execution, executors
from tests.search.helpers import write_space

pytestmark = [pytest.mark.own_process, pytest.mark.cluster]


@pytest.mark.parametrize("executor", ["warm", "train"])
def test_a_workers_storage_error_stops_the_search_with_its_own_message(
    executor, local_ray, backbone, task, tmp_path, monkeypatch
):
    def work(job):
        yield from ()
        raise StorageError("weights: the disk is full.")

    monkeypatch.setattr(execution, "trainable", functools.partial(executors.trainable, work=work))
    space = write_space(tmp_path, backbone, task, search={"retries": 1})
    with pytest.raises(StorageError, match=r"^weights: the disk is full\.$"):
        idiomsearch.run_search(space, out=tmp_path / "out", executor=executor)
    [trial] = ExperimentFolder(tmp_path / "out").trials()
    assert (trial.status, trial.attempts, trial.outcome.error_kind) == ("failed", 2, "storage")
