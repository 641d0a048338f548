from idiomsearch.search.run import _shortfall
from tests.synthetic import make_experiment


def test_a_search_in_which_all_collapsed_says_so_and_not_that_training_was_cut_short(tmp_path):
    experiment = make_experiment(tmp_path, proposals=2, statuses=["unstable"])
    assert "every configuration collapsed (learned nothing)" in str(_shortfall(experiment))
