import json
import re

import pytest
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import read_ensemble
from tests.synthetic import make_experiment


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return make_experiment(tmp_path_factory.mktemp("command"), proposals=4, holdout=3)


def run(experiment, *words):
    arguments = ["ensemble", str(experiment.root), "--estimate-folds", "2", *words]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_it_prints_both_scores_with_and_without_rules_and_every_combiner(experiment):
    lines = run(experiment, "--rule", "pool").splitlines()
    record = read_ensemble(experiment)
    expected = {
        "ensemble +estimated on dev": record.scores["estimated"],
        "ensemble, no rules +estimated on dev": record.without_rules["estimated"],
        "ensemble +fitted on dev": record.scores["fitted"],
        "ensemble +on holdout": record.scores["holdout"],
        "rules only +on dev": record.baselines[1].scores["dev"],
    } | {f"{row.method} ": row.estimated for row in record.comparison}
    for start, score in expected.items():
        assert any(re.match(start, line) and f"{score.f1:.3f}" in line for line in lines), start
    assert any("holdout: It has fewer than 10 expressions (3)" in line for line in lines)
    assert any("looks at other test rows" in line for line in lines)


def test_json_is_the_record_that_the_options_ask_for(experiment):
    options = "--name mine --method best-per-language --top 2 --neighbour gl=en --json"
    record = json.loads(run(experiment, *options.split()))
    assert (record["name"], record["method"]) == ("mine", "best_per_language")
    assert (record["settings"]["top_members"], record["settings"]["neighbours"]) == (
        2,
        {"GL": "EN"},
    )
    assert record["combiners"]["GL"] == record["combiners"]["EN"]


def test_a_folders_name_is_not_read_as_markup(experiment, tmp_path):
    other = make_experiment(tmp_path / "[bold]", proposals=1, holdout=3)
    assert "[bold]:t0000" in run(experiment, str(other.root), "--member", "[bold]:t0000")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--method staker", 'Did you mean "stacker"'),
        ("--rule capitalized", 'Did you mean "capitalised"'),
        ("--member t001", 'Did you mean "t0001"'),
        ("--neighbour GL", "GL=PT"),
        ("--name ../up", "can't be an ensemble's name"),
    ],
)
def test_a_mistake_in_an_option_says_how_to_mend_it(experiment, words, message):
    with pytest.raises(InputError, match=message):
        run(experiment, *words.split())
