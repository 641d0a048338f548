"""No command's --out replaces a file unasked."""

import shutil
from pathlib import Path

import pytest
import typer

from idiomsearch.cli import app
from idiomsearch.errors import InputError
from tests.safety.helpers import content
from tests.search.helpers import command

FILES = {
    "predict": ("A data/test.csv", "csv"),
    "submission": ("--zero-shot A --data data --split test", "zip"),
    "audit": ("A", "csv"),
    "find": ("A data/test.csv", "jsonl"),
    "data convert": ("data/train.csv", "jsonl"),
}
FOLDERS = {
    "search": "--data data --set backbone=./backbone demo",
    "train": "--data data --set backbone=./backbone",
    "refit": "A --all-data",
    "export": "A",
    "report": "A",
}


def commands_with_out(group=None, prefix=""):
    for name, each in (group or typer.main.get_command(app)).commands.items():
        if hasattr(each, "commands"):
            yield from commands_with_out(each, f"{name} ")
        elif any("--out" in parameter.opts for parameter in each.params):
            yield prefix + name


def refused(words, message):
    before = content()
    with pytest.raises(InputError, match=message):
        command(*words.split())
    assert content() == before


@pytest.mark.parametrize("name", list(commands_with_out()))
def test_every_command_with_out_has_the_guard(project, name, monkeypatch):
    """A new command fails here until it is in one of the two tables."""
    if name in FOLDERS:
        Path("mine").write_text("mine")
        refused(f"{name} {FOLDERS[name]} --out mine", "this is a file")
        for part in ("A/records/new", "A/ensembles", "X/weights/new"):
            refused(f"{name} {FOLDERS[name]} --out {part}", "a part of the model")
        return
    words, suffix = FILES[name]
    (mine := Path(f"mine.{suffix}")).write_text("mine")
    with monkeypatch.context() as patch:  # it stops before the work
        patch.setattr("idiomsearch.storage.Location.open", None)
        refused(f"{name} {words} --out {mine}", "it exists.*--force")
    for out in ("new.doc", "new", "data"):
        refused(f"{name} {words} --force --out {out}", f"a file name that ends in .*{suffix}")
    for folder in ("A/predictions", "X/pretrained/1"):
        refused(f"{name} {words} --force --out {folder}/new.{suffix}", "a part of the model")
    command(*f"{name} {words} --force --out {mine}".split())
    assert mine.read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("X data/test.csv --out X/export.json", "a part of the model"),
        ("X data/test.csv --out A/summary.json", "a part of the model"),
        ("A data/test.csv --out A/export.json", "a part of the model"),
        ("A data/test.csv --out backbone/tokenizer.json", "a part of the model"),
        ("A data/test.csv --out data/test.csv", "this is an input"),
        ("A data/test.csv --out backbone/vocab.csv", "a part of the model"),
        ("X data/test.csv --out data/train.csv", "it holds labelled data"),
    ],
)
def test_force_replaces_no_input_and_no_part_of_a_model(project, words, message):
    refused(f"predict {words} --force", message)


def test_predictions_may_lie_in_a_models_folder_and_be_replaced_there(project):
    command("predict", "X", "data/test.csv", "--out", "X/predictions.csv")
    command("predict", "X", "data/dev.csv", "--out", "X/predictions.csv", "--force")
    lines = (Path(name).read_text().splitlines() for name in ("X/predictions.csv", "data/dev.csv"))
    assert len(next(lines)) == len(next(lines))


def test_convert_keeps_the_gold_file_of_its_input(project):
    Path("c.jsonl").write_text('{"id": 1, "mwe": "top dog", "target": "She is top dog."}\n')
    Path("c_gold.jsonl").write_text('{"id": 1, "label": "idiomatic"}\n')
    refused("data convert c.jsonl --out c_gold.jsonl --force", "this is an input")


@pytest.mark.parametrize("name", ["train", "refit", "export"])
def test_a_users_file_with_one_of_our_names_stays(project, name):
    Path("mine").mkdir()
    shutil.copy("A/trials.parquet", "mine/examples.parquet")
    refused(f"{name} {FOLDERS[name]} --out mine", "new or empty folder")


def test_a_users_own_experiment_json_marks_no_model(project):
    Path("experiment.json").write_text("{}")
    command("predict", "X", "data/test.csv", "--out", "predictions/mine.csv")
    assert Path("predictions/mine.csv").exists()
