"""A private Ray on a machine that is set up awkwardly."""

import json
import os
import re
import select
import socket
import subprocess
import sysconfig
import urllib.request
import venv

import pytest

from idiomsearch.search.ray.private import no_proxy_for_loopback
from tests.cluster.helpers import REPOSITORY, free_ports
from tests.search.helpers import begin, make_driver, run_serially, start, write_space

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy")


class AwkwardMachine:
    """Python, the project, the home and the temporary folder have a space and an accent in their
    paths. A proxy is set, and Ray reports a GPU that PyTorch can't use."""

    def __init__(self, folder, proxy):
        self.folder, self.proxy = folder, proxy
        venv.create(folder / "my env", symlinks=True)
        [packages] = folder.glob("my env/lib/*/site-packages")
        packages.rmdir()
        packages.symlink_to(sysconfig.get_path("purelib"))
        for name in ("project", "home", "tmp"):
            (folder / name).mkdir()
        for name in ("idiomsearch", "search_spaces", "cluster"):
            (folder / "project" / name).symlink_to(REPOSITORY / name)
        self.python = folder / "my env/bin/python"
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        self.environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()} | {
            **dict.fromkeys([*PROXY_VARIABLES, *map(str.upper, PROXY_VARIABLES)], address),
            "PYTHONPATH": str(folder / "project"),
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "RAY_OVERRIDE_RESOURCES": '{"GPU": 1}',
        }

    def start(self, *arguments):
        command = [self.python, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder / "project", env=self.environment, **pipes)

    def run(self, *arguments):
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(timeout=400)
            finally:
                process.kill()
        assert process.returncode == 0, stdout + stderr
        return stdout, stderr


@pytest.fixture
def machine(tmp_path):
    import torch

    if torch.cuda.is_available():
        pytest.skip("this machine's GPU can be used")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        yield AwkwardMachine(tmp_path / "Área de trabalho", proxy)
        assert select.select([proxy], [], [], 0)[0] == [], "something connected to the proxy"


@pytest.mark.cluster
def test_the_demo_runs_on_the_cpus_of_an_awkward_machine(machine, backbone):
    tiny = [f"backbone={backbone}", "keep_layers=2", "collapse_threshold=0", "reserve_seeds=[]"]
    tiny += ["learning_rate=1e-2", "hopeless_epochs=null"]
    search = ["search", "demo", "--json", *(word for each in tiny for word in ("--set", each))]
    stdout, stderr = machine.run("-m", "idiomsearch", *search)
    assert stderr.count("so trials run on the CPUs") == 1
    assert json.loads(stdout)["ensemble"]["members"]
    experiment = machine.folder / "project/experiments/demo"
    records = [json.loads(file.read_text()) for file in experiment.glob("records/*.json")]
    assert {record["outcome"]["device"] for record in records} == {"cpu"}
    [run] = json.loads((experiment / "experiment.json").read_text())["runs"]
    assert run["hardware"]["gpus"] == 0
    assert (run["concurrency"] > 1) == (run["hardware"]["cpus"] > 1)


@pytest.mark.cluster
def test_two_train_workers_meet_on_an_awkward_machine(machine, backbone, task):
    space = write_space(machine.folder, backbone, task, resources={"workers": 2, "cpus": 0.5})
    begin(space, machine.folder / "project/experiments/space")
    stdout, _ = machine.run("-m", "idiomsearch", "search", space, "--json")
    assert json.loads(stdout)["trials"] == {"complete": 1}


@pytest.mark.cluster
def test_a_job_runs_on_the_local_cluster_of_an_awkward_machine(machine, backbone, task):
    space = write_space(machine.folder, backbone, task)
    begin(space, machine.folder / "out")
    submit = [machine.python, "-m", "ray.scripts.scripts", "job", "submit", "--"]
    search = [machine.python, "-m", "idiomsearch", "search", space, "--out", machine.folder / "out"]
    stdout, _ = machine.run("cluster/local.py", "--", *submit, *search, "--executor", "warm")
    assert "t0001 complete" in stdout


@pytest.mark.cluster
def test_the_dashboard_answers_on_an_awkward_machine(machine, backbone, task):
    out, [port] = machine.folder / "out", free_ports(1)
    run_serially(make_driver(write_space(machine.folder, backbone, task), out))
    with machine.start("-m", "idiomsearch", "dashboard", out, "--port", port) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(url, timeout=120).status == 200
        finally:
            process.terminate()
            process.communicate(timeout=120)


@pytest.mark.cluster
def test_workers_that_cannot_start_end_the_search_with_the_cause(tmp_path, backbone, task):
    """Several fail at once, and each prints its line in pieces, as Python does a traceback."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "if any(word.endswith('default_worker.py') for word in sys.orig_argv):\n"
        "    sys.stderr.write('libgomp.so.1: ')\n"
        "    time.sleep(1)\n"
        "    sys.stderr.write('cannot open shared object file\\n')\n"
        "    os._exit(127)\n"
    )
    broken = {
        "PYTHONPATH": os.pathsep.join(map(str, [tmp_path, REPOSITORY])),
        "PYTHONUNBUFFERED": "1",
        "RAY_worker_register_timeout_seconds": "10",
    }
    space = write_space(tmp_path, backbone, task)
    begin(space, tmp_path / "out")
    search = start("search", space, "--out", tmp_path / "out", env=os.environ | broken)
    stderr = search.communicate(timeout=300)[1]
    assert search.returncode == 1
    assert "no worker started within 10 s (libgomp.so.1: cannot open shared object file)" in stderr


@pytest.mark.parametrize(
    ("given", "expected"),
    [("example.org", "example.org,localhost,127.0.0.1,::1"), ("*", "*")],
)
def test_the_users_own_exceptions_to_a_proxy_are_kept(given, expected, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", given)
    assert no_proxy_for_loopback()["no_proxy"] == expected


def test_no_other_file_uses_rays_private_api():
    private = re.compile(r"\bray(\.\w+)*(\._|\.v2\b|\.core\b| import .*\b_)")
    files = [*REPOSITORY.glob("idiomsearch/**/*.py"), *REPOSITORY.glob("cluster/*")]
    users = [file.name for file in files if file.is_file() and private.search(file.read_text())]
    assert users == ["private.py"]
