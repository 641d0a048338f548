"""Clusters from `cluster/local.py`, an S3 server, and ways to watch a search. All on loopback."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import ray

from idiomsearch.search.ray.private import environment, loopback_only
from tests.search.helpers import wait_until

REPOSITORY = Path(__file__).parents[2]
_TELL_AND_WAIT = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); input()"


class Nodes:
    """One call of `cluster/local.py`. `environment` is what its command is given."""

    def __init__(self, process):
        self.process = process
        told = next((line for line in process.stdout if line.startswith("{")), None)
        assert told, "the nodes didn't start"
        self.environment = json.loads(told)

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def titled(self, beginning):
        return [process for process in self.processes() if _title(process).startswith(beginning)]

    def at_work(self):
        """Actors and tasks, as opposed to Ray's own agents and its idle workers."""
        idle = ("ray::IDLE", "ray::Dashboard", "ray::RuntimeEnvAgent")
        idle += ("ray::_AutoscalingCoordinator",)  # Ray keeps one for the whole cluster
        titles = (_title(process) for process in self.titled("ray::"))
        return [title for title in titles if title and not title.startswith(idle)]

    def kill(self):
        processes = [psutil.Process(self.process.pid), *self.processes()]
        folders = set(re.findall(r"--temp_dir=(\S+)", " ".join(map(_title, processes))))
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)

    def listening(self):
        addresses = set()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                sockets = process.net_connections()
                addresses |= {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
        return {address.removeprefix("::ffff:") for address in addresses}


@contextmanager
def nodes(*options, environ=None, within=()):
    command = [sys.executable, REPOSITORY / "cluster/local.py", *options]
    command = [*within, *command, "--", sys.executable, "-c", _TELL_AND_WAIT]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), env=environ, **pipes) as process:
        try:
            yield Nodes(process)
        finally:
            started = psutil.Process(process.pid).children(True) if process.poll() is None else []
            process.communicate("\n")
            wait_until(lambda: not any(map(is_alive, started)))


@contextmanager
def connected_cluster(home, count, cpus=1):
    """Nodes that this process joins. They have an empty home folder, and none of the settings that
    would keep Ray quiet for them."""
    bare = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    bare |= {"HOME": str(home), "TMPDIR": "/tmp", "MPLCONFIGDIR": f"{home}-plots"}
    bare["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), bare["PATH"]])
    bare["RAY_health_check_period_ms"] = "500"  # a dead node is noticed sooner
    with nodes("--nodes", count, "--cpus", cpus, environ=bare) as cluster, ExitStack() as stack:
        given = cluster.environment
        stack.enter_context(loopback_only(given["RAY_AUTH_TOKEN"]))
        stack.enter_context(environment({"HOME": str(home), "RAY_AUTH_MODE": "token"}))
        ray.init(given["RAY_ADDRESS"], logging_level="ERROR")
        stack.callback(ray.shutdown)
        wait_until(lambda: len(live_nodes()) == count)
        yield cluster
    assert not list(home.iterdir())


@contextmanager
def extra_node(cluster, name, *options, within=(), **variables):
    options = "--join", name, "--nodes", 1, "--cpus", 1, *options
    with nodes(*options, environ=cluster.environment | variables, within=within) as node:
        wait_until(lambda: f"{name}-1" in live_nodes())
        yield node
    wait_until(lambda: f"{name}-1" not in live_nodes())


def documented_commands(page):
    """The block of commands that ends in the page's first `ray job submit`."""
    text = (REPOSITORY / page).read_text().replace("\\\n", " ")
    block = re.search(r"(^    .*\n)*?^    ray job submit .*$", text, re.MULTILINE)[0]
    return [shlex.split(line, comments=True) for line in block.splitlines()]


def live_nodes():
    return {node["NodeName"] for node in ray.nodes() if node["Alive"]}


def wait_until_idle(cluster):
    """No process of a search is left, and nothing is reserved."""

    def busy():
        groups = ray.util.placement_group_table().values()
        return cluster.at_work() + [g["bundles"] for g in groups if g["state"] != "REMOVED"]

    deadline = time.monotonic() + 90
    while left := busy():
        assert time.monotonic() < deadline, left
        time.sleep(0.2)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_ports(count):
    """Above those of Ray's workers, and below those that the system may hand out at any moment."""
    taken = {connection.laddr.port for connection in psutil.net_connections() if connection.laddr}
    return random.SystemRandom().sample(sorted({*range(20_000, 32_768)} - taken), count)


def _title(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline()).strip()
    return ""
