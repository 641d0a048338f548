"""A Ray of our own on this machine, which talks to nothing but loopback.

This is the one file that uses Ray's private API, and none of that runs on somebody else's cluster.
`tests/search/test_process.py` traces a search, and fails if a new Ray talks to anything else.
"""

import _thread
import functools
import logging
import math
import os
import secrets
import shlex
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from idiomsearch.errors import IdiomSearchError
from idiomsearch.search.machine import usable_memory
from idiomsearch.search.ray.scratch import temp_folder
from idiomsearch.threads import patient_threads

_LOOPBACK_HOSTS = "localhost,127.0.0.1,::1"
_OBJECT_STORE_BYTES = 200 * 2**20  # trials exchange files, not objects


@contextmanager
def private_ray(with_dashboard: bool) -> Iterator[str | None]:
    """Start Ray for the length of the block. Yields its dashboard's address, if it has one."""
    with temp_folder() as folder, loopback_only(), ExitStack() as stack:
        stack.callback(ray.shutdown)
        # Ray asks cloud metadata addresses where it runs, unless this file is in the home folder.
        # So its daemons get a home of their own, and its workers the real one back.
        (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}")
        # Train watches its runs through a dashboard, which must not be that of the user's cluster.
        variables = {"HOME": str(Path.home()), "RAY_API_SERVER_ADDRESS": "no-dashboard://harmless"}
        variables["TMPDIR"] = tempfile.gettempdir()
        for_workers = {"env_vars": variables | patient_threads()} | quoted_python()
        for_daemons = {"HOME": folder, "PYTHONUSERBASE": site.getuserbase()} | _for_a_node(folder)
        try:
            with environment(for_daemons):
                context = ray.init(
                    "local",
                    num_cpus=usable_cpus(),
                    include_dashboard=with_dashboard,
                    dashboard_port=0,
                    object_store_memory=_OBJECT_STORE_BYTES,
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
                "machine or a slow file system. Run the same command again, or add "
                "--executor inline to do without Ray."
            ) from error
        yield context.dashboard_url


def _for_a_node(folder: str) -> dict[str, str]:
    return {
        # Ray's dashboard puts a socket in TMPDIR, and doesn't start if that path is long.
        "TMPDIR": str(Path(folder).parent),
        # Workers that can't start all print why to one file. Unbuffered, their lines get mixed.
        "PYTHONUNBUFFERED": "",
    }


@contextmanager
def noticing_its_death(note: Callable[[str], None]) -> Iterator[None]:
    """Stop the block with an error if the private Ray dies. Use it within `interruptible()`.

    Ray would end this process some seconds later without a word, and may still do so before the
    error is shown. So the cause goes to `note` and to standard error at once.
    """
    node: Any = ray._private.worker._global_node
    vital = {name: node.all_processes[name][0].process for name in ("gcs_server", "raylet")}
    in_main_thread = threading.current_thread() is threading.main_thread()
    over, causes = threading.Event(), list[str]()

    def watch() -> None:
        while not causes and not over.wait(0.5):
            for name, process in vital.items():
                # -1 is SIGHUP: the terminal has closed, which stops the search by itself.
                if not causes and (status := process.poll()) not in (None, -1):
                    how = f"by signal {-status}" if status < 0 else f"with status {status}"
                    causes.append(f"its {name} process ended {how}")
                    print(said := f"Ray has died: {causes[0]}. Stopping.", file=sys.stderr)
                    if in_main_thread:
                        _thread.interrupt_main(signal.SIGTERM)
                    note(said)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except BaseException as error:
        if not causes:
            raise
        raise IdiomSearchError(
            f"The run has stopped, since Ray died: {causes[0]}. That happens when memory runs out, "
            'or on "ray stop". Finished trials are kept, and the same command goes on.'
        ) from error
    finally:
        over.set()


def quoted_python() -> dict[str, Any]:
    """The runtime environment for a Python whose path has a space: Ray gives it to a shell."""
    quoted = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    return {} if quoted == sys.executable else {"py_executable": quoted}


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


def torch_config(backend: str, meeting_file: str, timeout_seconds: int) -> Any:
    """Train's settings for PyTorch. On loopback the workers meet through a file, since the server
    that PyTorch would start for that listens on every interface."""
    from ray import train
    from ray.train.backend import Backend
    from ray.train.torch import TorchConfig

    if not _is_on_loopback():
        return TorchConfig(backend, timeout_s=timeout_seconds)

    class NoServer(Backend):
        share_cuda_visible_devices = True

    @contextmanager
    def meeting() -> Iterator[None]:
        from torch.distributed import init_process_group

        context = train.get_context()
        rank, size = context.get_world_rank(), context.get_world_size()
        with TorchConfig().train_func_context():  # it chooses the worker's card
            if size > 1:
                file, timeout = f"file://{meeting_file}", timedelta(seconds=timeout_seconds)
                init_process_group(backend, file, timeout, rank=rank, world_size=size)
            yield

    class FileConfig(TorchConfig):
        backend_cls = property(lambda self: NoServer)
        train_func_context = property(lambda self: meeting)

    return FileConfig(backend)


def keep_serve_on_loopback() -> None:
    """Call this in a Serve replica. Each opens a gRPC port on every interface, which the plain
    proxy doesn't use, and Serve has no setting for it."""
    if not _is_on_loopback():
        return
    from grpc.aio._server import Server  # type: ignore[import-untyped]

    bind = Server.add_insecure_port
    Server.add_insecure_port = lambda server, _: bind(server, "127.0.0.1:0")


def _is_on_loopback() -> bool:
    return ray.util.get_node_ip_address() in _LOOPBACK_HOSTS.split(",")


def start_node(
    stack: ExitStack, folder: str, head_address: str | None, **settings: Any
) -> tuple[str, str]:
    """A node of `cluster/local.py`, or its head. Returns the cluster's and dashboard's addresses.

    `ray start` can't do this: it refuses to join 127.0.0.1, and on any other address a node listens
    on every interface.
    """
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.utils import write_ray_address

    ports = "dashboard", "dashboard_agent_listen", "node_manager", "min_worker", "max_worker"
    settings |= {f"{name}_port": 0 for name in ports}  # any free one
    parameters = RayParams(
        gcs_address=head_address,
        node_ip_address="127.0.0.1",
        temp_dir=folder,
        object_store_memory=_OBJECT_STORE_BYTES,
        include_dashboard=head_address is None,
        **settings,
    )
    with environment(_for_a_node(folder)):
        node = Node(parameters, head=head_address is None)
    stack.callback(node.kill_all_processes, check_alive=False, allow_graceful=True, wait=True)
    write_ray_address(node.gcs_address, folder)  # or a job may join another Ray on this machine
    return node.gcs_address, f"http://{node.webui_url}"


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)
