from collections import defaultdict

from idiomsearch.experiment.folder import ExperimentFolder
from tests import tiny
from tests.search.helpers import run_inline, train_with, write_space
from tests.search.pretend_training import pretend


def test_a_models_folds_are_kept_or_deleted_together(tmp_path, backbone, monkeypatch):
    def work(job):  # the first fold is the hardest by far
        return pretend(job, f1=0.55 + 0.2 * bool(job.trial.fold) + job.trial.seed / 100)

    train_with(monkeypatch, work)
    monkeypatch.setattr("idiomsearch.search.run.build_ensemble", lambda *_, **__: None)
    monkeypatch.setattr("idiomsearch.search.run.predict_late_sets", lambda *_: False)
    task = tiny.write_task(tmp_path / "task")
    data = {"path": str(task), "folds": 3}
    space = write_space(tmp_path, backbone, task, {"seed": [0, 1, 2, 3]}, data=data)
    run_inline(space, out=tmp_path / "out", trials=1)
    experiment, kept = ExperimentFolder(tmp_path / "out"), defaultdict(list)
    budget = 7 * experiment.trials()[0].outcome.weights_bytes
    run_inline(space, out=tmp_path / "out", overrides={"checkpoint_budget": budget})
    for trial in filter(experiment.has_weights, experiment.trials()):
        kept[trial.seed].append(trial.fold)
    assert kept == {2: [0, 1, 2], 3: [0, 1, 2]}
