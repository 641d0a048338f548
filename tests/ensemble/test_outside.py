import numpy as np
import pytest

from idiomsearch import build_ensemble
from idiomsearch.ensemble.transfer import transfer_ensemble
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.inference.export import export_ensemble
from idiomsearch.report.site import Site
from idiomsearch.report.views import VIEWS
from tests.data.helpers import write
from tests.ensemble.helpers import build, expected, retrain, rows_of, stored, trial_probabilities
from tests.search.helpers import command
from tests.synthetic import make_experiment


@pytest.fixture
def experiment(tmp_path):
    return make_experiment(tmp_path / "a", proposals=3, statuses=["complete"], holdout=4)


def theirs(experiment, path, *splits):
    """Right on every labelled row, and in reverse order."""
    rows = [
        [row["split"], row["id"], 0.9 if row["label"] == 0 else 0.2]
        for row in experiment.examples().to_pylist()[::-1]
        if row["split"] in splits
    ]
    return write(path, [["split", "ID", "IdiomaticProbability"], *rows])


def test_a_file_is_a_member_on_the_splits_that_it_covers(experiment, tmp_path):
    file = theirs(experiment, tmp_path / "theirs.csv", "dev", "test")
    record = build(experiment, method="mean", members=["t0001", file])
    assert [(m.name, m.dev_f1 == 1) for m in record.members] == [
        ("theirs.csv", True),
        ("t0001", False),
    ]
    assert record.splits == ("dev", "test")
    ours = trial_probabilities(experiment, ["t0001"], "dev")
    outside = np.where(rows_of(experiment.examples(), "dev")["label"].to_numpy(), 0.2, 0.9)
    combined = stored(experiment, "dev")["idiomatic_probability"].to_numpy()
    assert combined == expected(record, (ours + outside) / 2)


def test_python_takes_a_file_among_the_experiments(experiment, tmp_path):
    file = theirs(experiment, tmp_path / "theirs.csv", "dev")
    ensemble = build_ensemble([str(experiment.root), file], method="mean", top_members=1)
    assert ensemble.members == ("theirs.csv",) and ensemble.fitted_f1 == 1


def test_its_ensemble_outlives_the_file_but_cannot_be_exported(experiment, tmp_path):
    file = theirs(experiment, tmp_path / "theirs.csv", "dev", "holdout", "test")
    printed = command("ensemble", experiment.root, file, "--method", "mean")
    assert "can't be exported" in " ".join(printed.split())
    (tmp_path / "theirs.csv").unlink()
    site, record = Site([str(experiment.root)]), read_ensemble(experiment)
    assert all(site.view({"view": name}) for name in VIEWS)
    assert "theirs.csv" in site.data({"system": "ensemble:default"})
    trial = record.members[1].name
    moved = transfer_ensemble(record, experiment, {trial: retrain(experiment, trial)})
    assert moved.scores["holdout"].f1 == record.scores["holdout"].f1
    with pytest.raises(
        InputError, match=r"can't be exported .* theirs.csv is a file of predictions"
    ):
        export_ensemble(experiment.root, tmp_path / "export")


def test_a_file_that_lacks_dev_is_refused(experiment, tmp_path):
    with pytest.raises(InputError, match="can't be a member, as it has no prediction for"):
        build(experiment, members=[theirs(experiment, tmp_path / "theirs.csv", "test")])


def test_its_ensemble_cannot_be_refitted(experiment, tmp_path):
    build(experiment, members=[theirs(experiment, tmp_path / "theirs.csv", "dev")])
    with pytest.raises(InputError, match="can't be refitted"):
        command("refit", experiment.root, "--all-data", "--out", tmp_path / "refit")
