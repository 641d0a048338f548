"""Named test sets, and what a score on each is worth, with real training of a tiny model."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import idiomsearch
from idiomsearch.experiment.folder import ExperimentFolder
from tests import tiny
from tests.report.helpers import table, view
from tests.search.helpers import command, run_inline, train_with, write_space

pytestmark = pytest.mark.cluster

COLUMNS = ["id", "language", "mwe", "target", "label"]


def write(file, rows):
    frame = pd.DataFrame(rows)[COLUMNS].assign(id=range(len(rows)))
    frame.assign(label=frame.label.map({0: "idiomatic", 1: "literal"})).to_csv(file, index=False)
    return file


def unseen(name, count=60):
    return tiny.make_rows(name, count, tiny.NOUNS[8:])


@pytest.fixture(scope="module")
def origin(tmp_path_factory, backbone):
    """A search with two test files. A third of the second has training's expressions."""
    folder = tmp_path_factory.mktemp("sets")
    space = write_space(folder, backbone, tiny.write_task(folder / "task", dev=60))
    write(folder / "News.csv", unseen("news"))
    known = {row["mwe"] for row in tiny.task_rows() if row["split"] == "train"}
    seen = [row for row in tiny.make_rows("web", 40, tiny.NOUNS[:5]) if row["mwe"] in known]
    write(folder / "web.csv", unseen("web") + seen[:30])
    tests = "--test", folder / "News.csv", "--test", folder / "web.csv"
    (folder / "printed").write_text(command("search", space, *tests, "--out", folder / "out"))
    return folder


@pytest.fixture
def here(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(origin, tmp_path / "copy"))


def true_f1(experiment, name, kept=slice(None)):
    rows = experiment.examples().to_pandas().query("split == @name")
    rows = rows.merge(experiment.ensemble().predictions.to_pandas(), on=["split", "id"])[kept]
    return pytest.approx(f1_score(rows.label_x, rows.label_y, average="macro"))


def test_each_file_is_a_set_under_its_own_name(origin):
    experiment = idiomsearch.Experiment(origin / "out")
    scores = experiment.ensemble().scores
    assert list(scores) == ["news", "web", "estimated", "fitted"]
    assert all(scores[name]["f1"] == true_f1(experiment, name) for name in ("news", "web"))
    parts = {"unseen": slice(60), "seen": slice(60, None)}
    assert scores["web"]["by_exposure"] == {
        k: true_f1(experiment, "web", s) for k, s in parts.items()
    }
    (pair,) = idiomsearch.compare(experiment, f"{experiment.path}:t0001", split="web")["pairs"]
    assert (pair["split"], pair["first_f1"]) == ("web", scores["web"]["f1"])
    systems = table(view(ExperimentFolder(origin / "out"), "tables"), "systems")
    assert systems[1]["Web"].value == scores["web"]["f1"]


def test_the_first_test_leads_the_screen_and_the_card_with_what_it_shares(origin, tmp_path):
    experiment = idiomsearch.Experiment(origin / "out")
    experiment.export(tmp_path / "model")
    for text in ((origin / "printed").read_text(), (tmp_path / "model/README.md").read_text()):
        text = " ".join(text.split())
        lead = text.index(
            f"The score to quote, on news: macro F1 {experiment.ensemble().holdout_f1:.3f}"
        )
        assert (
            lead
            < text.index("It shares no expression and no sentence")
            < text.index("estimated on")
        )
        assert "on the 30 rows whose expression is in training" in text


def test_a_test_that_comes_later_trains_nothing_and_changes_no_choice(here, monkeypatch):
    launched, before = train_with(monkeypatch), idiomsearch.Experiment("out").ensemble()
    shutil.copy("web.csv", "late.csv")
    after = run_inline("out", test="late.csv").ensemble()
    assert not launched and after.scores["late"]["f1"] == after.scores["web"]["f1"]
    assert {key: after.scores[key] for key in before.scores} == before.scores


def test_a_final_model_keeps_its_tests_and_knows_that_it_trained_on_dev(here, caplog):
    final = idiomsearch.Experiment("out").refit("final", all_data=True, executor="inline")
    assert list(final.ensemble().scores) == ["news", "web"]
    assert final.ensemble().scores["news"]["f1"] == true_f1(final, "news")
    for model, key in (("out", "chosen_on"), (final.export("model"), "trained_on")):
        said = json.loads(
            command("predict", model, "task/dev.csv", "--out", f"{key}.csv", "--json")
        )
        assert (said[key], said["chosen_on"] + said["trained_on"]) == (60, 60)
    assert "the model was trained on the sentence of 60 rows here" in caplog.text


def test_a_test_that_copies_training_is_not_held_out(here, caplog):
    rows = pd.read_csv("task/train.csv")
    rows.assign(target=rows.target.str.replace(" ", "  ").str.upper()).to_csv(
        "task/test.csv", index=False
    )
    printed = command("search", "space.yaml", "--data", "task", "--out", "copied")
    warning = "test: The model was trained on many of these sentences"
    assert warning in caplog.text and warning in printed
    assert "Training has the very sentence of 96 rows" in printed
    assert idiomsearch.Experiment("copied").ensemble().quote == "estimated"
    command("report", "copied", "--out", "report")
    caption = Path("report/tables/languages_test.md").read_text()
    assert warning in caption and "fair test. It stays" not in caption


def test_dev_is_no_fair_test_of_configurations_that_it_chose(here, caplog):
    changes = {"hold_out_dev": True, "folds": 2, "collapse_threshold": 0}
    fresh = run_inline("space.yaml", out="fresh", overrides=changes).ensemble()
    assert fresh.quote == "dev" and not caplog.text.count("on which the model was chosen")
    changes |= {"try_first": [{"experiment": "out"}]}
    second = run_inline("space.yaml", out="second", overrides=changes)
    shutil.rmtree("out")
    said = "dev: 60 of the 60 rows have a sentence on which the model was chosen before"
    for ensemble in (second.ensemble(), idiomsearch.build_ensemble(second, name="later")):
        assert ensemble.quote == "estimated" and said in " ".join(ensemble.caveats)
        assert "fair test" not in " ".join(ensemble.caveats)
    assert said in caplog.text


def test_a_corpus_that_is_only_scored_is_not_pooled_with_dev(here):
    corpora = {"task": {"path": "task"}, "news": {"path": "News.csv", "use": "score"}}
    changes = {"path": None, "corpora": corpora, "hold_out_dev": True, "collapse_threshold": 0}
    experiment = run_inline("space.yaml", out="scored", overrides=changes)
    scores = experiment.ensemble().scores
    assert [score["set"] for score in scores.values()] == [
        "dev",
        "news",
        "validation",
        "validation",
    ]
    for name in ("dev", "news"):
        assert (scores[name]["rows"], scores[name]["f1"]) == (60, true_f1(experiment, name))


def test_predictions_are_scored_alike_however_the_files_are_sorted_or_kept(here):
    gold = pd.read_csv("News.csv").drop(columns="id")
    wrong = gold.label.map({"literal": "idiomatic", "idiomatic": "literal"})
    gold.assign(prediction=wrong).to_csv("input.csv", index=False)
    gold.sort_values("target").to_csv("sorted.csv", index=False)
    expected = pytest.approx(idiomsearch.Experiment("out").ensemble().holdout_f1)
    for name, options in (("plain.csv", []), ("kept.csv", ["--keep-columns"])):
        command("predict", "out", "input.csv", "--out", name, *options)
        assert idiomsearch.score(name, "sorted.csv")[0]["f1"] == expected
        assert idiomsearch.compare("out", name, split="news")["pairs"][0]["second_f1"] == expected


@pytest.mark.parametrize(
    ("name", "message"), [("task", "this is a folder"), ("task/test.csv", "no row has a label")]
)
def test_a_test_that_cannot_be_one_is_refused(here, name, message):
    with pytest.raises(idiomsearch.InputError, match=message):
        run_inline("space.yaml", out="new", test=name)


def test_a_rare_label_gives_no_score_to_quote(here):
    rows = tiny.make_rows("train", 1200, tiny.NOUNS)
    by_label = [[row for row in rows if row["label"] == label] for label in (0, 1)]
    write("rare.csv", by_label[0][:485] + by_label[1][:15])
    words = "--data", "rare.csv", "--out", "rare", "--set", "collapse_threshold=0"
    printed = " ".join(command("search", "space.yaml", *words).split())
    experiment = idiomsearch.Experiment("rare")
    assert experiment.examples().to_pandas().query("split == 'dev'").label.sum() in (3, 4)
    assert (experiment.ensemble().quote, experiment.ensemble().estimated_interval) == (None, None)
    assert "The score to quote" not in printed and "fewer than 10 literal rows" in printed


def flipped(source, target):
    rows = pd.read_csv(source)
    other = {"literal": "idiomatic", "idiomatic": "literal"}
    rows.assign(label=rows.label.map(other)).to_csv(target, index=False)


def test_a_test_is_its_stored_rows_and_never_another_file_of_its_name(here, monkeypatch, capsys):
    first = run_inline("space.yaml", out="own", test="News.csv").ensemble().holdout_f1
    flipped("News.csv", "News.csv")
    for space, out in (("own", None), ("space.yaml", "own")):
        with pytest.raises(idiomsearch.InputError, match="news data has changed"):
            run_inline(space, out=out, test="News.csv")
    capsys.readouterr()
    again = run_inline("space.yaml", out="own")
    assert "news (a test): 60 rows" in capsys.readouterr().err
    assert again.refit("refit", data="task", executor="inline").ensemble().holdout_f1 == first
    shutil.copy("News.csv", "task/corrected.csv")
    monkeypatch.chdir("task")
    scores = run_inline("../own", test="corrected.csv").ensemble().scores
    assert scores["news"]["f1"] == first and scores["corrected"]["f1"] < 0.5 < first


def test_tests_keep_the_order_in_which_they_were_given(here):
    names = ["z", "fitted_2", "b", "y", "a", "test_c"]
    files = [shutil.copy("News.csv", f"{name}.csv") for name in names]
    assert list(run_inline("out", test=files).ensemble().scores)[:-2] == ["news", "web", *names]


def test_row_numbers_are_not_taken_for_ids(here):
    gold = pd.read_csv("News.csv").assign(id=range(1, 61))
    gold[["id", "label"]].to_csv("gold.csv", index=False)
    gold.sort_values("target").drop(columns="id").to_csv("input.csv", index=False)
    command("predict", "out", "input.csv", "--out", "said.csv")
    with pytest.raises(idiomsearch.InputError, match="neither IDs nor sentences in common"):
        idiomsearch.score("said.csv", "gold.csv")
    run_inline("out", test="input.csv")
    gold.rename(columns={"label": "prediction"})[["id", "prediction"]].to_csv("b.csv", index=False)
    compared = idiomsearch.compare("out", "b.csv", split="input")
    assert "b.csv on input: Its IDs may be only row numbers" in " ".join(compared["caveats"])
