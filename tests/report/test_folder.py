import csv
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import optuna
import pytest
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.config.data import DataSettings
from idiomsearch.config.space_file import load_space
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import read_ensemble_predictions
from idiomsearch.report.folder import write_report
from idiomsearch.report.site import Site
from idiomsearch.storage import Location
from tests.report.helpers import NASTY, Parsed, predicted, rows_of, with_ensemble
from tests.synthetic import make_experiment

pytestmark = pytest.mark.cluster  # figures and LaTeX take their time


def report(*words):
    return CliRunner().invoke(app, ["report", *map(str, words)], catch_exceptions=False).stdout


def write_gold(file, rows):
    lines = [",".join(row) for row in [("ID", "Language", "Label"), *rows]]
    file.write_text("\n".join(lines))
    return file


def gold_rows(experiment):
    """The first half of the rows is idiomatic."""
    rows = rows_of(experiment, "test")
    usages = ["idiomatic"] * 80 + ["literal"] * 80
    return [(row["id"], row["language"], usage) for row, usage in zip(rows, usages, strict=True)]


def read(out, name):
    with (out / "tables" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def out(finished, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    gold = write_gold(folder / "gold.csv", gold_rows(finished)[::-1])
    report(finished.root, "--out", folder / "out", "--gold", f"test={gold}", "--optuna")
    return folder / "out"


@pytest.fixture
def no_figures(monkeypatch):
    """They take most of a report's time."""
    monkeypatch.setattr("idiomsearch.report.folder.render_figure", lambda plot: {})


def test_it_has_each_kind_of_table_in_three_formats_and_figures_in_two(out):
    hitachi = ["systems", "by_head", "by_input_form", "by_backbone", "models"]
    neamer = ["feature_labels", "success", "languages_test", "features_dev", "entity_confusion_dev"]
    for name in [*hitachi, *neamer, "seeds_test", "paired_test"]:
        assert {f.suffix for f in (out / "tables").glob(f"{name}.*")} == {".md", ".csv", ".tex"}
    assert (out / "figures" / "by_head_test.pdf").read_bytes().startswith(b"%PDF")
    assert (out / "figures" / "progress.png").read_bytes().startswith(b"\x89PNG")
    captions = (out / "figures" / "captions.md").read_text(encoding="utf-8")
    assert "chose on these rows" in next(c for c in captions.splitlines() if "progress" in c)


def test_gold_scores_are_joined_by_id_and_agree_with_scikit_learn(finished, out):
    gold = [0] * 80 + [1] * 80
    stored = read_ensemble_predictions(finished).to_pylist()
    ensemble = f1_score(gold, [r["label"] for r in stored if r["split"] == "test"], average="macro")
    complete = [trial for trial in finished.trials() if trial.status == "complete"]
    scores = {
        t.trial_id: f1_score(gold, predicted(finished, t.trial_id, "test"), average="macro")
        for t in complete
    }
    best = scores[max(complete, key=lambda trial: trial.outcome.dev_f1).trial_id]
    assert [float(row["Test"]) for row in read(out, "systems")] == pytest.approx([best, ensemble])
    assert float(read(out, "paired_test")[0]["Difference"]) == pytest.approx(ensemble - best)
    top = read(out, "seeds_test")[0]
    seeds = [scores[t.trial_id] for t in complete if t.config_id == top["Configuration"]]
    assert float(top["Test sd"]) == pytest.approx(statistics.stdev(seeds))


def test_the_html_needs_no_other_file_and_a_sentence_is_no_script(out):
    page = Parsed((out / "report.html").read_text(encoding="utf-8"))
    addresses = [value for name, value in page.attributes if name in ("href", "src")]
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert page.tags.count("script") == 2  # the data and the code
    assert read(out, "mistakes_dev")[0]["Sentence"].startswith(f"'{NASTY}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_with_nasty_sentences_in_it(out, tmp_path):
    assert r"100\% a\_b" in (out / "tables.tex").read_text(encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", out / "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:]


def test_the_reproducibility_section_is_enough_to_search_again(finished, out):
    text, manifest = (out / "reproducibility.md").read_text(encoding="utf-8"), finished.manifest()
    assert "31.8% (7 of 22)" in text
    assert all(digest in text for digest in manifest.checksums.values())
    assert load_space(str(out / "search_space.yaml")) == manifest.space


def test_optuna_opens_the_study_with_a_trial_for_each_configuration(finished, out):
    study = optuna.load_study(study_name="finished", storage=f"sqlite:///{out / 'study.db'}")
    states = [trial.state.name for trial in study.trials]
    assert states == ["COMPLETE"] * 3 + ["PRUNED", "FAIL"] + ["COMPLETE"] * 5
    first = finished.trials()[:2]
    assert study.trials[0].params == first[0].point
    assert study.trials[0].value == pytest.approx(statistics.fmean(t.outcome.dev_f1 for t in first))


def test_no_text_leaves_no_sentence_even_from_an_earlier_report(
    finished, out, tmp_path, no_figures
):
    def holding(folder, words):
        files = (file for file in Path(folder).rglob("*") if file.is_file())
        return [file.name for file in files if words.encode() in file.read_bytes()]

    again = shutil.copytree(out, tmp_path / "again")
    (again / "tables" / "mine.txt").write_text("kept")
    listed = json.loads(report(finished.root, "--out", again, "--no-text", "--json"))["files"]
    for words in ("as the baker said", "The day began", "window.hit"):
        assert "report.html" in holding(out, words)
        assert holding(again, words) == []
    assert "tables/systems.tex" in listed
    assert (again / "tables" / "mine.txt").read_text() == "kept"


def test_several_experiments_get_a_folder_each_even_empty_or_failed(tmp_path, no_figures):
    empty = make_experiment(tmp_path / "empty", statuses=[])
    failed = make_experiment(tmp_path / "failed", proposals=2, statuses=["failed"])
    report(empty.root, failed.root, "--out", tmp_path / "out", "--optuna")
    rows = read(tmp_path / "out", "experiments")
    assert [(row["Experiment"], row["Trials"]) for row in rows] == [("empty", "0"), ("failed", "2")]
    assert read(tmp_path / "out" / "experiments" / "failed", "failures")[0]["Trials"] == "2"


@pytest.mark.parametrize(
    ("split", "change", "message"),
    [
        ("test", lambda rows: rows[2:], 'no label for the IDs "0", "1" of test'),
        (
            "test",
            lambda rows: [*rows, ("999", "EN", "literal")],
            'test has no row for the IDs "999"',
        ),
        ("test", lambda rows: [("0", "PT", "literal"), *rows[1:]], 'or language for the IDs "0"'),
        ("test", lambda rows: [*rows, ("0", "EN", "literal")], "is also in row 2"),
        ("test", lambda rows: [("0", "EN", "maybe")], "neither idiomatic nor literal"),
        ("tset", list, 'Did you mean "test"'),
        ("dev", list, 'no held-out set "dev"'),
        ("", list, "write SPLIT=FILE"),
    ],
)
def test_a_gold_file_that_does_not_fit_is_refused(finished, tmp_path, split, change, message):
    gold = write_gold(tmp_path / "gold.csv", change(gold_rows(finished)))
    with pytest.raises(InputError, match=message):
        report(finished.root, "--out", tmp_path / "out", "--gold", f"{split}={gold}")
    assert not (tmp_path / "out").exists()


def test_scores_on_the_bundled_sample_are_disowned_wherever_they_go(out, tmp_path, no_figures):
    experiment = make_experiment(tmp_path / "demo", proposals=1, statuses=["complete"])
    manifest = experiment.manifest()
    space = manifest.space.model_copy(update={"data": DataSettings(path="sample")})
    experiment.write_manifest(manifest.model_copy(update={"space": space}))
    report(experiment.root, "--out", tmp_path / "out")
    for name in ("report.html", "tables/systems.tex", "tables/models.md", "figures/captions.md"):
        assert "are not results" in (tmp_path / "out" / name).read_text(encoding="utf-8")
        assert "are not results" not in (out / name).read_text(encoding="utf-8")
    assert "are not results" in Site([str(experiment.root)]).view({"view": "leaderboard"})


def test_the_command_warns_of_an_ensemble_that_is_out_of_date(tmp_path, no_figures, caplog):
    experiment = make_experiment(tmp_path / "run", proposals=1, statuses=["complete"])
    (trial,) = with_ensemble(experiment).trials()
    experiment.write_trial(trial.model_copy(update={"ended_at": time.time() + 1}))
    write_report([str(experiment.root)], Location(tmp_path / "out"))
    assert 'run: The ensemble "default" was built before 1 trial ended' in caplog.text


def test_each_ensemble_and_split_has_its_figures_and_their_captions_say_whose(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("idiomsearch.report.folder.render_figure", lambda plot: {"pdf": b""})
    experiment = make_experiment(tmp_path / "run", proposals=2, statuses=["complete"], holdout=4)
    with_ensemble(with_ensemble(experiment), "voted", method="vote")
    report(experiment.root, "--out", tmp_path / "out")
    figures = tmp_path / "out" / "figures"
    names = ["combiners", "roc_dev", "roc_holdout"]
    expected = {f"{name}{suffix}.pdf" for name in names for suffix in ("", "-voted")}
    assert {f.name for f in figures.iterdir() if f.name.startswith(("comb", "roc"))} == expected
    captions = (figures / "captions.md").read_text(encoding="utf-8")
    assert "for ensemble voted, on holdout (experiment run)" in captions
