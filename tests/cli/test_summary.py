"""The one screen that ends a search, and that `status` shows."""

import io
import re
import shlex

import pytest
import typer.main
from rich.console import Console

from idiomsearch.cli import app
from idiomsearch.cli.status_view import Overview, print_dry_run, print_summary
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.parts import Part
from idiomsearch.config.space_file import load_space, parse_overrides
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.standings import describe
from idiomsearch.search.dry_run import DryRun
from tests.ensemble.helpers import build
from tests.search.helpers import command
from tests.synthetic import make_experiment


def screen(experiment, width=80):
    console = Console(file=io.StringIO(), width=width)
    print_summary(Overview(experiment), console)
    return console.file.getvalue()


def change_space(experiment, **overrides):
    manifest, code = experiment.manifest(), overrides.pop("code", ())
    space = load_space(manifest.space.model_dump(exclude_defaults=True), overrides, code=code)
    experiment.write_manifest(manifest.model_copy(update={"space": space}))


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_experiment(tmp_path / "Ann's search", proposals=6)


@pytest.mark.parametrize(
    "shape",
    [
        {"proposals": 3, "statuses": ["complete"], "skill": 0},
        {"proposals": 20, "seeds": (0, 1), "expressions": 4, "holdout": 3, "one_shot": True},
        {"proposals": 2, "folds": 2, "hold_out_dev": True, "holdout": 3},
    ],
)
def test_it_fits_one_screen_and_has_the_score_to_quote(tmp_path, monkeypatch, shape):
    monkeypatch.chdir(tmp_path)
    experiment = make_experiment(tmp_path / "experiments" / "mine", **shape)
    record = build(experiment, rules=["capitalised", "pool"])
    score = next(score for score in record.scores.values() if score)
    for width in (80, 100):
        lines = screen(experiment, width).splitlines()
        assert sum(1 + max(0, len(line) - 1) // width for line in lines) < 24
        assert str(score) in next(line for line in lines if "macro F1" in line)
        assert any(line.startswith("The score to quote") for line in lines) == bool(record.quote)
        assert any(line.startswith(Overview(experiment).leaderboard.rows[0][1]) for line in lines)


@pytest.mark.parametrize(
    ("shape", "column", "quote"),
    [
        ({}, "Dev F1", "estimated on dev"),
        ({"folds": 2}, "Cross-validation F1", "estimated on cross-validation"),
        ({"hold_out_dev": True, "holdout": 12}, "Validation F1", "on dev"),
    ],
)
def test_scores_are_named_after_the_rows_that_they_are_of(tmp_path, shape, column, quote):
    experiment = make_experiment(tmp_path, proposals=2, statuses=["complete"], **shape)
    assert column in screen(experiment)
    assert column.lower() in command("ensemble", experiment.root).lower()
    assert f"The score to quote, {quote}:" in screen(experiment)


def test_pruned_configurations_follow_the_complete_ones_with_the_best_first(tmp_path):
    experiment = make_experiment(tmp_path, proposals=5, statuses=["complete", *["pruned"] * 4])
    scores = [trial.outcome.dev_f1 for trial in experiment.trials()]
    expected = [f"{f1:.3f}" for f1 in (scores[0], *sorted(scores[1:], reverse=True))]
    assert scores[1:] != sorted(scores[1:], reverse=True)
    for text in (screen(experiment, 120), command("status", experiment.root, "--details")):
        assert re.findall(r"(?m)t\d+ +(?:complete|pruned) +(\S+)", text) == expected


def test_warnings_are_shown_or_counted_and_the_details_have_them_all(experiment):
    record = build(experiment, rules=["capitalised"])
    short = " ".join(screen(experiment, 100).split())
    assert "The rules exploit" in short and "The fitted score" not in short
    details = " ".join(command("status", experiment.root, "--details").split())
    assert all(caveat in details for caveat in record.caveats)
    assert all(row.method in details for row in read_ensemble(experiment).comparison)


def test_the_next_commands_are_whole_and_name_the_experiment(experiment):
    build(experiment)
    printed = screen(experiment).partition("Next:")[2].splitlines()
    group = typer.main.get_command(app)
    for _, name, *words in map(shlex.split, printed):
        assert words[0] == "Ann's search"
        group.commands[name].make_context(name, words)  # raises if an option is wrong or missing
    assert [line.split()[1] for line in printed] == ["status", "dashboard", "report", "export"]


def test_the_command_that_goes_on_names_the_users_code(experiment):
    part = Part(kind="metric", name="mine", defaults={}, file="/my code/mine.py")
    change_space(experiment, objective="mine", code=[part])
    resume = screen(experiment).partition("run: ")[2].splitlines()[0]
    assert shlex.split(resume)[1:] == ["search", str(experiment.root), "--code", part.file]


def test_the_leaderboard_has_the_objective_the_size_and_the_cost(experiment):
    change_space(experiment, objective="accuracy")
    for trial in experiment.trials():
        measured = {"objective": 0.4321, "size": 277_453_057, "gflops": 6.7891}
        outcome = trial.outcome.model_copy(update=measured)
        experiment.write_trial(trial.model_copy(update={"outcome": outcome}))
    for text in (screen(experiment), command("status", experiment.root, "--details")):
        lines = text.splitlines()
        header, best = lines[(at := next(n for n, x in enumerate(lines) if "GFLOPs" in x)) : at + 2]
        for name, value in {"Dev accuracy": "0.432", "Size": "277M", "GFLOPs": "6.79"}.items():
            assert best[header.index(name) : header.index(name) + len(name)].strip() == value


def test_a_dry_run_gives_the_memory_of_a_trial_on_a_gpu(capsys):
    sizes = {"weights_bytes": 10**9, "cache_bytes": 0, "card_bytes": 17_400_000_000}
    result = DryRun({"train": 9}, 2, 2, cpu_hours=3, gpu_hours=0.1, **sizes)
    print_dry_run(result, as_json=False)
    assert "GPU memory, roughly: 17.4 GB" in capsys.readouterr().out


def test_an_unset_parameter_is_written_as_set_takes_it():
    written = describe(Configuration(), ["train_layers", "markers"])
    assert parse_overrides(written.split()) == {"train_layers": None, "markers": False}
