"""A user's own head, feature, loss and metric, from the search to a prediction."""

import json
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import idiomsearch
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.own_code import Code
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Outcome
from idiomsearch.experiment.standings import standings
from tests.own_code import write_examples
from tests.search.helpers import command, run_inline, write_space

SEARCH = {"collapse_threshold": 0, "hopeless_epochs": None, "pruning": False, "sampler": "grid"}
PARAMETERS = {"head": ["span", "attentive"], "attentive__focus": [0, 3], "epochs": 4}
PARAMETERS |= {"loss": "focal", "own_features": ["early"], "early__words": 3, "learning_rate": 1e-2}


@pytest.fixture(scope="module")
def searched(tmp_path_factory, backbone, task):
    folder = tmp_path_factory.mktemp("own")
    head, others = write_examples(folder)
    ran = folder / "ran"
    others.write_text(f"{others.read_text()}\nopen({str(ran)!r}, 'w').close()\n")
    sections = {"search": SEARCH | {"objective": "brier"}, "ensemble": {"method": "mean"}}
    space = write_space(folder, backbone, task, PARAMETERS, **sections)
    flags = "--code", head, "--code", others
    command("search", space, "--out", folder / "out", *flags)
    return SimpleNamespace(out=folder / "out", files=[head, others], flags=flags, ran=ran)


def dev_of(experiment, predictions):
    rows = experiment.examples().to_pandas().query("split == 'dev'")
    return rows.merge(predictions.to_pandas(), on=["split", "id"], suffixes=("", "_predicted"))


def test_own_names_and_parameters_are_searched_and_recorded(searched):
    trials = pd.read_parquet(searched.out / "trials.parquet").query("reseed_of.isna()")
    chosen = sorted(zip(trials["head"], trials.attentive__focus.fillna(-1), strict=True))
    assert chosen == [("attentive", 0), ("attentive", 3), ("span", -1)]
    assert (set(trials.focal__gamma), set(trials.early__words)) == ({2}, {3})
    assert trials.objective.nunique() == 3
    for trial in ExperimentFolder(searched.out).trials():
        names = {"early", "focal", "brier", trial.configuration.head} - {"span"}
        assert {part.name for part in trial.code} == names
        assert all(len(part.checksum) == 64 for part in trial.code)


def test_the_metric_chooses_checkpoints_and_orders_the_leaderboard(searched):
    experiment, trials = (
        idiomsearch.Experiment(searched.out),
        ExperimentFolder(searched.out).trials(),
    )
    dev = dev_of(experiment, experiment.predictions())
    brier = ((dev.idiomatic_probability - (dev.label == 0)) ** 2).groupby(dev.trial_id).mean()
    for trial in trials:
        assert trial.outcome.objective == pytest.approx(-brier[trial.trial_id], abs=1e-6)
        assert trial.outcome.objective == max(e.objective for e in trial.outcome.curve)
    scores = [
        s.scored.objective
        for s in standings(trials, ExperimentFolder(searched.out).manifest().space)
    ]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.cluster
def test_without_the_code_all_that_needs_no_model_works_and_nothing_runs(searched, tmp_path, task):
    searched.ran.unlink(missing_ok=True)
    script = f"""
from tests.search.helpers import command
from idiomsearch.errors import InputError
out, tmp = {str(searched.out)!r}, {str(tmp_path)!r}
assert "attentive" in command("status", out, "--json")
command("ensemble", out, "--name", "vote", "--method", "vote")
command("report", out, "--out", tmp + "/report")
command("export", out, "--out", tmp + "/model")
for words in (
    ["predict", tmp + "/model", {str(task / "dev.csv")!r}, "--out", tmp + "/p.csv"],
    ["search", out],
    ["refit", out, "--all-data", "--out", tmp + "/final"],
):
    try:
        command(*words)
    except InputError as error:
        print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert len(lines) == 3
    assert all(any(f"add --code {file}" in line for file in searched.files) for line in lines)
    assert not searched.ran.exists()
    assert not (tmp_path / "final").exists()
    assert "ttentive: focus" in (tmp_path / "report" / "report.html").read_text()


def test_an_export_predicts_what_was_stored_and_warns_of_changed_code(
    searched, tmp_path, task, caplog
):
    experiment, out = idiomsearch.Experiment(searched.out), tmp_path / "p.csv"
    experiment.export(tmp_path / "model")
    assert "name its file with --code" in (tmp_path / "model" / "README.md").read_text()
    command("predict", tmp_path / "model", task / "dev.csv", "--out", out, *searched.flags)
    stored = dev_of(experiment, experiment.ensemble().predictions).idiomatic_probability
    assert list(pd.read_csv(out).IdiomaticProbability) == pytest.approx(list(stored), abs=1e-4)
    assert "has changed" not in caplog.text

    changed = tmp_path / "changed.py"
    changed.write_text(
        searched.files[0].read_text().replace("feature_width, 1", "feature_width, 2")
    )
    predictor = idiomsearch.Predictor.load(tmp_path / "model", code=[changed, searched.files[1]])
    assert 'The code of the head "attentive" has changed' in caplog.text
    with pytest.raises(InputError, match="give --code the file as it was"):
        predictor.predict("we saw a red moon", "red moon")


MISTAKES = [
    ("self.focus * batch", "self.fokus * batch", r'(?s)attentive.py", line 20, in forward.*fokus'),
    ("import torch\n", "import torhc\n", r'(?s)attentive.py", line 1,.*No module named .torhc'),
    ("def forward(self,", "def forward(self,,", r'(?s)attentive.py", line 18.*SyntaxError'),
    ("[:, 0]  #", "  #", r'head "attentive" gave the shape \[3, 1\] for 3 examples'),
    ("[:, 0]  #", "[:, 0].detach()  #", "nothing can be learnt"),
    ("self.focus = focus", "self.focus = torch.rand(())", "could not be loaded again"),
    ("softmax(1) @", "softmax(1).mul_(2) @", 'head "attentive" has no gradient.*inplace'),
    ("focus=4.0", "focus=None", "focus needs a default"),
    ('@idiomsearch.head("attentive")', "", "marks no head"),
    ('head("attentive")', "head", "A head needs a name"),
    ('head("attentive")', 'head("span")', "is built in"),
    ("len(before.split()) <= words", "None", 'feature "early" gave None for the example with ID 1'),
    ("len(before.split())", "1 / 0", r'(?s)others.py", line 7, in early.*ZeroDivisionError'),
    ("** gamma * plain", "@ plain", r'loss "focal" gave the shape \[\]'),
    ("** 2).mean()", "** 2)", 'metric "brier" gave array'),
]


@pytest.mark.parametrize(("right", "wrong", "message"), MISTAKES)
def test_a_mistake_shows_before_anything_is_written(
    right, wrong, message, tmp_path, backbone, task, monkeypatch
):
    files = write_examples(tmp_path)
    for file in files:
        file.write_text(file.read_text().replace(right, wrong))
    space = write_space(tmp_path, backbone, task, PARAMETERS, search={"objective": "brier"})
    with pytest.raises(InputError, match=message) as raised:
        run_inline(space, out=tmp_path / "out", code=files)
    assert "idiomsearch/" not in str(raised.value)
    assert not (tmp_path / "out").exists()


def test_an_error_in_training_fails_the_trial_with_her_traceback(
    tmp_path, backbone, task, monkeypatch
):
    head, _ = write_examples(tmp_path)
    late = "        assert hidden.requires_grad, 'only now'\n        # hidden has"
    head.write_text(head.read_text().replace("        # hidden has", late))
    space = write_space(tmp_path, backbone, task, {"head": "attentive", "epochs": 1})
    with pytest.raises(idiomsearch.IdiomSearchError, match=r"(?s)attentive.py.*only now"):
        run_inline(space, out=tmp_path / "out", code=head)


def test_a_heads_frozen_parameters_and_buffers_are_stored(tmp_path, backbone, tiny_examples):
    import torch

    from idiomsearch.models.backbone import Backbone
    from idiomsearch.models.classifier import Classifier
    from idiomsearch.models.device import Device
    from idiomsearch.models.inputs import Inputs

    file, _ = write_examples(tmp_path)
    source = file.read_text().replace("hidden_size, 1)", "hidden_size, 1).requires_grad_(False)")
    file.write_text(source.replace("nn.Dropout(dropout)", "nn.BatchNorm1d(hidden_size)"))
    code, pinned, device = Code.load(file), Backbone.pin(backbone), Device.choose(gpu=False)
    configuration = Configuration(backbone=backbone, head="attentive", train_layers=1)
    inputs = Inputs.of(tiny_examples, pinned, configuration, cache=False)
    model = Classifier(pinned, configuration, np.arange(0), device, seed=1, code=code)
    with torch.no_grad():
        model.train()(model.batch(inputs, np.arange(8)))
    weights = model.weights()
    loaded = Classifier.load(pinned, configuration, weights, device, code)
    assert list(loaded.probabilities(inputs)) == list(model.probabilities(inputs))
    del weights["head.dropout.running_mean"]
    with pytest.raises(InputError, match="give --code the file as it was"):
        loaded.set_weights(weights)


def test_a_diverged_trial_does_not_lead_a_rung_of_a_negative_metric(tmp_path, tiny_examples):
    from idiomsearch.training.predictions import scores

    code, dev = Code.load(write_examples(tmp_path)), tiny_examples[96:136]
    diverged = scores(dev, np.full(len(dev), np.nan, np.float32), "brier", code)
    assert Outcome(**diverged).score == -0.25


def test_a_trial_whose_part_a_revision_has_dropped_says_what_it_lacks():
    with pytest.raises(InputError, match=r'needs "attentive".*--code'):
        Code().get("attentive")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"head": "atentive"}, 'unknown head "atentive". Did you mean "attentive"'),
        ({"attentive__fokus": 1}, 'Did you mean "attentive__focus"'),
        ({"attentive__focus": "sharp"}, "attentive__focus can't be 'sharp'"),
        ({"own_features": ["early", "late"]}, 'unknown feature "late"'),
    ],
)
def test_a_space_is_checked_against_the_code(parameters, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_inline({"parameters": parameters}, code=write_examples(tmp_path))


def test_objects_reach_a_process_that_cannot_import_their_module(tmp_path, monkeypatch):
    (tmp_path / "hers.py").write_text(
        "import idiomsearch\ndef twice(x): return 2 * x\n"
        "@idiomsearch.feature('long')\ndef long(b, m, a, l, *, n=1): return twice(n)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    code = Code.load(__import__("hers").long)
    assert code.parts == Code.load(tmp_path / "hers.py").parts
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).get('long')(*'abcd', n=4))"
    assert (
        json.loads(
            subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(code))
        )
        == 8
    )


@pytest.mark.parametrize("objective", ["accuracy", "language_f1"])
def test_the_built_in_objectives_are_scikit_learns(
    objective, tmp_path, backbone, task, monkeypatch
):
    from sklearn.metrics import accuracy_score, f1_score

    space = write_space(tmp_path, backbone, task, search=SEARCH | {"objective": objective})
    experiment = run_inline(space, out=tmp_path / "out")
    last = experiment.trials().to_pylist()[-1]
    dev = dev_of(experiment, experiment.predictions()).query(f"trial_id == '{last['trial_id']}'")
    each = [
        f1_score(d.label, d.label_predicted, average="macro") for _, d in dev.groupby("language")
    ]
    expected = {
        "accuracy": accuracy_score(dev.label, dev.label_predicted),
        "language_f1": np.mean(each),
    }
    assert last["objective"] == pytest.approx(expected[objective])
    with pytest.raises(InputError, match="could not be compared"):
        run_inline(tmp_path / "out", overrides={"objective": "f1"}, revise=True)
