"""Searches on a head and a second node."""

import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import pandas as pd
import pytest
from ray import serve
from torch.testing import assert_close

import idiomsearch
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.models.weights import read_tensors
from tests.cluster.helpers import (
    REPOSITORY,
    connected_cluster,
    extra_node,
    free_ports,
    wait_until_idle,
)
from tests.own_code import write_examples
from tests.search.helpers import (
    begin,
    command,
    make_driver,
    run_serially,
    start,
    wait_until,
    write_space,
)

pytestmark = [pytest.mark.cluster, pytest.mark.own_process]

NO_COLLAPSE = {"collapse_threshold": 0, "hopeless_epochs": None}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with connected_cluster(tmp_path_factory.mktemp("home"), 2) as cluster:
        yield cluster


def submit(cluster, folder, *arguments, options=()):
    """A job on nodes that have idiomsearch, from a folder that has no copy of it."""
    shutil.copy(REPOSITORY / "cluster/runtime-env.yaml", folder)
    submitting = "job", "submit", "--runtime-env", "runtime-env.yaml", *options
    return ray_command(cluster, folder, *submitting, "--", "idiomsearch", "search", *arguments)


def ray_command(cluster, folder, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = ["ray", *map(str, words)]
    return subprocess.run(command, cwd=folder, env=cluster.environment, timeout=600, **pipes)


def test_a_stopped_job_frees_the_cluster_and_the_next_goes_on_with_its_trial(
    cluster, backbone, task, tmp_path
):
    (project := tmp_path / "project").mkdir()
    long = {"epochs": 12, "batch_size": 1}
    write_space(project, backbone, task, long, search=NO_COLLAPSE, resources={"resume_seconds": 0})
    experiment = ExperimentFolder(tmp_path / "out")
    begin(project / "space.yaml", experiment.root)
    search = "space.yaml", "--out", experiment.root
    submit(cluster, project, *search, options=["--no-wait", "--submission-id", "mine"])
    wait_until(lambda: any(trial.outcome.curve for trial in experiment.trials()))
    assert ray_command(cluster, project, "job", "stop", "mine").returncode == 0
    wait_until_idle(cluster)
    assert "Finished trials are kept" in ray_command(cluster, project, "job", "logs", "mine").stdout
    [cut] = experiment.trials()
    assert idiomsearch.Experiment(tmp_path / "out").trials()["status"].to_pylist() == [
        "interrupted"
    ]

    job = submit(cluster, project, *search)
    assert job.returncode == 0, job.stdout
    [trial] = experiment.trials()
    assert (trial.status, trial.attempts) == ("complete", 2)
    assert trial.outcome.curve[0] == cut.outcome.curve[0]  # the time too: it was not redone
    assert "t0001 complete" in job.stdout
    assert not re.search(r"Traceback|pid=\d+", job.stdout)
    wait_until_idle(cluster)


def test_a_job_fails_if_its_experiment_would_go_with_the_working_folder(
    cluster, backbone, task, tmp_path
):
    write_space(tmp_path, backbone, task)
    job = submit(cluster, tmp_path, "space.yaml", "--out", "relative")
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
    with pytest.raises(InputError, match=r"3 workers.*2 CPUs and no GPU on 2 nodes"):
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


def test_a_node_with_another_version_is_caught_before_any_trial(cluster, backbone, task, tmp_path):
    (record := tmp_path / "packages/idiomsearch-0.0.9.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: idiomsearch\nVersion: 0.0.9\n")
    path = os.pathsep.join([str(record.parent), cluster.environment.get("PYTHONPATH", "")])
    with (
        extra_node(cluster, "stale", PYTHONPATH=path),
        pytest.raises(InputError, match=r"Node stale-1: it has idiomsearch 0\.0\.9"),
    ):
        idiomsearch.run_search(write_space(tmp_path, backbone, task), out=tmp_path / "out")
    assert ExperimentFolder(tmp_path / "out").trials() == []


def test_a_node_that_cannot_get_a_model_is_caught_before_any_trial(
    cluster, backbone, task, tmp_path
):
    # Only the driver has the model in its cache, and nobody may ask the hub.
    cached, commit = tmp_path / "hub/models--lab--gated", "a" * 40
    shutil.copytree(backbone, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    secret = "hf_" + "x" * 34
    variables = cluster.environment | {"HF_HUB_CACHE": str(cached.parent), "HF_TOKEN": secret}
    assert variables["HF_HUB_OFFLINE"] == "1"
    space, out = write_space(tmp_path, "lab/gated", task), tmp_path / "out"
    search = start(
        "search", space, "--out", out, "--address", variables["RAY_ADDRESS"], env=variables
    )
    printed = "".join(search.communicate(timeout=300))
    assert search.returncode == 2
    assert re.search(r"""Node node-\d: Model "lab/gated" can't be downloaded.*HF_TOKEN""", printed)
    assert ExperimentFolder(out).trials() == [] and secret not in printed


def test_the_dashboard_joins_a_serve_that_is_running_and_leaves_it_so(
    cluster, backbone, task, tmp_path
):
    run_serially(make_driver(write_space(tmp_path, backbone, task), tmp_path / "out"))
    [port], given = free_ports(1), cluster.environment
    serve.start(proxy_location="HeadOnly", http_options={"host": "127.0.0.1", "port": port})
    with start(
        "dashboard", tmp_path / "out", "--address", given["RAY_ADDRESS"], env=given
    ) as shown:
        try:
            url = shown.stdout.readline().strip()
            assert url.startswith(f"http://127.0.0.1:{port}/idiomsearch-"), (
                url or shown.stderr.read()
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(url, timeout=120).status == 200
        finally:
            shown.terminate()
            shown.communicate(timeout=120)
    assert serve.status().proxies and not serve.status().applications
    serve.shutdown()


def test_the_cluster_listens_on_loopback_alone_and_wants_its_token(cluster):
    assert cluster.listening() - {"::1"} == {"127.0.0.1"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        direct.open(cluster.environment["RAY_API_SERVER_ADDRESS"] + "/api/jobs/")


def test_the_docs_own_head_goes_from_a_job_to_a_prediction(cluster, backbone, task, tmp_path):
    (project := tmp_path / "project").mkdir()
    head, _ = write_examples(tmp_path)  # outside the job's folder, so Ray itself doesn't send it
    parameters = {"head": "attentive", "attentive__focus": [1, 5]}
    search = NO_COLLAPSE | {"pruning": False}
    write_space(project, backbone, task, parameters, search=search, resources={"workers": 2})
    job = submit(cluster, project, "space.yaml", "--out", tmp_path / "out", "--code", head)
    assert job.returncode == 0, job.stdout

    experiment = idiomsearch.Experiment(tmp_path / "out")
    assert set(experiment.trials()["attentive__focus"].to_pylist()) == {1, 5}
    ensemble = idiomsearch.build_ensemble(experiment, name="both", method="mean")
    assert len(ensemble.members) == 2
    model, out = experiment.export(tmp_path / "model", ensemble="both"), tmp_path / "p.csv"
    command("predict", model, task / "dev.csv", "--out", out, "--code", head)
    stored = ensemble.predictions.to_pandas().query("split == 'dev'").idiomatic_probability
    assert list(pd.read_csv(out).IdiomaticProbability) == pytest.approx(list(stored), abs=1e-4)


def test_a_job_with_no_space_plans_for_the_cluster_and_finishes(cluster, backbone, task, tmp_path):
    given = f"backbone={backbone}", "max_length=64", "folds=2", "collapse_threshold=0"
    search = "--data", task, "--out", tmp_path / "out", "--budget", "20m", "--trials", 2
    (project := tmp_path / "project").mkdir()
    job = submit(cluster, project, *search, *(word for key in given for word in ("--set", key)))
    assert job.returncode == 0, job.stdout
    assert re.search(r"In 20m on \d+ (nodes of \d+ )?cores?: ", job.stdout)
    assert idiomsearch.Experiment(tmp_path / "out").ensemble().scores["dev"]["rows"] == 40
    assert ExperimentFolder(tmp_path / "out").manifest().runs[0].executor == "train"
    wait_until_idle(cluster)
