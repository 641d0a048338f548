"""A Ray of our own on this machine, which talks to nothing but loopback.

That takes Ray's private API, so the other calls to it are kept here too: check this file and
`lean_train.py` before allowing a newer Ray.
"""

import functools
import logging
import math
import os
import re
import secrets
import shlex
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from idiomsearch.errors import IdiomSearchError
from idiomsearch.search.machine import usable_memory

# Ray puts sockets there. It adds about 80 bytes, and on macOS a socket's path ends at 103.
_USABLE_TEMP_FOLDER = re.compile(r"[\w/.-]{1,21}", re.ASCII)
_LOOPBACK_HOSTS = "localhost,127.0.0.1,::1"


@contextmanager
def private_ray(with_dashboard: bool) -> Iterator[str | None]:
    """Start Ray for the length of the block. Yields its dashboard's address, if it has one."""
    with temp_folder() as folder, loopback_only(), ExitStack() as stack:
        stack.callback(ray.shutdown)
        # Ray asks cloud metadata addresses where it runs, unless this file is in the home folder.
        # So its daemons get a home of their own, and its workers the real one back.
        (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}")
        for_workers = {"env_vars": {"HOME": str(Path.home())}} | quoted_python()
        try:
            with environment({"HOME": folder, "PYTHONUSERBASE": site.getuserbase()}):
                context = ray.init(
                    "local",
                    num_cpus=usable_cpus(),
                    include_dashboard=with_dashboard,
                    dashboard_port=0,
                    object_store_memory=200 * 2**20,  # trials exchange files, not objects
                    logging_level=logging.WARNING,
                    runtime_env=for_workers,
                    _memory=usable_memory(),
                    _temp_dir=folder,
                )
        except Exception as error:
            if "timed out during startup" not in str(error):
                raise
            raise IdiomSearchError(
                "Ray didn't start in the time that it allows itself, as happens on a very busy "
                "machine or a slow file system. Run the same command again."
            ) from error
        yield context.dashboard_url


def quoted_python() -> dict[str, Any]:
    """The runtime environment for a Python whose path has a space: Ray gives it to a shell."""
    quoted = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    return {} if quoted == sys.executable else {"py_executable": quoted}


def temp_folder() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder with a short path of plain characters, as Ray needs."""
    usable = os.name == "nt" or _USABLE_TEMP_FOLDER.fullmatch(tempfile.gettempdir())
    parent = None if usable else "/tmp"
    return tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True)


def no_proxy_for_loopback() -> dict[str, str]:
    """Variables that keep loopback connections from a proxy. Downloads still go through it."""
    given = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    hosts = f"{given},{_LOOPBACK_HOSTS}".lstrip(",")
    for_most = "*" if given == "*" else hosts  # "*" means every host only when it stands alone
    return {"no_proxy": for_most, "NO_PROXY": for_most, "no_grpc_proxy": hosts}


@contextmanager
def loopback_only(token: str | None = None) -> Iterator[None]:
    """A Ray that is started within this block listens and talks on loopback alone."""
    interface = "lo0" if sys.platform == "darwin" else "lo"
    variables = no_proxy_for_loopback() | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray seeks a route to a public address
        # Or `ray.init` waits for a spare worker on each core, and for ever if they can't start.
        "RAY_prestart_worker_first_driver": "0",
        "RAY_enable_worker_prestart": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_AUTH_TOKEN": token or _token(),  # or Ray writes one to ~/.ray
        "GLOO_SOCKET_IFNAME": interface,
        "NCCL_SOCKET_IFNAME": interface,
        "NCCL_IB_DISABLE": "1",
    }
    was_cluster = ray_constants.ENABLE_RAY_CLUSTER
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the variable on import
    try:
        with environment(variables):
            AuthenticationTokenLoader.instance().reset_cache()
            yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_cluster
        AuthenticationTokenLoader.instance().reset_cache()


@functools.cache
def _token() -> str:
    return os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)


def usable_cpus() -> int:
    """This process's cores. Ray's own count ignores a Slurm allocation and `taskset`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else math.inf
    return max(1, int(min(ray._private.utils.get_num_cpus(), allowed)))


def last_worker_error() -> str:
    """The last line that this node's workers printed while starting, if there is one."""
    node: Any = ray._private.worker._global_node
    with suppress(OSError):
        lines = Path(node.get_logs_dir_path(), "raylet.err").read_text("utf-8", "replace")
        printed = [line for line in lines.splitlines() if line.strip() and line[0] != "["]
        return printed[-1].strip() if printed else ""  # Ray's own lines begin with a time in [ ]
    return ""


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def ask_kuberay(name: str, namespace: str) -> dict[str, Any]:
    """The autoscaler's settings for a KubeRay cluster. Ray has no public call for them."""
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    return kuberay_config(KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}"))


def kuberay_config(ray_cluster: dict[str, Any]) -> dict[str, Any]:
    from ray.autoscaler._private.kuberay import autoscaling_config

    if not ray_cluster["spec"].get("enableInTreeAutoscaling"):
        return {}
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(ray_cluster)
