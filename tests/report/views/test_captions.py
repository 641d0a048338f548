"""The paper's views say what is true of this experiment, and enough to repeat it."""

import shlex

import pytest
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.parts import Part
from idiomsearch.experiment.ensembles import ensemble_folder, read_ensemble
from idiomsearch.experiment.manifest import SpaceChange
from idiomsearch.report.site import Site, captioned
from idiomsearch.tables.render import caption, to_latex
from idiomsearch.tables.table import cell_text
from tests.report.helpers import table, view, with_ensemble
from tests.synthetic import make_experiment

SAME = "All other hyperparameters are the same"


def configured(folder, *parameters):
    """A complete trial for each set of parameters. The first is the best."""
    experiment = make_experiment(folder, proposals=len(parameters), statuses=["complete"])
    ranked = sorted(experiment.trials(), key=lambda trial: -trial.outcome.dev_f1)
    for trial, values in zip(ranked, parameters, strict=True):
        made = Configuration(**values)
        changes = {"configuration": made, "config_id": made.config_id}
        experiment.write_trial(trial.model_copy(update=changes))
    return experiment


def named(blocks, name):
    return next(block for block in blocks if getattr(block, "name", "") == name)


def test_a_head_that_is_the_best_of_three_poolings_is_not_called_equal(tmp_path):
    poolings = [{"pooling": p} for p in ("span+expression", "span", "span+first_token")]
    blocks = view(configured(tmp_path, *poolings, {"head": "first_token"}), "tables")
    note = named(blocks, "by_head").note
    assert "span is the best of 3 configurations on dev (pooling = span+expression)" in note
    assert SAME not in note


def test_the_users_own_heads_and_parameters_are_in_the_tables(tmp_path):
    mine = [{"head": "mine", "mine__size": size} for size in (8, 4)]
    focal = [{"loss": "focal", "focal__gamma": gamma} for gamma in (2.0, 0.5)]
    blocks = view(configured(tmp_path, *(m | focal[0] for m in mine), *focal), "tables")
    assert [row["Head"] for row in table(blocks, "by_head")] == ["mine", "span"]
    assert "best of 2 configurations on dev (mine__size = 8)" in named(blocks, "by_head").note
    shown = [(row["Mine: size"], cell_text(row["Focal: gamma"])) for row in table(blocks, "models")]
    assert shown == [(8, "2"), (4, "2"), (None, "2"), (None, "0.5")]


def test_a_caption_names_the_experiment_and_nothing_that_is_not_shown(tmp_path):
    site = Site([str(configured(tmp_path / "my_run", {}, {"head": "first_token"}).root)])
    route, results = {"view": "tables"}, site.watchers["my_run"].results()
    blocks = site.blocks(route)
    exported = {
        name: captioned(named(blocks, name), results, route, blocks)
        for name in ("by_head", "by_head_dev", "success")
    }
    assert SAME in exported["by_head"].note
    assert r"\label{tab:my-run-by-head}" in to_latex(exported["by_head"])
    for words in map(caption, exported.values()):
        assert "(experiment my_run)" in words
        assert not any(absent in words for absent in ("deviation", "pruned", "failed"))


def test_the_commands_say_when_they_repeat_only_the_last_version_of_a_space(tmp_path):
    experiment = configured(tmp_path, {})
    manifest = experiment.manifest()
    change = SpaceChange(made_at=0, after_trials=1, changes=(), earlier_space=manifest.space)
    experiment.write_manifest(manifest.model_copy(update={"space_changes": (change,)}))
    script = named(view(experiment, "reproducibility"), "commands.sh").text
    assert script.startswith("# The space was revised")


def test_the_commands_say_that_a_data_path_may_need_changing(tmp_path):
    experiment = configured(tmp_path, {})
    manifest = experiment.manifest()
    data = manifest.space.data.model_copy(update={"path": "semeval2022"})
    space = manifest.space.model_copy(update={"data": data})
    experiment.write_manifest(manifest.model_copy(update={"space": space}))
    assert "each data path" in named(view(experiment, "reproducibility"), "commands.sh").text


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded") / "my run"
    experiment = make_experiment(folder, proposals=4, statuses=["complete"], holdout=6)
    settings = {"top_members": 2, "rules": ["capitalised"], "neighbours": {"GL": "EN"}}
    return with_ensemble(experiment, "other", ensemble_seed=7, **settings)


def test_an_ensemble_with_its_own_seed_has_one_interval(seeded):
    stored, row = read_ensemble(seeded, "other").scores, table(view(seeded, "tables"), "systems")[1]
    assert (row["Dev"].low, row["Dev"].high) == (stored["fitted"].low, stored["fitted"].high)
    assert (row["Holdout"].low, row["Holdout"].high) == (
        stored["holdout"].low,
        stored["holdout"].high,
    )


def test_captions_admit_a_small_split_and_a_value_that_had_no_rival(seeded):
    mistakes = view(seeded, "mistakes", split="holdout")
    assert "fewer than 10 expressions (6)" in caption(named(mistakes, "by_language_holdout"))
    assert "Only one backbone was tried" in named(view(seeded, "tables"), "by_backbone").note


def test_a_difference_has_one_interval_in_the_paper_and_in_compare(tmp_path, seeded):
    experiment = make_experiment(tmp_path, proposals=3, statuses=["complete"], holdout=12)
    for name, method in (("default", "mean"), ("single", "best")):
        with_ensemble(experiment, name, method=method, ensemble_seed=7)
    site = Site([str(experiment.root), str(seeded.root)])
    in_paper = table(site.blocks({"view": "tables"}), "paired_holdout")[0]
    compared = table(site.blocks({"view": "experiments"}), "compared_holdout")[0]
    assert (in_paper["Difference"], in_paper["p"]) == (compared["Difference"], compared["p"])


def test_the_listed_command_builds_the_same_ensemble_again(seeded, monkeypatch):
    before = read_ensemble(seeded, "other")
    command = named(view(seeded, "reproducibility"), "commands.sh").text.splitlines()[1]
    ensemble_folder(seeded, "other").delete()
    monkeypatch.chdir(str(seeded.root.parent))
    CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    after = read_ensemble(seeded, "other")
    assert after.model_copy(update={"created_at": before.created_at}) == before


def test_the_notice_of_an_old_ensemble_has_a_command_that_keeps_its_settings(tmp_path):
    experiment = make_experiment(tmp_path / "my run", proposals=2, statuses=["complete"])
    before = read_ensemble(with_ensemble(experiment, "voted", method="vote"), "voted")
    late = experiment.trials()[0].model_copy(update={"ended_at": before.created_at + 1e-3})
    experiment.write_trial(late)
    command = view(experiment, "ensemble")[1].text.partition("run: idiomsearch ")[2]
    assert command.endswith("my run' --name voted --method vote --estimate-folds 2")
    CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    after = read_ensemble(experiment, "voted")
    assert after.settings == before.settings and after.created_at > late.ended_at


def test_reproducibility_names_the_objective_the_budget_and_the_users_code(tmp_path):
    experiment = with_ensemble(make_experiment(tmp_path, proposals=2, statuses=["complete"]))
    manifest, file = experiment.manifest(), ensemble_folder(experiment, "default") / "ensemble.json"
    part = Part(kind="metric", name="recall", defaults={}, file="/my code.py", checksum="ab" * 32)
    search = manifest.space.search.model_copy(update={"objective": "recall"})
    space = manifest.space.model_copy(update={"code": (part,), "search": search})
    experiment.write_manifest(manifest.model_copy(update={"space": space}))
    record = read_ensemble(experiment)
    settings = record.settings.model_copy(update={"max_gflops": 2.5})
    file.write_bytes(record.model_copy(update={"settings": settings}).model_dump_json().encode())

    blocks = view(experiment, "reproducibility")
    assert {"Item": "Objective", "Value": "recall"} in table(blocks, "search")
    assert [(r["File"], r["SHA-256"]) for r in table(blocks, "code")] == [
        ("/my code.py", "ab" * 32)
    ]
    assert any("max_gflops: 2.5" in row["Value"] for row in table(blocks, "ensembles"))
    search, ensemble = named(blocks, "commands.sh").text.splitlines()
    assert search.endswith("--code '/my code.py'")
    assert "--max-gflops 2.5" in ensemble
