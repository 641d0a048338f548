import json
import math
import shutil
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.config.data import DataSettings
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import standings
from idiomsearch.report.comparison import compare
from idiomsearch.report.site import Site
from tests.data.helpers import write
from tests.ensemble.helpers import build
from tests.report.helpers import predicted, rows_of, table, with_ensemble
from tests.synthetic import make_experiment

WORDS = ("idiomatic", "literal")
SHAPE = {"proposals": 4, "statuses": ["complete"], "holdout": 12}


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    experiment = make_experiment(tmp_path_factory.mktemp("compare") / "good", skill=3, **SHAPE)
    return with_ensemble(with_ensemble(experiment), "single", method="best")


@pytest.fixture
def noise(tmp_path):
    return with_ensemble(make_experiment(tmp_path / "noise", skill=0, seed=1, **SHAPE))


def only(*systems, **options):
    names = [each.root if isinstance(each, ExperimentFolder) else each for each in systems]
    (pair,) = compare(names, **options).pairs
    return pair


def file_of(
    path, experiment, split, header=("ID", "Label"), cells=lambda row: [WORDS[row["label"]]]
):
    return write(path, [header, *([row["id"], *cells(row)] for row in rows_of(experiment, split))])


def test_held_out_rows_come_first_and_dev_is_tested_on_its_estimate(good, noise):
    ours, theirs = read_ensemble(good).scores, read_ensemble(noise).scores
    pair = only(noise, good)
    assert (pair.split, pair.first_f1, pair.second_f1) == (
        "holdout",
        theirs["holdout"].f1,
        ours["holdout"].f1,
    )
    assert pair.interval[0] < pair.difference < pair.interval[1] < 0 < pair.p < 0.05
    assert pair.verdict.startswith(f"{good.root} is better than {noise.root}")
    on_dev = only(noise, good, split="dev")
    assert on_dev.first_f1 == theirs["estimated"].f1 != theirs["fitted"].f1
    assert only(good, noise).interval == pytest.approx([-end for end in pair.interval[::-1]])


@pytest.mark.cluster
def test_searches_of_pure_noise_are_seldom_called_different_whatever_their_size(tmp_path):
    pairs = []
    for number in range(12):
        shape = {"statuses": ["complete"], "skill": 0, "data_seed": number, "unlabelled": ()}
        small = make_experiment(tmp_path / f"a{number}", proposals=2, seed=100 + number, **shape)
        large = make_experiment(tmp_path / f"b{number}", proposals=20, seed=200 + number, **shape)
        pairs.append(only(large, small))
    assert sum(pair.p < 0.05 for pair in pairs) <= 1
    assert sum(pair.difference > 0 for pair in pairs) <= 9  # on fitted labels, nearly all


def test_a_trials_lead_on_dev_is_not_called_better(good, noise):
    pair = only(f"{good.root}:t0001", f"{noise.root}:t0000", split="dev")
    gold = [row["label"] for row in rows_of(good, "dev")]
    assert pair.first_f1 == pytest.approx(
        f1_score(gold, predicted(good, "t0001", "dev"), average="macro")
    )
    assert pair.p < 0.05 and "trained or chose it" in pair.verdict
    assert "is better" in only(f"{good.root}:t0001", f"{noise.root}:t0000").verdict


def test_rows_are_paired_in_any_order_and_where_only_some_are_shared(good, noise):
    before = only(good, noise, split="dev")
    examples = noise.examples()
    noise.write_examples(examples.take(np.random.default_rng(0).permutation(len(examples))))
    assert only(good, noise, split="dev") == before
    noise.write_examples(examples.filter(pc.field("language") == "EN"))
    pair = only(good, noise, split="dev")
    assert pair.first_f1 == read_ensemble(good).scores["estimated"].by_language["EN"]
    assert f"{good.root} on dev: Only 80 of its 160 rows are shared." in map(str, pair.caveats)


def test_rows_with_other_ids_are_paired_by_their_sentence(tmp_path):
    shape = {"proposals": 1, "statuses": ["complete"], "rows_per_expression": 1}
    first, second = (make_experiment(tmp_path / name, **shape) for name in "ab")

    def renamed(rows):
        ids = pa.array([f"x{key}" for key in rows["id"].to_pylist()])
        return rows.set_column(rows.schema.get_field_index("id"), "id", ids)

    second.write_examples(renamed(second.examples()))
    second.predictions_file("t0000").write_table(renamed(second.predictions()))
    pair = only(first, second)
    assert (pair.rows, pair.verdict) == (20, "They give every row the same label.")


@pytest.mark.parametrize(
    ("header", "cells", "labels"),
    [
        (["ID", "Label"], lambda row: [WORDS[row["label"]]], {}),
        (["id", "label"], lambda row: [1 - row["label"]], {"1": "idiomatic", "0": "literal"}),
        (["ID", "Label", "Prediction"], lambda row: ["literal", WORDS[row["label"]]], {}),
        (["ID", "p_idiomatic"], lambda row: [["0,5", "12%"][row["label"]]], {}),
        (["ID", "LiteralProbability"], lambda row: [0.2 + 0.6 * row["label"]], {}),
        (["ID", "Language", "Setting", "Label"], lambda row: ["EN", "zero_shot", row["label"]], {}),
    ],
)
def test_a_file_of_labels_or_probabilities_is_a_system(good, tmp_path, header, cells, labels):
    file = file_of(tmp_path / "theirs.csv", good, "holdout", header, cells)
    pair = only(file, good, reading=DataSettings(labels=labels))
    assert (pair.split, pair.first_f1, pair.caveats[0].kind) == ("holdout", 1, "outside")


def test_of_a_submission_the_experiments_setting_is_read(good, tmp_path):
    lines = [
        f"{row['id']},EN,{setting},{row['label'] ^ (setting == 'one_shot')}\n"
        for setting in ("one_shot", "zero_shot")
        for row in rows_of(good, "holdout")
    ]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("task2_subtaska.csv", "ID,Language,Setting,Label\n" + "".join(lines))
    assert only(tmp_path / "a.zip", good).first_f1 == 1


def test_gold_labels_the_split_that_it_fits(good, tmp_path):
    said = dict(zip(map(str, range(160)), predicted(good, "t0000", "test"), strict=True))
    gold = file_of(tmp_path / "gold.csv", good, "test", cells=lambda row: [WORDS[said[row["id"]]]])
    copy = shutil.copy(gold, tmp_path / "copy.csv")
    pair = only(f"{good.root}:t0000", copy, gold=gold)
    assert (pair.split, pair.first_f1, pair.second_f1) == ("test", 1, 1)
    with pytest.raises(InputError, match="its IDs fit dev and test"):
        only(good, gold)
    assert only(good, gold, split="dev").split == "dev"
    with pytest.raises(InputError, match=r"true labels of test .* --gold"):
        only(good, gold, split="test")


def test_two_files_have_an_interval_only_if_some_file_names_the_expressions(good, tmp_path):
    gold = file_of(tmp_path / "gold.csv", good, "dev")
    wrong = file_of(tmp_path / "a.csv", good, "dev", cells=lambda row: ["literal"])
    right = shutil.copy(gold, tmp_path / "right.csv")
    pair = only(right, wrong, gold=gold)
    assert (pair.interval, pair.p) == (None, None) and "MWE" in pair.verdict
    named = file_of(
        tmp_path / "b.csv", good, "dev", ["ID", "MWE", "Label"], lambda row: [row["mwe"], "literal"]
    )
    assert only(right, named, gold=gold).p < 0.05


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ID,Label\n0,literal\n", 'no prediction for the IDs "1"'),
        ("ID,Label\n0,1\n", "--label"),
        ("ID,Label\n0,literal\n0,literal\n", "row 3: .* also in row 2"),
        ("ID,Label\n0,literal\n1,\n", 'ID "1" has no label'),
        ("ID,Probability\n0,0.3\n", "IdiomaticProbability"),
        (f"ID,IdiomaticProbability\n0,{math.nan}\n", "row 2: .* not a probability"),
    ],
)
def test_a_mistake_in_a_file_is_named(good, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        only(good, write(tmp_path / "theirs.csv", content))


def test_a_mistake_in_a_name_is_named(good, tmp_path):
    other = make_experiment(tmp_path, proposals=1, data_seed=5)
    for systems, options, message in [
        ([good], {}, "at least two"),
        ([good, f"{good.root}:singel"], {}, 'Did you mean "single"'),
        ([good, "nowhere"], {}, "neither an experiment nor a file"),
        ([good, good], {"split": "tset"}, 'Did you mean "test"'),
        ([good, other], {"split": "dev"}, "different true labels"),
    ]:
        with pytest.raises(InputError, match=message):
            only(*systems, **options)


def test_the_command_and_the_page_give_the_same_test_for_every_two_ensembles(good, noise):
    words = ["compare", str(good.root), f"{good.root}:single", str(noise.root), "--split", "dev"]
    result = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    page = table(
        Site([str(good.root), str(noise.root)]).blocks({"view": "experiments"}), "compared_dev"
    )
    assert [(row["First"], row["Second"]) for row in page] == [
        ("good:default", "good:single"),
        ("good:default", "noise:default"),
        ("good:single", "noise:default"),
    ]
    for pair, row in zip(result["pairs"], page, strict=True):
        gap = row["Difference"]
        assert (pair["difference"], pair["interval"]) == (gap.value, [gap.low, gap.high])
        assert (pair["p"], pair["corrected_p"]) == (row["p"].value, row["Corrected p"].value)
    text = CliRunner().invoke(app, words).stdout
    assert all(pair["verdict"] in text for pair in result["pairs"]) and "Holm" in text


def test_four_differing_rows_of_fifty_are_no_proof(tmp_path):
    def file(name, column, wrong):
        rows = [[n, f"term{n} x", WORDS[n % 2 ^ (n < wrong)]] for n in range(50)]
        return write(tmp_path / name, [["ID", "MWE", column], *rows])

    pair = only(file("a.csv", "pred", 0), file("b.csv", "pred", 4), gold=file("g.csv", "label", 0))
    assert pair.p == 0.125 and pair.interval[0] <= 0 and "can't be told apart" in pair.verdict


def test_a_member_named_by_hand_is_judged_as_that_trial_is(good, noise):
    with_ensemble(noise, "named", members=["t0000"])
    weak = make_experiment(noise.root.parent / "weak", skill=-2, seed=2, **SHAPE)
    named, trial = (
        only(f"{noise.root}:{n}", f"{weak.root}:t0000", split="dev") for n in ("named", "t0000")
    )
    assert (named.difference, named.p) == (trial.difference, trial.p) and named.is_significant
    assert "is better" not in named.verdict and "is better" not in trial.verdict
    assert "is better" not in only(good, noise, split="dev").verdict


def test_the_table_of_combiners_has_the_test_that_compare_has(noise):
    rows = [row for row in read_ensemble(noise).comparison if row.against_best]
    for row in rows[::3]:
        for method in (row.method, row.against_best.second):
            with_ensemble(noise, method, method=method)
        pair = only(
            f"{noise.root}:{row.method}", f"{noise.root}:{row.against_best.second}", split="dev"
        )
        assert (pair.interval, pair.p) == (row.against_best.interval, row.against_best.p)


def test_an_ensembles_caveats_stay_with_it(good, noise):
    caveats = read_ensemble(with_ensemble(noise, rules=["pool"])).notes
    said = " ".join(compare([good.root, noise.root]).caveats)
    assert len(caveats) > 1 and all(caveat.sentence in said for caveat in caveats)


def test_a_configuration_is_compared_with_all_its_seeds(tmp_path):
    experiment = make_experiment(tmp_path, seeds=(0, 1, 2), **SHAPE)
    first, second = standings(experiment.trials(), experiment.manifest().space)[:2]
    pair = only(*(f"{experiment.root}:{each.config_id}" for each in (first, second)), split="dev")
    assert (pair.first_f1, pair.second_f1) == pytest.approx((first.score, second.score))


def test_a_set_that_is_too_small_to_quote_is_not_the_one_to_compare_on(tmp_path):
    shape = {"proposals": 2, "statuses": ["complete"], "holdout": 5}
    ours, theirs = (make_experiment(tmp_path / name, seed=ord(name), **shape) for name in "ab")
    record, _ = build(ours), build(theirs)
    assert (record.quote, record.baselines[0].lead.split) == ("estimated", "dev")
    assert compare([ours.root, theirs.root]).pairs[0].split == "dev"
