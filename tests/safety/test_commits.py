"""Each write of a command fails in turn. What is left is the old state or the new one."""

import itertools
import shutil
from pathlib import Path

import pytest

import idiomsearch
from idiomsearch.errors import IdiomSearchError, InputError, StorageError
from idiomsearch.experiment.ensembles import member_trials
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.report.ownership import replace_report
from idiomsearch.storage import Location
from tests.safety.helpers import content
from tests.search.helpers import command

pytestmark = pytest.mark.parametrize("killed", [False, True], ids=["failed", "killed"])


def failures(work, folder, killed):
    """Yields after each run of `work` with one write failing. A kill fails all later ones too."""
    Path(folder).mkdir(exist_ok=True)
    shutil.copytree(folder, "before")
    for failing in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree("before", folder)
        writes = itertools.count()

        def write(location, failing=failing, writes=writes):
            if (number := next(writes)) == failing or (killed and number > failing):
                raise StorageError("the disk is full")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Location, "_ask_guard", write)  # each write, move and deletion asks it
            try:
                work()
            except IdiomSearchError as error:
                assert "the disk is full" in str(error)
        if next(writes) <= failing:
            assert failing > 1
            return
        yield


def assert_unmixed(found, old, new, killed):
    """A kill among the last renames may leave out some files of one state, until the next run."""
    if killed:
        assert found.items() <= old.items() or found.items() <= new.items()
    else:
        assert found in (old, new)


def shown(experiment):
    ensemble = idiomsearch.Experiment(experiment).ensemble()
    return ensemble.members, ensemble.fitted_f1, ensemble.predictions


def test_ensemble(project, killed, monkeypatch):
    def build(member):
        command("ensemble", "A", "--member", member)

    def files():
        return {n: c for n, c in content("A").items() if n.startswith(("ensembles", "summary"))}

    monkeypatch.setattr("idiomsearch.ensemble.build.time", type("T", (), {"time": lambda: 2e9}))
    build("t0002")
    new, new_files = shown("A"), files()
    build("t0001")
    old, old_files = shown("A"), files()
    assert old[2] != new[2]
    for _ in failures(lambda: build("t0002"), "A", killed):
        assert shown("A") in (old, new)
        assert_unmixed(files(), old_files, new_files, killed)
        build("t0002")
        assert files() == new_files


def test_a_lender_keeps_the_members_of_whichever_ensemble_is_stored(project, killed):
    shutil.copytree("A", "B")
    command("ensemble", "A", "B", "--member", "B:t0001")
    for _ in failures(lambda: command("ensemble", "A", "B", "--member", "B:t0002"), "A", killed):
        (member,) = shown("A")[0]
        lender = ExperimentFolder("B")
        shutil.rmtree("B/ensembles", ignore_errors=True)
        assert member.removeprefix("B:") in member_trials(lender)
        command("ensemble", "A", "B", "--member", "B:t0001")


@pytest.mark.parametrize("format", ["idiomsearch", "transformers"])
def test_export(project, killed, format):
    def export(out="out"):
        command("export", "A", "--out", out, "--format", format)

    export("whole")
    new = content("whole")
    for _ in failures(export, "out", killed):
        assert_unmixed(found := content("out"), {}, new, killed)
        if "export.json" in found:
            assert found.keys() == new.keys()
        if found != new:
            export()
        assert content("out") == new


def test_report(project, killed):
    first = {"report.html": b"1", "tables.tex": b"1", "tables/old.csv": b"1"}
    second = {"report.html": b"2", "tables.tex": b"2", "figures/new.pdf": b"2"}
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    replace_report(Location("out"), second)
    new = content("out")
    replace_report(Location("out"), first)
    old = content("out")
    for _ in failures(lambda: replace_report(Location("out"), second), "out", killed):
        assert_unmixed(found := content("out"), old, new, killed)
        assert found["notes.txt"] == b"mine"
        replace_report(Location("out"), first)
        assert content("out") == old


def test_predict(project, killed):
    def predict(file="data/dev.csv"):
        command("predict", "X", file, "--out", "out/said.csv", "--force")

    predict()
    new = content("out")
    predict("data/test.csv")
    old = content("out")
    for _ in failures(predict, "out", killed):
        assert content("out") in (old, new)


def test_refit(project, killed):
    def refit(out="F"):
        command("refit", "A", "--all-data", "--out", out)

    command("ensemble", "A", "--member", "t0001")
    refit("whole")
    new = shown("whole")
    for _ in failures(refit, "F", killed):
        try:
            assert shown("F") == new
        except InputError as error:
            assert "no experiment here" in str(error) or "there is no ensemble" in str(error)
        Path("F/lease.json").unlink(missing_ok=True)  # it would have expired
        refit()
        assert shown("F") == new
