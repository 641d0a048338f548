"""The README's commands, on a stock cluster whose Python can't import idiomsearch."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import ray

import idiomsearch
from idiomsearch.experiment.folder import ExperimentFolder
from tests.cluster.helpers import REPOSITORY, documented_commands
from tests.search.helpers import write_space

pytestmark = pytest.mark.cluster

APART = "unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"


def python_without_idiomsearch(folder):
    """An environment with links to every other package here, so that pip needs no network."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    ours = {p.name: p for p in Path(sysconfig.get_path("purelib")).iterdir()}
    ours = {name: p for name, p in ours.items() if "idiomsearch" not in name and name[:4] != "ray-"}
    ours |= {p.name: p for p in Path(ray.__file__).parents[1].glob("ray*")}  # the one under test
    for name, package in ours.items():
        (packages / name).symlink_to(package)
    script = folder / "bin/ray"
    script.write_text(f"#!{folder}/bin/python\nfrom ray.scripts.scripts import main\nmain()\n")
    script.chmod(0o755)
    return folder / "bin/python"


def test_the_docs_give_the_readmes_commands():
    assert documented_commands("docs/cluster.md") == documented_commands("README.md")


@pytest.mark.long  # CI runs it on the oldest Ray
def test_a_job_installs_idiomsearch_and_trains_on_both_nodes(backbone, task, tmp_path):
    if not all(map(shutil.which, ("unshare", "ip"))) or subprocess.run([*APART, "true"]).returncode:
        pytest.skip("needs ip, and network and PID namespaces")
    python = python_without_idiomsearch(tmp_path / "nodes")
    (project := tmp_path / "project").mkdir()
    importing = subprocess.run([python, "-I", "-c", "import idiomsearch"], capture_output=True)
    assert b"No module named 'idiomsearch'" in importing.stderr

    search = {"collapse_threshold": 0, "hopeless_epochs": None, "pruning": False}
    rates = {"learning_rate": [3e-3, 4e-3]}
    write_space(project, backbone, task, rates, search=search, resources={"workers": 2})
    script, out = [], tmp_path / "out"
    ours = {"--no-deps": REPOSITORY, "--data": task, "--out": out}
    for words in documented_commands("README.md"):
        words = [str(ours.get(a, b)) for a, b in zip(["", *words], words, strict=False)]
        if "search" in words:
            words.insert(words.index("search") + 1, "space.yaml")
        if words[0] != "export":  # the cluster's address is set already
            script.append(" ".join(word if word == ">" else shlex.quote(word) for word in words))
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # pip reads this 0 as "yes"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    cluster = [*APART, REPOSITORY / "tests/cluster/stock_cluster.sh", python.with_name("ray")]
    job = subprocess.run(
        [*cluster, "sh", "-ec", "\n".join(script)],
        cwd=project,
        env=os.environ | offline | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )

    assert job.returncode == 0, job.stdout
    experiment = idiomsearch.Experiment(out)
    assert experiment.trials()["status"].to_pylist() == ["complete", "complete"]
    assert experiment.ensemble().members
    [run] = ExperimentFolder(out).manifest().runs
    assert (run.executor, run.hardware["nodes"], run.versions["ray"]) == (
        "train",
        2,
        ray.__version__,
    )
    [wheel] = project.glob("*.whl")
    assert "idiomsearch/cluster/slurm.sh" in zipfile.ZipFile(wheel).namelist()
