import pytest

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import InputError
from idiomsearch.search.runtime.request import Node, Request, Workload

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
    with pytest.raises(
        InputError, match="8 CPUs and no GPU on 2 nodes, and the largest has 4 CPUs"
    ):
        Request.settle(ResourceSettings(**settings), [Node(4, 0), Node(4, 0)], MANY)


def test_a_request_counts_its_workers_and_processors_in_plain_english():
    assert str(Request(1, 1.0, 0.0)) == "1 CPU and no GPU"
    assert str(Request(2, 4.0, 0.25)) == "2 workers with 4 CPUs and 0.25 GPUs each"


A100 = Node(8, 2, resources={"CPU": 8, "accelerator_type:A100": 1, "fast_disk": 1})
T4 = Node(2, 4, resources={"CPU": 2, "accelerator_type:T4": 1, "node:10.0.0.2": 1})


@pytest.mark.parametrize(
    ("settings", "per_worker", "at_once"),
    [
        ({}, {"CPU": 0.5, "GPU": 1}, 6),
        ({"accelerator": "A100"}, {"CPU": 1, "GPU": 1, "accelerator_type:A100": 0.001}, 2),
        ({"custom_resources": {"fast_disk": 1}}, {"CPU": 1, "GPU": 1, "fast_disk": 1}, 1),
    ],
)
def test_only_nodes_with_the_card_and_the_custom_resources_count(settings, per_worker, at_once):
    request = Request.settle(ResourceSettings(**settings), [HEAD, A100, T4], MANY)
    assert (request.per_worker, request.fits([HEAD, A100, T4])) == (per_worker, at_once)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"accelerator": "H200"}, 'accelerator: no node .* "H200". Choose from: A100, T4'),
        ({"custom_resources": {"fastdisk": 1}}, 'Did you mean "fast_disk"'),
        ({"accelerator": "T4", "custom_resources": {"fast_disk": 1}}, 'has "fast_disk"'),
        ({"custom_resources": {"fast_disk": 2}}, "can never fit"),
    ],
)
def test_a_card_or_a_resource_that_no_node_has_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Request.settle(ResourceSettings(**settings), [HEAD, A100, T4], MANY)
