import csv
import io
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow.compute as pc
import pytest

from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import read_ensemble_predictions
from idiomsearch.inference.export import export_ensemble
from idiomsearch.inference.submission import Entry, write_submission
from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment
from tests.search.helpers import command

ORDER = [(str(i), setting) for i in range(12, 0, -1) for setting in ("one_shot", "zero_shot")]


@pytest.fixture
def data(tmp_path, task):
    folder = shutil.copytree(task, tmp_path / "data")
    lines = ["ID,Language,Setting,Label", *(f"{name},EN,{setting}," for name, setting in ORDER)]
    (folder / "test_submission_format.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module")
def one_shot(tmp_path_factory, backbone):
    """It has seen the expressions of test, and none of dev's."""
    data = tiny.write_task(tmp_path_factory.mktemp("shots"))
    with (data / "train.csv").open("a", newline="") as file:
        for row in tiny.make_rows("test", 12, tiny.NOUNS[8:]):
            row["target"] = f"we saw {row['target']}"
            cells = [row[name] for name in ("language", "mwe", "previous", "target", "next")]
            csv.writer(file).writerow([f"s{row['id']}", *cells, ["idiom", "literal"][row["label"]]])
    root = tmp_path_factory.mktemp("one_shot")
    experiment = run_experiment(root, data, [{"backbone": backbone}], setting="one_shot")
    add_ensemble(experiment)
    return experiment


def rows_of(out):
    with zipfile.ZipFile(out) as archive:
        assert archive.namelist() == ["submission/task2_subtaska.csv"]
        header, *rows = csv.reader(io.StringIO(archive.read(archive.namelist()[0]).decode()))
    assert header == ["ID", "Language", "Setting", "Label"]
    return rows


def stored_labels(experiment):
    rows = read_ensemble_predictions(experiment).filter(pc.field("split") == "test").to_pylist()
    return {row["id"]: str(row["label"]) for row in rows}


def test_rows_without_their_expression_are_guessed_and_counted(tmp_path, data, trained):
    rows = pd.read_csv(data / "test.csv")
    rows.loc[:1, "mwe"] = "purple cow"
    rows.to_csv(data / "test.csv", index=False)
    words = "--zero-shot", trained.root, "--data", data, "--split", "test"
    said = command("submission", *words, "--out", tmp_path / "test.zip")
    assert "Guessed the labels of 2 of 12 examples" in said
    assert {row[3] for row in rows_of(tmp_path / "test.zip") if row[2] == "zero_shot"} <= {"0", "1"}


def test_both_settings_follow_the_official_order(tmp_path, data, trained, one_shot):
    export_ensemble(one_shot.root, tmp_path / "export")
    entries = {"zero_shot": Entry(trained.root), "one_shot": Entry(tmp_path / "export")}
    write_submission(entries, data, "test", tmp_path / "test.zip")
    labels = {"zero_shot": stored_labels(trained), "one_shot": stored_labels(one_shot)}
    expected = [[name, "EN", setting, labels[setting][name]] for name, setting in ORDER]
    assert rows_of(tmp_path / "test.zip") == expected


def test_stored_predictions_need_neither_weights_nor_torch(tmp_path, data, trained):
    copy = shutil.copytree(str(trained.root), tmp_path / "run", ignore=lambda *_: ["attempts"])
    out = tmp_path / "test.zip"
    script = (
        "import sys; from idiomsearch.cli import app; import idiomsearch.evaluation.files\n"
        "app(sys.argv[1:], standalone_mode=False); assert 'torch' not in sys.modules"
    )
    options = ["--zero-shot", copy, "--data", data, "--split", "test", "--out", out]
    subprocess.run([sys.executable, "-c", script, "submission", *options], check=True)
    assert {row[3] for row in rows_of(out) if row[2] == "one_shot"} == {""}
    assert {r[0]: r[3] for r in rows_of(out) if r[2] == "zero_shot"} == stored_labels(trained)


def test_other_sentences_under_the_same_ids_are_predicted_afresh(tmp_path, data, trained):
    (data / "test.csv").write_text((data / "test.csv").read_text().replace("plainly", "truly"))
    result = write_submission({"zero_shot": Entry(trained.root)}, data, "test", tmp_path / "t.zip")
    assert not result.entries["zero_shot"].from_stored_predictions
    assert result.entries["zero_shot"].idiomatic > list(stored_labels(trained).values()).count("0")


@pytest.mark.parametrize(
    ("setting", "model", "split", "message"),
    [
        ("zero_shot", "one_shot", "test", "can't be entered as zero-shot"),
        ("one_shot", "one_shot", "dev", "seen none of the .* idiomsearch refit"),
        ("one_shot", "trained", "test", "seen none of the .* Give it to --zero-shot"),
        ("zero_shot", "trained", "tset", 'Did you mean "test"'),
    ],
)
def test_wrong_entry_is_refused(tmp_path, data, request, setting, model, split, message):
    entry = Entry(request.getfixturevalue(model).root)
    with pytest.raises(InputError, match=message):
        write_submission({setting: entry}, data, split, tmp_path / "out.zip")
    assert not (tmp_path / "out.zip").exists()


def test_zero_shot_model_that_trained_on_the_splits_expressions_is_refused(tmp_path, data, trained):
    shutil.copy(data / "train.csv", data / "eval.csv")
    with pytest.raises(InputError, match="trained on expressions of eval"):
        write_submission({"zero_shot": Entry(trained.root)}, data, "eval", tmp_path / "out.zip")


def test_format_file_of_other_ids_is_refused(tmp_path, data, trained):
    form = data / "test_submission_format.csv"
    form.write_text(form.read_text().replace("12,EN,one", "13,EN,one"))
    with pytest.raises(InputError, match='fails for "12", "13"'):
        write_submission({"zero_shot": Entry(trained.root)}, data, "test", tmp_path / "out.zip")
