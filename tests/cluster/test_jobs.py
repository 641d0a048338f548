"""Searches on a head and a second node."""

import re
import shlex
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from torch.testing import assert_close

import idiomsearch
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.models.weights import read_tensors
from tests.cluster.helpers import REPOSITORY, connected_cluster, extra_node, wait_until_idle
from tests.search.helpers import make_driver, run_serially, write_space

pytestmark = [pytest.mark.cluster, pytest.mark.own_process]

NO_COLLAPSE = {"collapse_threshold": 0, "hopeless_epochs": None}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with connected_cluster(tmp_path_factory.mktemp("home"), 2) as cluster:
        yield cluster


def documented_command(page):
    text = (REPOSITORY / page).read_text().replace("\\\n", " ")
    return shlex.split(re.search(r"^\s*(ray job submit .*)$", text, re.MULTILINE)[1])


def submit(cluster, folder, **replacements):
    """The documented command, from a folder that has no copy of the package."""
    words = documented_command("README.md")
    assert words == documented_command("docs/cluster.md")
    for before, value in replacements.items():
        words[words.index(before if before == "search" else f"--{before}") + 1] = str(value)
    shutil.copytree(REPOSITORY / "cluster", folder / "cluster", dirs_exist_ok=True)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(words, cwd=folder, env=cluster.environment, timeout=600, **pipes)


def test_a_submitted_job_trains_on_both_nodes_and_builds_an_ensemble(
    cluster, backbone, task, tmp_path
):
    (project := tmp_path / "project").mkdir()
    rates = {"learning_rate": [3e-3, 4e-3]}
    write_space(
        project, backbone, task, rates, search=NO_COLLAPSE | {"pruning": False}, resources={}
    )
    job = submit(cluster, project, search="space.yaml", data=task, out=tmp_path / "out")

    assert job.returncode == 0, job.stdout
    experiment = idiomsearch.Experiment(tmp_path / "out")
    trials = experiment.trials().to_pydict()
    assert trials["status"] == ["complete", "complete"]
    assert sorted(trials["node"]) == ["node-1", "node-2"]
    assert experiment.ensemble().members
    assert ExperimentFolder(tmp_path / "out").manifest().runs[0].executor == "train"
    assert "t0001 complete" in job.stdout
    assert not re.search(r"Traceback|pid=\d+", job.stdout)
    wait_until_idle(cluster)


def test_a_job_fails_if_its_experiment_would_go_with_the_working_folder(
    cluster, backbone, task, tmp_path
):
    write_space(tmp_path, backbone, task)
    job = submit(cluster, tmp_path, search="space.yaml", data=task, out="relative")
    assert job.returncode == 1
    assert "which Ray deletes when the job ends" in job.stdout
    assert "exit code 2" in job.stdout


def test_two_workers_on_two_nodes_give_the_weights_of_one(cluster, backbone, task, tmp_path):
    # The last batch has one row, so the second worker gets none of it.
    exact = {"precision": "fp64", "dropout": 0, "batch_size": 19, "epochs": 6}
    space = write_space(tmp_path, backbone, task, exact, search=NO_COLLAPSE)
    run_serially(make_driver(space, tmp_path / "one"))
    idiomsearch.run_search(space, out=tmp_path / "two", overrides={"workers": 2})

    def results(folder):
        experiment = ExperimentFolder(folder)
        [trial] = experiment.trials()
        weights = read_tensors(experiment.weights_file(trial, trial.outcome.checkpoints["*"].step))
        return weights, experiment.predictions()["idiomatic_probability"].to_pylist()

    assert_close(results(tmp_path / "two"), results(tmp_path / "one"), rtol=0, atol=1e-6)
    wait_until_idle(cluster)


def test_a_trial_that_can_never_fit_is_refused(cluster, backbone, task, tmp_path):
    space = write_space(tmp_path, backbone, task)
    with pytest.raises(InputError, match=r"3 worker\(s\).*2 node\(s\) with 2 CPUs and 0 GPUs"):
        idiomsearch.run_search(space, out=tmp_path / "out", overrides={"workers": 3})


def test_storage_that_a_node_does_not_share_is_caught_before_any_trial(
    cluster, backbone, task, tmp_path
):
    (disk := tmp_path / "disk").mkdir()
    own_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(disk)]
    if not shutil.which("unshare") or subprocess.run([*own_disk, "true"]).returncode:
        pytest.skip("a node can't be given a disk of its own here")
    with (
        extra_node(cluster, "apart", within=own_disk),
        pytest.raises(InputError, match="node apart-1 can't see it"),
    ):
        idiomsearch.run_search(write_space(tmp_path, backbone, task), out=disk / "out")
    assert ExperimentFolder(disk / "out").trials() == []


def test_the_cluster_listens_on_loopback_alone_and_wants_its_token(cluster):
    assert cluster.listening() - {"::1"} == {"127.0.0.1"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        direct.open(cluster.environment["RAY_API_SERVER_ADDRESS"] + "/api/jobs/")
