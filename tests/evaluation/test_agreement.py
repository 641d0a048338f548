"""The terminal, the API, the page, the report and the card give one score and one difference."""

import csv
import json
import random
from html import unescape

import pytest
from sklearn.metrics import f1_score

import idiomsearch
from idiomsearch.experiment.caveats import Caveat
from idiomsearch.inference.model_card import model_card
from idiomsearch.inference.spec import Spec, Training, TrialModel
from idiomsearch.report.site import Site
from tests.ensemble.helpers import build
from tests.report.helpers import Parsed, table
from tests.search.helpers import command
from tests.synthetic import make_experiment


def random_experiments(folder, seed):
    """Two searches on the same data, each with an ensemble."""
    rng = random.Random(seed)
    folds, holdout = rng.choice([None, 2]), rng.choice([0, 7, 14])
    data = {
        "expressions": rng.choice([8, 12, 30]),
        "rows_per_expression": rng.choice([3, 8]),
        "languages": rng.choice([("EN",), ("EN", "PT")]),
        "one_shot": rng.random() < 0.3,
        "hold_out_dev": bool(holdout) and rng.random() < 0.5,
        "data_seed": seed,
    }
    for name in "ab":
        search = {"proposals": rng.randint(1, 4), "seeds": rng.choice([(0,), (0, 1)])}
        search |= {"skill": rng.choice([0.3, 2]), "seed": rng.randrange(99)}
        experiment = make_experiment(folder / name, folds=folds, holdout=holdout, **data | search)
        method, rules = rng.choice(["auto", "vote", "stacker"]), rng.choice([[], ["capitalised"]])
        yield experiment, build(experiment, method=method, rules=rules)


def card_of(record):
    reading = {"columns": {}, "language": None, "span_format": None}
    training = Training(**reading, rows_by_language={}, expressions=())
    model = {"source": "", "revision": "", "origin": ""}
    trial = {"fold": None, "configuration": {}, "backbone": model, "tagger": None}
    trials = [
        TrialModel(member=m.name, checkpoints={}, weights={}, **trial) for m in record.members
    ]
    return model_card(Spec(ensemble=record, training=training, trials=trials))


def words(text):
    return " ".join(unescape(text).replace("\\", "").split())


def rows(file):
    return list(csv.DictReader(file.read_text().splitlines()))


@pytest.mark.parametrize("seed", range(8))
def test_every_place_agrees(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("idiomsearch.report.folder.render_figure", lambda plot: {})
    (home, record), _ = random_experiments(tmp_path, seed)
    command("report", "a", "b", "--out", "report")
    site, ensemble = Site(["a", "b"]), idiomsearch.Experiment("a").ensemble()
    score = ensemble.scores[key := ensemble.quote or next(iter(ensemble.scores))]

    stored = ensemble.predictions.to_pandas()
    joined = (
        home.examples().to_pandas().merge(stored[stored.split == score["set"]], on=["split", "id"])
    )
    said = joined["estimated_label" if key == "estimated" else "label_y"]
    assert score["f1"] == pytest.approx(f1_score(joined.label_x, said, average="macro"))
    assert (
        json.loads(command("status", "a", "--json"))["ensemble"]["scores"][key]["f1"] == score["f1"]
    )
    shown = f"{score['f1']:.3f}"
    if score["low"] is not None:
        shown += f" [{score['low']:.3f}, {score['high']:.3f}]"
    places = [
        command("status", "a", "--details"),
        Parsed(site.view({"experiment": "a", "view": "ensemble"})).text,
        (tmp_path / f"report/tables/experiments_{score['set']}.md").read_text(),
        card_of(record),
    ]
    for place in map(words, places):
        assert shown in place
    for place in map(words, (*places[:2], places[3])):
        assert all(caveat in place for caveat in ensemble.caveats)
    in_report = rows(tmp_path / "report/experiments/a/tables/scores.csv")[
        list(ensemble.scores).index(key)
    ]
    assert float(in_report["Macro F1"]) == score["f1"]
    assert (ensemble.quote is not None) == ("The score to quote" in command("status", "a"))

    (pair,) = (compared := idiomsearch.compare("a:default", "b:default"))["pairs"]
    assert (pair["split"], pair["first_f1"]) == (score["set"], score["f1"])
    low, high = pair["interval"]
    terminal = words(command("compare", "a:default", "b:default"))
    assert (
        f"{pair['difference']:+z.3f} difference, 95% interval {low:+z.3f} to {high:+z.3f}"
        in terminal
    )
    name = f"compared_{pair['split']}"
    (on_page,) = table(site.blocks({"view": "experiments"}), name)
    (in_report,) = rows(tmp_path / f"report/tables/{name}.csv")
    figures = ["Difference", "Difference low", "Difference high", "p"]
    assert [float(in_report[f]) for f in figures] == [pair["difference"], low, high, pair["p"]]
    assert (on_page["Difference"].value, on_page["p"].value) == (pair["difference"], pair["p"])
    page = Parsed(site.view({"view": "experiments"})).text
    for place in map(words, (terminal, page, (tmp_path / f"report/tables/{name}.md").read_text())):
        assert all(text in place for text in compared["caveats"])
    assert pair["verdict"] in terminal
    assert on_page["Verdict"] == in_report["Verdict"]
    assert (on_page["Verdict"] in ("better", "worse")) == ("is better than" in pair["verdict"])
    assert all(Caveat(**own).sentence in " ".join(pair["caveats"]) for own in score["caveats"])


def test_a_member_has_one_weight(tmp_path):
    experiment = make_experiment(tmp_path, proposals=3, statuses=["complete"])
    record = build(experiment, method="mean")
    shown = table(Site([str(tmp_path)]).blocks({"view": "ensemble"}), "weights")
    assert [row["Weight"].main for row in shown] == ["0.333"] * 3
    for text in (command("status", tmp_path, "--details"), card_of(record)):
        assert (
            sum(line.startswith(("t0", "| t0")) and "0.333" in line for line in text.splitlines())
            == 3
        )
