from idiomsearch.config.resources import ResourceSettings
from idiomsearch.search.ray import capacity
from idiomsearch.search.ray.capacity import largest_cluster
from idiomsearch.search.runtime.request import Request, Workload


def test_an_autoscalers_limits_hold_for_each_kind_of_node_and_for_all():
    small, large = {"CPU": 4}, {"CPU": 8, "GPU": 1}
    kinds = {
        "head": {"resources": {"CPU": 0}, "max_workers": 0},
        "small": {"resources": small, "max_workers": 5},
        "large": {"resources": large, "max_workers": 2},
    }
    config = {"head_node_type": "head", "available_node_types": kinds, "max_workers": 3}
    assert largest_cluster(config) == [{"CPU": 0}, large, large, small]
    assert largest_cluster({}) == []


def test_nodes_that_may_come_have_the_card_of_a_live_one_of_their_kind(monkeypatch):
    kinds = {
        "head": {"resources": {"CPU": 0}, "max_workers": 0},
        "a100": {"resources": {"CPU": 8, "GPU": 1}, "max_workers": 3},
        "other": {"resources": {"CPU": 4, "GPU": 1}, "max_workers": 5},
    }
    config = {"head_node_type": "head", "available_node_types": kinds}
    up = {"Alive": True, "Resources": {"CPU": 8.0, "GPU": 1.0, "accelerator_type:A100": 1.0}}
    monkeypatch.setattr(capacity, "autoscaler_config", lambda: config)
    monkeypatch.setattr(capacity.ray, "nodes", lambda: [up])
    nodes = capacity.possible_nodes(may_scale=True)
    request = Request.settle(ResourceSettings(accelerator="A100"), nodes, Workload(20, 10**9))
    assert request.fits(nodes) == 3
