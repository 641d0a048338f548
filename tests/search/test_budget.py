"""`--budget`, and whole searches of `auto`. Time is a clock that the trials move."""

import time
from types import SimpleNamespace

import pandas as pd
import pytest

from idiomsearch import Experiment, Predictor, run_search
from idiomsearch.config.space_file import load_space
from idiomsearch.errors import IdiomSearchError, InputError, SearchInterrupted
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.search.budget import hardware
from idiomsearch.search.budget.forecast import Forecast
from idiomsearch.search.options import RunOptions
from tests import tiny
from tests.search.helpers import command, run_inline, train_with, write_space
from tests.search.pretend_training import pretend

RANGE = {"learning_rate": {"low": 1e-3, "high": 1e-2}}


@pytest.fixture(autouse=True)
def _fast_machine(monkeypatch):
    monkeypatch.setattr("idiomsearch.models.speed.layer_flops", lambda *_: 1e11)


@pytest.fixture
def clock(monkeypatch):
    """Each trial takes ten minutes. `clock.before` is called as one begins."""
    clock = SimpleNamespace(passed=0, before=lambda job: None)
    moved = SimpleNamespace(monotonic=lambda: time.monotonic() + clock.passed)
    monkeypatch.setattr("idiomsearch.search.clock.time", moved)

    def slowly(job):
        clock.before(job)
        clock.passed += 600
        yield from pretend(job)

    train_with(monkeypatch, slowly)
    return clock


def statuses(experiment):
    return experiment.trials()["status"].to_pylist()


def test_a_spent_budget_finishes_the_search_and_another_goes_on(tmp_path, backbone, task, clock):
    space, out = write_space(tmp_path, backbone, task, RANGE), tmp_path / "out"
    experiment = run_inline(space, out=out, budget="35m")
    assert statuses(experiment) == ["complete"] * 3 + ["interrupted"]
    assert len(experiment.ensemble().members) == 3
    assert work_left(ExperimentFolder(out)).state == "finished"
    assert "4 of 4 proposals" in command("status", out)

    clock.passed = 0
    assert len(run_inline(out).trials()) == 4
    assert work_left(ExperimentFolder(out)).state == "finished"
    assert statuses(run_inline(out, budget="25m")) == ["complete"] * 5 + ["interrupted"]


def test_a_stop_halfway_leaves_an_ensemble(tmp_path, backbone, task, clock):
    def stop(job):
        if job.trial.trial_id == "t0003":
            raise KeyboardInterrupt

    space, out, clock.before = write_space(tmp_path, backbone, task, RANGE), tmp_path / "out", stop
    with pytest.raises(SearchInterrupted):
        run_inline(space, out=out, budget="1h")
    assert Experiment(out).ensemble().members
    assert work_left(ExperimentFolder(out)).state == "interrupted"
    clock.passed, clock.before = 0, lambda job: None
    assert len(run_inline(out).trials()) == 8  # with the stored budget: the sixth is cut off


def test_a_budget_that_ends_before_any_model_is_an_interruption(tmp_path, backbone, task, clock):
    with pytest.raises(SearchInterrupted, match="To go on"):
        run_inline(write_space(tmp_path, backbone, task), out=tmp_path / "out", budget="5m")


def test_what_cannot_finish_is_not_begun(tmp_path, backbone, task, clock):
    first = {"try_first": [{"epochs": 1}], "sampler": "grid"}
    space = write_space(tmp_path, backbone, task, {"epochs": [1, 2, 10**6]}, search=first)
    experiment = run_inline(space, out=tmp_path / "out", budget="2h")
    assert experiment.trials()["epochs"].to_pylist() == [1, 2]
    assert work_left(ExperimentFolder(tmp_path / "out")).state == "finished"


def test_any_space_takes_a_stated_sample_or_refuses(tmp_path, backbone, clock, monkeypatch, caplog):
    def seconds(self, wanted, rows=None):
        return 10 * (self.rows if rows is None else rows)

    monkeypatch.setattr(Forecast, "seconds", seconds)
    space = write_space(tmp_path, backbone, tiny.write_task(tmp_path / "task", train=560))
    with pytest.raises(InputError, match=r"Give at least --budget 5\dm"):
        run_inline(space, out=tmp_path / "out", budget="10m")
    assert not (tmp_path / "out").exists()
    experiment = run_inline(space, out=tmp_path / "out", budget="80m")
    assert "Sample: 300 of the 600 rows" in caplog.text
    counts = experiment.examples().to_pandas()["split"].value_counts().to_dict()
    assert counts == {"train": 280, "dev": 20, "test": 12}
    assert any("sample of at most 300 rows" in text for text in experiment.ensemble().caveats)
    assert run_inline(space, out=tmp_path / "out", budget="9h").examples() == experiment.examples()
    with pytest.raises(InputError, match="the train data has changed"):
        run_inline(out=tmp_path / "out", space=space, overrides={"max_rows": None}, revise=True)


def test_a_short_budget_trains_without_ray(tmp_path, backbone, task):
    run_search(write_space(tmp_path, backbone, task), out=tmp_path / "out", budget="4m", trials=1)
    assert [run.executor for run in ExperimentFolder(tmp_path / "out").manifest().runs] == [
        "inline"
    ]


@pytest.mark.parametrize(
    ("keys", "options", "cards", "nodes"),
    [
        ({"budget": "5m"}, {}, 0, 0),
        ({"budget": None}, {}, 0, 0),
        ({"concurrency": 2}, {}, 0, 0),
        ({"workers": 2}, {}, 0, 0),
        ({}, {"executor": "warm"}, 0, 0),
        ({}, {"address": "auto"}, 0, 0),
        ({}, {"callbacks": (print,)}, 0, 0),
        ({}, {"alongside": print}, 0, 0),
        ({}, {}, 2, 0),
        ({}, {}, 0, 1),
    ],
)
def test_what_calls_for_ray_keeps_it(monkeypatch, keys, options, cards, nodes):
    monkeypatch.setattr("torch.cuda.device_count", lambda: cards)
    monkeypatch.setattr(hardware, "_cluster_nodes", lambda _: [object()] * nodes)
    space, options = load_space("quick", {"budget": "4m"} | keys), RunOptions(**options)
    assert hardware.suited_to_budget(space, options) is options


@pytest.mark.parametrize("written", ["30", "soon", "0m"])
def test_a_budget_needs_a_unit(tmp_path, task, written):
    with pytest.raises(InputError, match=f"--budget {written}: write a time with its unit"):
        run_inline("auto", data=task, out=tmp_path / "out", budget=written)


TUNED = "--set", "variant=base_tuned", "--set", "folds=2"


def auto(backbone, *more):
    given = f"backbone={backbone}", "max_length=64", "keep_layers=1", "learning_rate=[0.01, 0.02]"
    return "search", *(word for key in given for word in ("--set", key)), *more


def test_auto_trains_resumes_and_is_revised(tmp_path, backbone, task):
    search = auto(backbone, "--data", task, "--out", out := tmp_path / "out", *TUNED)
    command(*search, "--trials", 1)
    space = ExperimentFolder(out).manifest().space
    assert space.data.hold_out_dev and space.description.startswith("Auto: 96 training rows")
    assert Experiment(out).ensemble().scores["dev"]["f1"] > 0.7
    assert Predictor.load(out).predict("a truly red door truly", "red door").usage == "idiomatic"

    command(*search, "--trials", 2)
    assert ExperimentFolder(out).manifest().space.variants == space.variants
    assert len(Experiment(out).trials()) == 4
    with pytest.raises(InputError, match="--revise"):
        command(*search, "--set", "dropout=0.2")
    command(*search, "--set", "dropout=0.2", "--revise", "--trials", 3)
    assert 0.2 in Experiment(out).trials()["dropout"].to_pylist()
    (file := tmp_path / "mine.yaml").write_text(command("spaces", out))
    assert load_space(file) == ExperimentFolder(out).manifest().space


def test_a_revision_with_a_larger_budget_adds_larger_models(tmp_path, backbone, task, clock):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Forecast, "has_room", lambda _, configuration: configuration.needs.solved)
        command(*auto(backbone, "--data", task, "--out", out := tmp_path / "out", "--budget", "1h"))
    before = ExperimentFolder(out).manifest().space
    assert list(before.variants) == ["base_probe"]
    clock.passed = 0
    command("search", out, "--budget", "2h", "--revise")
    after = ExperimentFolder(out).manifest().space
    assert list(after.variants) == ["base_probe", "base_head", "base_tuned"]
    assert (after.parameters, after.data) == (before.parameters, before.data)
    assert after.variants["base_probe"] == before.variants["base_probe"]


def rare_task(file):
    rows = pd.DataFrame(tiny.make_rows("train", 1200, tiny.NOUNS))
    rows["label"] = (
        rows["target"].str.contains("plainly").map({True: "literal", False: "idiomatic"})
    )
    literal = rows["label"] == "literal"
    rows = pd.concat([rows[~literal], rows[literal][:20]])
    rows[["mwe", "target", "label"]].to_csv(file, index=False)
    return file


def test_auto_learns_a_label_that_three_rows_in_a_hundred_have(tmp_path, backbone):
    data, out = rare_task(tmp_path / "rare.csv"), tmp_path / "out"
    command(*auto(backbone, "--data", data, "--out", out, "--trials", 2, *TUNED))
    assert Experiment(out).ensemble().estimated_f1 > 0.7


def test_a_rare_label_is_named_as_the_cause_of_collapses(tmp_path, backbone, monkeypatch):
    train_with(monkeypatch, lambda job: pretend(job, "collapsed"))
    space = write_space(tmp_path, backbone, rare_task(tmp_path / "rare.csv"))
    with pytest.raises(IdiomSearchError, match=r"\d% of the rows are literal.*class_weights=true"):
        run_inline(space, out=tmp_path / "out")


def test_a_hard_corpus_spends_little_on_reseeds(tmp_path, backbone, task, monkeypatch):
    jobs = train_with(monkeypatch, lambda job: pretend(job, "collapsed"))
    with pytest.raises(IdiomSearchError, match="data check"):
        command(*auto(backbone, "--data", task, "--out", tmp_path / "out", "--trials", 8))
    reseeds = [job.trial for job in jobs if job.trial.reseed_of]
    assert 0 < len(reseeds) < len(jobs) / 2
    assert not any(trial.configuration.head == "ridge" for trial in reseeds)


def test_a_revised_key_of_auto_holds_for_every_new_trial(tmp_path, backbone, task, clock):
    out, given = tmp_path / "out", {"backbone": backbone, "max_length": 64, "folds": 2}
    run_inline("auto", data=task, out=out, overrides=given, trials=1, budget="9h")
    revised = run_inline(out, overrides={"ridge_penalty": 7}, revise=True, trials=2)
    assert revised.trials()["ridge_penalty"].to_pylist() == [16000, 16000, 7, 7]
    revised = run_inline(out, overrides={"variant": "base_tuned"}, revise=True, trials=3)
    assert revised.trials()["train_layers"].to_pylist()[4:] == [1, 1]


def test_more_budget_goes_past_the_number_of_trials_unless_it_is_too_small(
    tmp_path, backbone, task, clock
):
    space, out = write_space(tmp_path, backbone, task, RANGE), tmp_path / "out"
    run_inline(space, out=out, trials=1)
    with pytest.raises(InputError, match="--budget 1s: that is too little"):
        run_inline(out, budget="1s")
    clock.passed = 0
    assert statuses(run_inline(out, budget="25m")).count("complete") == 3
