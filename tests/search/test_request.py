import pytest

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.errors import InputError
from idiomsearch.search.request import Node, Request

HEAD = Node(cpus=0, gpus=0)


@pytest.mark.parametrize(
    ("settings", "nodes", "expected", "at_once"),
    [
        ({}, [Node(8, 0)], Request(1, 8, 0), 1),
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
    request = Request.settle(ResourceSettings(**settings), nodes)
    assert (request, request.fits(nodes)) == (expected, at_once)


@pytest.mark.parametrize("settings", [{"gpus": 1}, {"cpus": 5}, {"workers": 3, "cpus": 4}])
def test_what_can_never_fit_is_refused_with_the_numbers(settings):
    with pytest.raises(InputError, match=r"2 node\(s\) with 8 CPUs and 0 GPUs, the largest with 4"):
        Request.settle(ResourceSettings(**settings), [Node(4, 0), Node(4, 0)])
