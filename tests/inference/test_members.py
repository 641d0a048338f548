import pyarrow.compute as pc
import pytest

from idiomsearch.inference.members import Members
from idiomsearch.inference.spec import open_spec
from idiomsearch.models.classifier import Classifier
from tests.inference.experiments import add_ensemble, run_experiment


def test_frozen_layers_that_members_have_in_common_run_once(tmp_path, task, backbone, monkeypatch):
    shapes = [
        {"keep_layers": 3, "train_layers": 2},
        {"keep_layers": 3, "train_layers": 1},
        {"keep_layers": 2, "train_layers": 1, "head": "exemplar"},
        {"keep_layers": 2, "train_layers": 1, "markers": True},
        {"keep_layers": 2, "train_layers": 0, "learning_rate": 3e-2},
        {"keep_layers": 2, "train_layers": 1, "locality_features": True, "feature_entity": False},
    ]
    trials = [{"backbone": backbone, "evaluations_per_epoch": 1} | shape for shape in shapes]
    experiment = run_experiment(tmp_path, task, trials)
    add_ensemble(experiment)
    computed, compute = [], Classifier.frozen_output

    def counted(model, inputs, done):
        computed.append((done, model.encoder.frozen_layers))
        return compute(model, inputs, done)

    monkeypatch.setattr(Classifier, "frozen_output", counted)
    dev = experiment.examples().filter(pc.field("split") == "dev")
    found = Members(open_spec(experiment.root)).probabilities(dev, lambda rows: None)
    assert computed == [(0, 1), (1, 2)]
    assert len(found) == len(shapes)
    for name, probabilities in found.items():
        stored = experiment.predictions([name]).filter(pc.field("split") == "dev")
        assert probabilities == pytest.approx(stored["idiomatic_probability"].to_numpy(), abs=1e-5)

    monkeypatch.setattr("idiomsearch.models.classifier.HELD_BYTES", 1000)
    unshared = Members(open_spec(experiment.root)).probabilities(dev, lambda rows: None)
    for name, probabilities in found.items():
        assert unshared[name] == pytest.approx(probabilities, abs=1e-5)
