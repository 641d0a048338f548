import pytest

from tests.report.helpers import make_nasty, with_ensemble
from tests.synthetic import make_experiment


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Ten proposals on two seeds, with a hold-out, an ensemble and nasty text. Don't change it.

    Trials: 14 complete, 7 collapsed (one chain of five, two of one), 1 pruned and 1 failed.
    """
    statuses = ["complete", "collapsed", "complete", "pruned", "failed", "unstable", "complete"]
    folder = tmp_path_factory.mktemp("report") / "finished"
    experiment = make_experiment(folder, proposals=10, statuses=statuses, seeds=(0, 1), holdout=4)
    return with_ensemble(make_nasty(experiment))
