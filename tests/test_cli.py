"""What holds for the command as a whole. Each package's commands are tested beside it."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.experiment.records import Outcome
from tests.search.helpers import make_driver, run_serially, write_space
from tests.tiny import write_task


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name))


def run(*arguments):
    command = [sys.executable, "-m", "idiomsearch", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(app))))
def test_every_commands_help_has_an_example(command):
    text = " ".join(CliRunner().invoke(app, [*command.split(), "--help"]).stdout.split())
    assert f"idiomsearch {command}" in text.partition("Example")[2]


@pytest.mark.parametrize("group", [[], ["data"]])
def test_the_list_of_commands_cuts_no_summary_short(group):
    text = CliRunner().invoke(app, [*group, "--help"], terminal_width=78).stdout
    assert "..." not in text.partition("Commands:")[2]


def test_the_command_line_starts_without_the_heavy_libraries():
    heavy = {"torch", "ray", "transformers", "pyarrow", "pandas", "optuna", "sklearn"}
    code = f"import sys, idiomsearch.cli; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_users_mistake_is_one_line_and_status_2_unless_debugging():
    result = run("spaces", "quik")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == 'No bundled space is called "quik". Did you mean "quick"?\n'
    assert "Traceback" in run("spaces", "quik", "--debug").stderr


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"idiomsearch {project['version']}\n")


def test_a_printed_space_is_the_bundled_one(tmp_path):
    from idiomsearch.config.space_file import load_space

    (tmp_path / "mine.yaml").write_text(CliRunner().invoke(app, ["spaces", "quick"]).stdout)
    assert load_space(tmp_path / "mine.yaml") == load_space("quick")


def test_status_says_when_a_mean_leaves_pruned_seeds_out(tmp_path, backbone):
    file = write_space(tmp_path, backbone, write_task(tmp_path / "data"), {"seed": [0, 1]})
    driver = make_driver(file, tmp_path / "out")
    for status, f1 in (("complete", 0.8), ("pruned", 0.6)):
        outcome = Outcome(status=status, dev_f1=f1)
        driver.experiment.write_trial(driver.launch().trial.model_copy(update={"outcome": outcome}))
    text = CliRunner().invoke(app, ["status", str(tmp_path / "out"), "--details"]).stdout
    assert "Pruned" in text and "the mean of the others is too high" in " ".join(text.split())


def test_status_shows_scores_by_language_and_unstable_configurations(tmp_path, backbone):
    parameters = {"learning_rate": [3e-3, 1e30]}
    file = write_space(tmp_path, backbone, write_task(tmp_path / "data"), parameters)
    trials = run_serially(make_driver(file, tmp_path / "out", reserve_seeds=[49]))
    (good,) = (trial.outcome for trial in trials if trial.status == "complete")

    text = CliRunner().invoke(app, ["status", str(tmp_path / "out"), "--details"]).stdout
    scores = good.dev_f1, good.f1_by_language["EN"], good.f1_by_language["PT"]
    assert " ".join(f"{score:.3f}" for score in scores) in " ".join(text.split())
    assert "unstable" in text
    status = json.loads(CliRunner().invoke(app, ["status", str(tmp_path / "out"), "--json"]).stdout)
    assert (status["state"], status["trials"]) == ("interrupted", {"complete": 1, "collapsed": 2})
