"""`refit --all-data`, with real training."""

import json
import statistics

import pytest

import idiomsearch
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import work_left
from tests.search.helpers import command, run_inline, train_with, write_space

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize("folds", [None, 2])
def test_members_train_on_every_labelled_row(folds, tmp_path, backbone, task, monkeypatch, capsys):
    launched = train_with(monkeypatch)
    data = {"path": str(task), "folds": folds}
    space = write_space(tmp_path, backbone, task, data=data, search={"seeds": [3]})
    searched = run_inline(space, out=tmp_path / "out")
    labelled = len(searched.examples()) - searched.examples()["label"].null_count
    epochs = searched.trials()["best_epoch"].to_pylist()
    launched.clear()

    final = searched.refit(tmp_path / "final", all_data=True, executor="inline")
    (job,) = launched
    assert (job.trial.seed, job.trial.fold) == (3, None)
    assert job.trial.stop_at == {"*": statistics.fmean(epochs)}
    splits = final.examples()["split"].to_pylist()
    assert splits.count("train") == labelled and "dev" not in splits
    assert f"train: {labelled} rows of" in capsys.readouterr().err
    ensemble = final.ensemble()
    assert ensemble.fitted_f1 is None and final.trials()["dev_f1"].to_pylist() == [None]
    assert "too high" in searched._repr_html_() and "too high" not in final._repr_html_()
    quoted = f"The original ensemble has macro F1 {searched.ensemble().estimated_f1:.3f}"
    assert quoted in " ".join(ensemble.caveats)
    assert set(ensemble.predictions["split"].to_pylist()) == set(splits) - {"train"}

    folder = ExperimentFolder(final.path)
    assert work_left(folder).state == "finished" and read_ensemble(folder).members[0].dev_f1 is None
    assert "no estimate of its own" in " ".join(command("status", final.path).split())
    assert json.loads(command("report", final.path, "--out", tmp_path / "report", "--json"))[
        "files"
    ]
    exported = final.export(tmp_path / "model")
    assert quoted in (tmp_path / "model/README.md").read_text()
    entry = "--zero-shot", exported, "--data", task, "--out", tmp_path / "entry.zip"
    assert json.loads(command("submission", *entry, "--split", "test", "--json"))["rows"]
    entry[-1].unlink()
    with pytest.raises(idiomsearch.InputError, match="it was trained on expressions of dev"):
        command("submission", *entry, "--split", "dev")
    with pytest.raises(idiomsearch.InputError, match="very sentences of 40 rows of dev"):
        command("submission", "--one-shot", *entry[1:], "--split", "dev")


def test_a_file_that_is_all_train_is_split_only_in_the_open(
    tmp_path, backbone, task, monkeypatch, capsys
):
    searched = run_inline(write_space(tmp_path, backbone, task), out=tmp_path / "out")
    split = searched.refit(
        tmp_path / "split", data=task / "train.csv", executor="inline"
    ).examples()["split"]
    said = capsys.readouterr().err
    assert (
        f"dev (to choose on): {split.to_pylist().count('dev')} rows" in said
        and "add --all-data" in said
    )
    shown = command("status", tmp_path / "split")
    assert "A refit. Trials: 1 complete." in shown and "Dev F1" not in shown
    final = searched.refit(
        tmp_path / "whole", data=task / "train.csv", all_data=True, executor="inline"
    )
    whole = final.examples()
    assert whole["split"].to_pylist() == ["train"] * 96
    assert whole["id"].to_pylist() == searched.examples()["id"].to_pylist()[:96]
