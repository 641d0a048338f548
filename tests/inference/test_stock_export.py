"""`export --format transformers`, and the layers that any export leaves out."""

import json
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard
from safetensors.torch import load_file

import idiomsearch
from idiomsearch.errors import InputError
from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment

TOKENS, SEQUENCES = "token-classification", "text-classification"
MEMBERS = [
    ("xlm-roberta", {"keep_layers": 2}, TOKENS),
    ("xlm-roberta", {"keep_layers": 1, "head": "first_token", "input_form": "both"}, SEQUENCES),
    ("bert", {"keep_layers": 2, "markers": True, "input_form": "both"}, TOKENS),
    ("modernbert", {"keep_layers": 2, "input_form": "plain"}, TOKENS),
    ("deberta-v2", {"keep_layers": 2, "train_layers": 1, "input_form": "context"}, TOKENS),
    ("llama", {"keep_layers": 2, "lora_rank": 4, "input_form": "repeat", "markers": True}, TOKENS),
    ("xlm-roberta", {"keep_layers": 1, "pooling": "span+first_token"}, "feature-extraction"),
]
RUNS_THE_CARDS = """
import contextlib, json, os, re, sys
sys.modules["idiomsearch"] = sys.modules["peft"] = None  # importing them is now an error
rows, found = json.load(sys.stdin), {}
for folder in sys.argv[1:]:
    os.chdir(folder)
    lines, defined = re.search(r"```python\\n(.*?)```", open("README.md").read(), re.S)[1], {}
    with contextlib.redirect_stdout(sys.stderr):
        exec(lines, defined)
    if use := defined.get("idiomatic_probability"):
        found[os.path.basename(folder)] = [use(*row) for row in rows]
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def experiment(tmp_path_factory, task):
    folders = {f: tmp_path_factory.mktemp("m") for f, _, _ in MEMBERS}
    for family, folder in folders.items():
        tiny.make_backbone(folder, family)
    (folders["llama"] / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    trials = [{"backbone": str(folders[f]), "learning_rate": 1e-2, **own} for f, own, _ in MEMBERS]
    made = run_experiment(tmp_path_factory.mktemp("families"), task, trials)
    add_ensemble(made)
    return idiomsearch.Experiment(str(made.root))


@pytest.mark.cluster
def test_the_cards_lines_give_the_stored_probabilities(experiment, tmp_path, caplog):
    experiment.export(tmp_path, format="transformers")
    folders = [tmp_path / f"t{number:04d}" for number in range(len(MEMBERS))]
    dev = [row for row in experiment.examples().to_pylist() if row["split"] == "dev"]
    rows = [[row[name] for name in ("target", "mwe", "spans", "previous", "next")] for row in dev]
    rows.append([dev[0]["target"], "no such words", [], "", ""])
    command = [sys.executable, "-c", RUNS_THE_CARDS, *folders]
    found = json.loads(subprocess.check_output(command, input=json.dumps(rows).encode()))

    stored = experiment.predictions().to_pandas().query("split == 'dev'").groupby("trial_id")
    assert len(found) == len(MEMBERS) - 1
    for name, probabilities in found.items():
        expected = list(stored.get_group(name).idiomatic_probability)
        assert probabilities[:-1] == pytest.approx(expected, abs=2e-5), name
        assert 0 < probabilities[-1] < 1
    cards = [ModelCard.load(folder / "README.md") for folder in folders]
    assert [card.data.pipeline_tag for card in cards] == [task for _, _, task in MEMBERS]
    assert (cards[5].data.license, cards[5].data.language) == ("apache-2.0", ["en", "pt"])
    assert "licence couldn't be read" in cards[0].text
    assert "encoder alone" in cards[6].text
    assert "t0006: transformers has no class for its head" in caplog.text
    for folder, (_, own, _) in zip(folders, MEMBERS, strict=True):
        names = " ".join(load_file(folder / "model.safetensors"))
        assert f".{own['keep_layers']}." not in names
        assert "lora" not in names


@pytest.mark.cluster
def test_an_ordinary_export_has_only_the_layers_that_some_member_keeps(experiment, tmp_path):
    experiment.export(tmp_path)
    for folder in (tmp_path / "pretrained").iterdir():
        names = " ".join(load_file(folder / "model.safetensors"))
        assert ".1." in names
        assert ".2." not in names
    dev = experiment.examples().to_pandas().query("split == 'dev'")
    rows = dev[["target", "mwe", "language", "previous", "next"]]
    found = idiomsearch.Predictor.load(tmp_path).predict_many(rows)
    stored = experiment.ensemble().predictions.to_pandas().query("split == 'dev'")
    expected = list(stored.idiomatic_probability)
    assert [each.idiomatic_probability for each in found] == pytest.approx(expected, abs=1e-5)


def test_an_unknown_format_is_refused(trained, tmp_path):
    with pytest.raises(InputError, match='Did you mean "transformers"'):
        idiomsearch.Experiment(str(trained.root)).export(tmp_path, format="transformer")


def test_a_budget_takes_the_best_members_that_fit(trained):
    trials = {trial.trial_id: trial.outcome for trial in trained.trials()}
    tokens = sum(len(f"{r['target']} {r['mwe']}".split()) + 3 for r in tiny.task_rows()[:136]) / 136
    layer = 4 * (32 * 32 + 32) + 2 * 32 * 48 + 48 + 32 + 4 * 32
    assert trials["t0003"].gflops == pytest.approx(2 * 2 * layer * tokens / 1e9)
    budget = 2.5 * trials["t0002"].gflops
    names = [m.name for m in add_ensemble(trained, "cheap", max_gflops=budget).members]
    left = budget - sum(trials[name].gflops for name in names)
    assert names[0] == max(trials, key=lambda name: trials[name].dev_f1)
    assert 0 <= left < min(trials[name].gflops for name in trials.keys() - names)
    with pytest.raises(InputError, match="the cheapest member costs"):
        add_ensemble(trained, "free", max_gflops=1e-9)
