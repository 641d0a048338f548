"""Ablation, transfer, the learning curve and the audit, on a tiny model."""

import csv
import json

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.data import DataSettings
from idiomsearch.data.corpus import read_examples
from idiomsearch.errors import InputError, SearchInterrupted
from idiomsearch.experiment.ablation import changed, describe_change, usual_changes
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.report.plots import Plot
from idiomsearch.search.runtime.worker import train_job
from idiomsearch.training.splits import Splits
from tests import tiny
from tests.report.helpers import predicted, rows_of, view
from tests.search.helpers import LEARNS, command, train_with


def train(out, backbone, *words, **values):
    values = {"backbone": backbone, "head": "ridge", "ridge_penalty": 1, "gpus": 0} | values
    flags = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    command("train", "--out", out, "--set", "collapse_threshold=0", *flags, *words)
    return ExperimentFolder(out)


def write(file, rows):
    names = ["id", "language", "mwe", "target", "label"]
    with file.open("w", newline="") as sink:
        writer = csv.DictWriter(sink, names, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | {"label": ("idiomatic", "literal")[row["label"]]} for row in rows)
    return file


def tables(*words):
    return {name: t["columns"] for name, t in json.loads(command(*words, "--json")).items()}


def f1(experiment, trial, split, kept=lambda row: True):
    pairs = zip(
        rows_of(experiment, split), predicted(experiment, trial.trial_id, split), strict=True
    )
    gold, said = zip(*((row["label"], label) for row, label in pairs if kept(row)), strict=True)
    return f1_score(gold, said, average="macro")


def test_samples_are_nested_and_of_whole_expressions(tiny_examples):
    roles = ["select" if s == "dev" else s for s in tiny_examples["split"].to_pylist()]
    examples = tiny_examples.set_column(1, "role", pa.array(roles))
    whole = Splits(examples, None)
    names = whole.labelled["expression"].to_numpy()
    earlier = set()
    for share in (0.25, 0.5, 1):
        rows = Splits(examples, None, share, seed=3).train_rows
        assert len(set(names[rows])) == np.ceil(share * len(set(names[whole.train_rows])))
        assert set(rows) == {row for row in whole.train_rows if names[row] in names[rows]} > earlier
        earlier = set(rows)
    halves = (set(Splits(examples, None, 0.5, seed).train_rows) for seed in (0, 1))
    assert next(halves) != next(halves)
    assert len(set(whole.labels[Splits(examples, None, 1e-9).train_rows])) == 2


def test_the_usual_changes_are_each_feature_relatedness_context_and_the_head(tiny_examples):
    base = Configuration(head="neamer", relatedness=True, input_form="both", feature_columns="a, b")
    examples = tiny_examples.drop_columns("the").append_column("the", [[True] * len(tiny_examples)])
    changes = list(usual_changes(base, examples))
    assert [describe_change(base, change) for change in changes] == [
        *(f"without the feature {name}" for name in ("“The *”", "a", "b")),
        *["without relatedness", "without context", "head: span"],
    ]
    assert changed(base, changes[-1]).features == base.features


def test_an_ablation_adds_only_missing_trials_and_leaves_the_search_as_it_was(
    tmp_path, backbone, task, monkeypatch
):
    made = train(tmp_path / "e", backbone, "--data", task, folds=2, hold_out_dev=True, seeds=[3, 4])
    before = json.loads(command("status", made.root, "--json"))

    def stopping(job):
        if len(launched) == 3:
            raise KeyboardInterrupt
        return train_job(job)

    launched = train_with(monkeypatch, stopping)
    with pytest.raises(SearchInterrupted):
        command("ablate", made.root)
    assert "idiomsearch ablate" in command("status", made.root)
    assert "Not complete on every seed" in command("report", made.root, "--json")
    table = tables("ablate", made.root, "--resume")["ablation_dev"]
    assert table["Change"] == [
        *["nothing", "with locality features", "with context", "pooling: span+first_token"]
    ]
    base, added = made.trials()[:4], made.trials()[4:]
    assert [(t.seed, t.fold) for t in added] == [(t.seed, t.fold) for t in base] * 3

    def mean_f1(trials):
        gold, column = [row["label"] for row in rows_of(made, "dev")], "idiomatic_probability"
        given = np.array([predicted(made, t.trial_id, "dev", column) for t in trials])
        runs = given.reshape(2, 2, -1).mean(axis=1)
        return np.mean([f1_score(gold, run < 0.5, average="macro") for run in runs])

    assert table["Difference"][3] == pytest.approx(mean_f1(added[-4:]) - mean_f1(base))
    count = len(launched)
    command("ablate", made.root)
    assert len(launched) == count
    after = json.loads(command("status", made.root, "--json"))
    assert {**after, "trials": None} == {**before, "trials": None}
    command("ensemble", made.root)
    assert json.loads(command("status", made.root, "--json"))["ensemble"]["candidates"] == 2


def test_a_learning_curve_has_intervals(tmp_path, backbone, task):
    made = train(tmp_path / "e", backbone, "--data", task)
    for words, message in (
        ("train_share=2", "train_share can't be 2"),
        ("trian_share=0.5", 'Did you mean "train_share"'),
        ("folds=3", "only a parameter"),
        ("keep_layers=12", "keep_layers is 12"),
        ("backbone=other", "hasn't used that model"),
        ("learning_rate=0.1", "has these values already"),
    ):
        with pytest.raises(InputError, match=message):
            command("ablate", made.root, "--vary", words)
    found = tables("ablate", made.root, "--vary", "train_share=[0.25, 0.5]")
    curve, (whole, *parts) = found["learning_curve"], made.trials()
    assert list(found) == ["learning_curve"] and curve["Share"] == [0.25, 0.5, 1]
    assert curve["Dev"] == pytest.approx([f1(made, trial, "dev") for trial in (*parts, whole)])
    sizes = [len(Splits(made.examples(), None, share).train_rows) for share in curve["Share"]]
    assert curve["Training rows"] == sizes and sizes[0] < sizes[1] < sizes[2]
    [plot] = (b for b in view(made, "tables") if isinstance(b, Plot) and b.name == "learning_curve")
    whiskers = [[y for _, y in marks.points] for marks in plot.marks if len(marks.points) == 2]
    assert whiskers == [
        list(pair) for pair in zip(curve["Dev low"], curve["Dev high"], strict=True)
    ]


def test_a_low_score_is_an_ablations_result_and_is_not_reseeded(tmp_path, backbone, task):
    values = LEARNS | {"head": "span", "collapse_threshold": 0.6}
    made = train(tmp_path / "e", backbone, "--data", task, **values)
    before = len(made.trials())
    table = tables("ablate", made.root, "--vary", "learning_rate=1e-9")["ablation_dev"]
    [added] = made.trials()[before:]
    assert table["Macro F1"][1] == pytest.approx(f1(made, added, "dev"))
    assert table["Macro F1"][1] < 0.6


def test_the_audit_ranks_no_row_that_the_backbone_was_trained_on(tmp_path, backbone, task):
    first = train(
        tmp_path / "a", backbone, "--data", task, head="span", learning_rate=3e-3, epochs=8
    )
    made = train(tmp_path / "b", f"{first.root}:t0001", "--data", task, folds=2, hold_out_dev=True)
    printed = command("audit", made.root, "--out", tmp_path / "s.csv")
    assert "0 are ranked" in printed and "Nor are 96 rows" in printed
    assert "--set hold_out_dev=true" in printed


def test_each_language_is_left_out_in_turn(tmp_path, backbone, task):
    made = train(
        tmp_path / "e",
        backbone,
        "--data",
        task,
        folds="language",
        hold_out_dev=True,
        collapse_threshold=1,
    )
    assert made.manifest().space.data.left_out == ("EN", "PT")
    for fold, language in enumerate(("EN", "PT")):
        splits = Splits(made.examples(), fold)
        assert language not in splits.labelled["language"].take(splits.train_rows).to_pylist()
    table, (first, second) = tables("report", made.root)["transfer"], made.trials()
    assert (table["Language"][0], table["Set"][0]) == ("EN", "dev")
    scores = [f1(made, t, "dev", lambda row: row["language"] == "EN") for t in (first, second)]
    assert [table["Left out"][0], table["In training"][0]] == pytest.approx(scores)
    assert "Transfer by language" in command("search", made.root)
    assert len(made.trials()) == 2


def test_each_corpus_is_left_out_with_its_one_shot_examples(tmp_path, backbone, task):
    other = write(tmp_path / "other.csv", tiny.make_rows("train", 40, tiny.NOUNS[8:], 1))
    data = "--data", task, "--data", other
    made = train(tmp_path / "e", backbone, *data, folds="corpus", setting="one_shot")
    rows = [row for row in made.examples().to_pylist() if row["label"] is not None]
    assert {(row["corpus"], row["fold"]) for row in rows} == {("other", 0), (task.name, 1)}
    assert tables("report", made.root)["transfer"]["Corpus"] == ["other", task.name]


@pytest.mark.parametrize(
    ("folds", "change", "message"),
    [
        ("corpus", {}, "only one to train on"),
        ("language", {"language": "EN"}, "only one to train on"),
        ("language", {"language": ""}, "rows 2, 3.*no language"),
        ("languages", {}, "a whole number, language or corpus"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(tmp_path, backbone, folds, change, message):
    rows = [row | change for row in tiny.make_rows("train", 40, tiny.NOUNS, 1)]
    with pytest.raises(InputError, match=message):
        train(tmp_path / "e", backbone, "--data", write(tmp_path / "a.csv", rows), folds=folds)


@pytest.mark.parametrize(("folds", "suffix"), [("null", "xlsx"), (2, "csv"), (2, "parquet")])
def test_the_audit_ranks_every_training_row_and_is_read_back_unchanged(
    tmp_path, backbone, folds, suffix
):
    rows = tiny.make_rows("train", 80, tiny.NOUNS, 1)
    rows[1]["target"] = f"=1+1 {rows[1]['target']} {rows[1]['mwe']}"
    rows.append(rows[0] | {"id": "copy", "label": 1 - rows[0]["label"]})
    made = train(tmp_path / "e", backbone, "--data", write(tmp_path / "a.csv", rows), folds=folds)
    status = command("status", made.root, "--json")
    result = json.loads(command("audit", made.root, "--out", tmp_path / f"s.{suffix}", "--json"))
    assert (result["rows"], result["ranked"]) == (81, 81)
    assert result["reasons"]["a copy has the other label"] == 2
    assert result["reasons"]["the expression is there twice"] == 1
    again = read_examples(tmp_path / f"s.{suffix}", DataSettings(span_format="characters"))
    content = ["id", "language", "mwe", "target", "label", "spans"]
    assert sorted([row[name] for name in content] for row in again) == sorted(
        [row[name] for name in content] for row in made.examples().to_pylist()
    )
    assert command("status", made.root, "--json") == status

    command("audit", made.root, "--out", tmp_path / "s.jsonl")
    sheet = [json.loads(line) for line in (tmp_path / "s.jsonl").read_text().splitlines()]
    assert [row["Doubt"] for row in sheet[:5]] == sorted((r["Doubt"] for r in sheet), reverse=True)[
        :5
    ]
    if folds == 2:
        stored = made.predictions().to_pylist()
        [p] = (row["idiomatic_probability"] for row in stored if row["id"] == sheet[0]["id"])
        assert sheet[0]["Doubt"] == pytest.approx(
            p if sheet[0]["label"] == "literal" else 1 - p, abs=1e-4
        )
