import pytest

from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    return tiny.write_task(tmp_path_factory.mktemp("task"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, task, backbone, backbones):
    """Every head, on two backbones. Its default ensemble is the mean of them all."""
    tagger = tiny.make_backbone(tmp_path_factory.mktemp("tagger"), "bert", tags=["O", "B-LOC"])
    trials = [
        {"backbone": backbone, "pooling": "span+expression", "checkpoint_per_language": True},
        {"backbone": backbones("bert"), "head": "first_token", "input_form": "both", "epochs": 6},
        {"backbone": backbone, "head": "span_prediction", "epochs": 12, "evaluations_per_epoch": 1},
        {
            "backbone": backbones("bert"),
            "head": "neamer",
            "keep_layers": 2,
            "train_layers": 2,
            "epochs": 6,
        },
    ]
    experiment = run_experiment(tmp_path_factory.mktemp("trained"), task, trials, tagger=tagger)
    add_ensemble(experiment)
    return experiment
