import pytest

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import InputError
from idiomsearch.search.request import Node, Request, Workload

HEAD = Node(cpus=0, gpus=0)
GB = 10**9
MANY = Workload(trials=100, memory_bytes=2 * GB)


@pytest.mark.parametrize(
    ("settings", "nodes", "expected", "at_once"),
    [
        ({}, [Node(8, 0)], Request(1, 8, 0), 1),  # its memory is unknown
        ({"concurrency": 3}, [Node(8, 0)], Request(1, 2, 0), 4),
        ({"workers": 2}, [Node(8, 0)], Request(2, 4, 0), 1),
        ({"workers": 2}, [HEAD, Node(4, 0), Node(8, 0)], Request(2, 4, 0), 1),
        ({}, [HEAD, Node(16, 4), Node(16, 4)], Request(1, 1, 1), 8),
        ({"gpus": 0}, [Node(16, 4)], Request(1, 16, 0), 1),
        ({"gpus": 0.25}, [Node(2, 1)], Request(1, 0.5, 0.25), 4),
        ({"gpus": 0.4}, [Node(16, 2)], Request(1, 1, 0.4), 4),  # not 5: none straddles two cards
        ({"workers": 3}, [Node(8, 2), Node(8, 2)], Request(3, 1, 1), 1),
        ({"cpus": 4}, [Node(6, 4), Node(6, 4)], Request(1, 4, 1), 2),
    ],
)
def test_open_settings_follow_the_nodes(settings, nodes, expected, at_once):
    request = Request.settle(ResourceSettings(**settings), nodes, MANY)
    assert (request, request.fits(nodes)) == (expected, at_once)


@pytest.mark.parametrize(
    ("settings", "nodes", "work", "threads", "at_once"),
    [
        ({}, [Node(2, 0, 20 * GB)], Workload(8, 2 * GB), 1, 2),
        ({}, [Node(2, 0, 20 * GB)], Workload(1, 2 * GB), 2, 1),
        ({}, [Node(64, 0, 200 * GB)], Workload(8, 2 * GB), 8, 8),
        ({}, [Node(64, 0, 9 * GB)], MANY, 16, 4),  # a container with little memory
        ({}, [Node(8, 0, 30 * GB)], Workload(20, 12 * GB), 4, 2),  # a large backbone
        ({}, [Node(3, 0, 5 * GB)], MANY, 3, 1),
        ({}, [Node(8, 0, 1 * GB)], MANY, 8, 1),  # one is tried, even if it seems not to fit
        ({}, [HEAD, Node(4, 0, 20 * GB), Node(4, 0, 20 * GB)], Workload(4, GB), 2, 4),
        ({}, [Node(4, 0, 20 * GB), Node(16, 0, 8 * GB)], MANY, 4, 5),
        ({"workers": 2}, [Node(8, 0, 20 * GB)], MANY, 1, 4),
        ({"concurrency": 1}, [Node(8, 0, 20 * GB)], MANY, 8, 1),
        ({"concurrency": 4}, [Node(8, 0, 1 * GB)], MANY, 2, 4),  # the user knows better
        ({"cpus": 2}, [Node(8, 0, 20 * GB)], Workload(1, GB), 2, 4),
    ],
)
def test_cpu_trials_run_side_by_side_as_cores_trials_and_memory_allow(
    settings, nodes, work, threads, at_once
):
    request = Request.settle(ResourceSettings(**settings), nodes, work)
    assert (request.threads, request.fits(nodes)) == (threads, at_once)


@pytest.mark.parametrize("settings", [{"gpus": 1}, {"cpus": 5}, {"workers": 3, "cpus": 4}])
def test_what_can_never_fit_is_refused_with_the_numbers(settings):
    with pytest.raises(InputError, match=r"2 node\(s\) with 8 CPUs and 0 GPUs, the largest with 4"):
        Request.settle(ResourceSettings(**settings), [Node(4, 0), Node(4, 0)], MANY)
