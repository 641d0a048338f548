"""The bundled search spaces."""

import pytest

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space_file import bundled_spaces, load_space
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.search.dry_run import dry_run
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.costs import TrialCost
from tests import tiny
from tests.search.helpers import run_inline

# Configurations times seeds, from the papers' own counts.
PAPERS_TRIALS = {
    "hitachi": 2 * 3 * 6 * 10,
    "hitachi-heads": 3 * 10,
    "hitachi-inputs": 4 * 10,
    "hitachi-backbones": 5 * 10,
    "neamer": 7 * 2 * 5,
    "neamer-zero-shot": 2 * 2 * 5,
}
PLANNED_TRIALS = PAPERS_TRIALS | {
    "auto": 20,  # as it is before it is fitted to any data
    "demo": 6,
    "quick": 8,
    "cpu-zero-shot": 3 * 2 * 5,
    "cpu-one-shot": 4 * 3,
    "gpu-zero-shot": (3 * 2 * 2 * 2 + 3) * 3,  # three finalists, and three folds
    "gpu-llm": 8,
    "gpu-one-shot": 3 * 2 * (2 + 1) * 3 + 3 * 3,  # with three finalists
}


@pytest.mark.parametrize("name", bundled_spaces())
def test_every_bundled_space_passes_a_dry_run(name, tmp_path):
    result = dry_run(
        load_space(name, {"budget": None}, data="sample"),
        ExperimentFolder(tmp_path / "out"),
        RunOptions(),
    )
    assert result.trials == PLANNED_TRIALS[name]
    assert result.cpu_hours > result.gpu_hours > 0
    assert not (tmp_path / "out").exists()


def test_lora_lets_seven_billion_weights_fit_a_card(tiny_examples):
    qwen = {"hidden_size": 3584, "intermediate_size": 18944, "num_hidden_layers": 28}
    qwen |= {"num_attention_heads": 28, "num_key_value_heads": 4, "vocab_size": 152064}
    lora, full = (TrialCost(Configuration(lora_rank=r), qwen, tiny_examples, 1) for r in (16, None))
    assert lora.backbone_bytes / 4 == pytest.approx(7.07e9, rel=0.01)  # 7.61 less the output layer
    assert lora.weights_bytes / 4 == 40_370_176
    assert 14e9 < lora.card_bytes < 24e9 < 100e9 < full.card_bytes


def test_a_dry_run_warns_of_a_model_that_it_cannot_reach_and_of_a_missing_gpu(tmp_path):
    import torch

    space = load_space("hitachi", {"backbone": "nobody/nothing", "gpus": 1}, data="sample")
    warnings = dry_run(space, ExperimentFolder(tmp_path), RunOptions()).warnings
    assert 'Model "nobody/nothing" can\'t be downloaded' in warnings[0]
    assert "A search on this machine would stop there" in warnings[0]
    assert torch.cuda.is_available() or "no GPU" in warnings[1]


@pytest.mark.cluster
@pytest.mark.parametrize("name", PAPERS_TRIALS)
def test_a_papers_space_runs_to_its_ensemble_with_a_tiny_model(name, tmp_path, backbone, task):
    overrides = {"backbone": backbone, "keep_layers": 1, "learning_rate": 1e-2, "batch_size": 8}
    overrides |= {"epochs": 6, "seeds": [0], "cpus": 1, "gpus": 0, "concurrency": 1}
    if name == "hitachi":
        overrides["member_threshold"] = 0.6
    if name.startswith("neamer"):
        overrides["tagger"] = tiny.make_backbone(tmp_path / "tagger", tags=["O", "B-LOC", "I-LOC"])
    if name == "neamer":
        entities = tiny.write_entities(tmp_path / "entities.conll")
        overrides |= {"ner_stage": True, "ner_train": entities, "ner_learning_rate": 1e-2}
        overrides["ner_epochs"] = 5
    experiment = run_inline(name, data=task, out=tmp_path / "out", overrides=overrides)

    space, trials = load_space(name, overrides), experiment.trials().to_pandas()
    for parameter in space.searched:
        wanted = {value for domain in space.domains(parameter) for value in domain.landmarks}
        assert set(trials[parameter]) == wanted
    assert "failed" not in set(trials.status)
    assert experiment.ensemble().fitted_f1 > 0.6
    if name.startswith("neamer"):
        assert experiment.examples()["entity"].null_count == 0
    if name == "neamer":
        assert ExperimentFolder(experiment.path).manifest().ner_stages[backbone].entity_f1 > 0.9
