from idiomsearch.search.ray.capacity import largest_cluster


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
