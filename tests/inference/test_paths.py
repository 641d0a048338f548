"""Exports and predictions in folders as macOS has them."""

import shlex
import shutil
import tempfile
import unicodedata

import pandas as pd
import pytest
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.errors import InputError
from tests.inference.experiments import add_ensemble


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With spaces and a decomposed accent, behind a link as /tmp is. It is the temp folder too."""
    (real := tmp_path / unicodedata.normalize("NFD", "João's modèles [1] 100%")).mkdir()
    (link := tmp_path / "a ligação").symlink_to(real)
    monkeypatch.setattr(tempfile, "tempdir", str(link))
    return link


def test_an_export_is_written_moved_and_used_there(trained, task, folder):
    experiment = shutil.copytree(str(trained.root), folder / "première recherche")
    add_ensemble(type(trained)(experiment), "ação", rules=["pool"])
    (out := folder / "mon modèle").mkdir()
    (out / ".DS_Store").write_bytes(b"Finder")
    hint = run("export", experiment, "--ensemble", "ação", "--out", out).splitlines()[-1]
    assert shlex.split(hint)[2] == str(out)

    moved = out.rename(folder / "déplacé ici")
    for file in [file for file in moved.rglob("*") if file.is_file()]:
        for name in (".DS_Store", f"._{file.name}"):  # what Finder and a USB stick leave
            (file.parent / name).write_bytes(b"Finder")
    sentences = shutil.copy(task / "dev.csv", folder / "frases de ação.csv")
    run("predict", moved, sentences, "--out", folder / "prévisions ici.csv")
    stored = pd.read_parquet(experiment / "ensembles" / "ação" / "predictions.parquet")
    assert list(pd.read_csv(folder / "prévisions ici.csv").IdiomaticProbability) == pytest.approx(
        list(stored[stored.split == "dev"].idiomatic_probability), abs=1e-5
    )


def test_another_name_for_the_input_is_refused_as_the_output(trained, task, folder):
    sentences = shutil.copy(task / "dev.csv", folder / "frases.csv")
    if not (other := folder / "Frases.csv").exists():  # on macOS it does
        other.hardlink_to(sentences)
    with pytest.raises(InputError, match="this is an input"):
        run("predict", trained.root, sentences, "--out", other)


def test_the_command_in_a_remedy_can_be_pasted(trained, folder):
    experiment = shutil.copytree(str(trained.root), folder / "première recherche")
    shutil.rmtree(experiment / "attempts")
    with pytest.raises(InputError) as refusal:
        run("export", experiment, "--out", folder / "out")
    command = shlex.split(str(refusal.value).partition("with: ")[2])
    assert command[:3] == ["idiomsearch", "retrain", str(experiment.resolve())]
