import json
import statistics

import pytest
from sklearn.metrics import f1_score

from idiomsearch.errors import InputError
from idiomsearch.tables.table import Number, cell_text
from tests.report.helpers import predicted, rows_of, with_ensemble
from tests.search.helpers import command
from tests.synthetic import make_experiment


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder, shape = tmp_path_factory.mktemp("main") / "mine", {"holdout": 30, "seeds": (0, 1, 2)}
    made = make_experiment(folder, proposals=2, statuses=["complete"], **shape)
    examples = made.examples()
    rows = examples.to_pylist()
    seen = [row for row in rows if row["split"] == "holdout"][:80:8]
    more = [
        row | {"split": "train", "role": "train", "target": f"{row['target']} Yes."} for row in seen
    ]
    made.write_examples(examples.from_pylist(more + rows, examples.schema))
    return with_ensemble(made)


def write_predictions(file, rows, labels):
    words = (("idiomatic", "literal")[label] for label in labels)
    lines = [f"{row['id']},{row['mwe']},{word}" for row, word in zip(rows, words, strict=True)]
    file.write_text("\n".join(["ID,MWE,Prediction", *lines]))
    return file


def printed(*words):
    tables = json.loads(command("report", *words, "--json"))
    columns = tables["main"]["columns"]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {row["System"]: row for row in rows}, tables


def test_every_figure_of_the_main_table_agrees_with_scikit_learn(experiment, tmp_path):
    rows = rows_of(experiment, "holdout")
    gold = [row["label"] for row in rows]
    said = [label if n % 3 else 0 for n, label in enumerate(gold)]
    table, _ = printed(experiment.root, write_predictions(tmp_path / "llm.csv", rows, said))
    names = ["majority class", "rules only", "llm.csv", "best configuration, 3 seeds"]
    assert list(table) == [*names, "ensemble default"]
    assert [table["llm.csv"][key] for key in ("Holdout", "seen", "unseen")] == pytest.approx(
        [
            f1_score(gold[part], said[part], average="macro")
            for part in map(slice, (0, 0, 80), (240, 80, 240))
        ]
    )
    by_label = [table["llm.csv"][name] for name in ("idiomatic", "literal")]
    assert by_label == pytest.approx(f1_score(gold, said, average=None))
    trials = experiment.trials()
    best = max((trials[:3], trials[3:]), key=lambda own: sum(t.outcome.dev_f1 for t in own))
    each = [
        f1_score(gold, predicted(experiment, t.trial_id, "holdout"), average="macro") for t in best
    ]
    assert table[names[-1]]["Holdout"] == pytest.approx(statistics.fmean(each))
    assert table[names[-1]]["Holdout sd"] == pytest.approx(statistics.stdev(each))


def test_a_mark_needs_a_corrected_p_under_five_percent(experiment, tmp_path):
    rows = rows_of(experiment, "holdout")
    oracle = write_predictions(tmp_path / "oracle.csv", rows, [row["label"] for row in rows])
    table, tables = printed(experiment.root, oracle)
    assert (table["oracle.csv"]["Holdout mark"], table["majority class"]["Holdout mark"]) == (
        "‡",
        "†",
    )
    tests = tables["main_tests"]["columns"]
    for name, p, corrected in zip(tests["System"], tests["p"], tests["Corrected p"], strict=True):
        assert corrected >= p and bool(table[name]["Holdout mark"]) == (corrected < 0.05)
    assert "A file doesn't say" in tables["main"]["caption"]


def test_a_file_that_predicts_only_the_set_that_chose_brings_that_set_in(experiment, tmp_path):
    rows = rows_of(experiment, "dev")
    table, tables = printed(experiment.root, write_predictions(tmp_path / "a.csv", rows, [0] * 160))
    assert table["a.csv"]["Holdout"] is None and table["a.csv"]["Dev"] > 0
    assert "chose on these rows" in tables["main"]["caption"]


@pytest.mark.parametrize(
    ("split", "count", "message"), [("holdout", 200, "no prediction for"), ("test", 160, "--gold")]
)
def test_a_file_that_fits_no_labelled_set_is_refused(experiment, tmp_path, split, count, message):
    file = write_predictions(tmp_path / "a.csv", rows_of(experiment, split)[:count], [0] * count)
    with pytest.raises(InputError, match=message):
        command("report", experiment.root, file, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_no_number_is_minus_zero():
    assert cell_text(Number(-1e-4, low=-2e-4, high=-1e-9)) == "0.000 [0.000, 0.000]"
