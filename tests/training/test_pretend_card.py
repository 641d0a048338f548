"""The GPU path, with the meta device for a card: see `pretend_card.py`."""

from dataclasses import replace

import pytest
import torch

from idiomsearch.config.heads import HEADS
from idiomsearch.config.ner import NerSettings
from idiomsearch.data.entities import read_corpus
from idiomsearch.data.numbers import own_column, with_column
from idiomsearch.errors import IdiomSearchError
from idiomsearch.inference.trained_backbone import save_encoder
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.heads.span import SpanHead
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.ner.tagger import with_entities
from idiomsearch.models.weights import read_tensors
from idiomsearch.storage import Location
from idiomsearch.training.loop import train
from idiomsearch.training.ner_stage import run_ner_stage
from idiomsearch.training.relatedness_stage import with_relatedness
from tests import tiny
from tests.inference.experiments import run_experiment
from tests.training import pretend_card

OPTIONS = [
    *[{"head": head, "locality_features": True} for head in HEADS if head != "ridge"],
    {"pooling": "span+expression", "average_decay": 0.9, "precision": "fp16", "markers": True},
    {"pooling": "span+first_token", "train_layers": 1, "reinit_layers": 1, "layer_decay": 0.5},
    {"rdrop": 1, "class_weights": True, "one_shot_weight": 2, "checkpoint_per_language": True},
    {"head": "exemplar", "adversarial": 1, "precision": "fp16", "train_layers": 1},
    {"train_layers": 0, "max_grad_norm": None, "precision": "fp32", "input_form": "both"},
    {"train_layers": 0, "head": "exemplar"},
    {"flash_attention": True},
]


@pytest.fixture
def card(monkeypatch):
    with pretend_card.install(monkeypatch) as card:
        yield card


def job_for(root, backbone, flash_attention=False, **parameters):
    space = {"resources": {"resume_seconds": 0, "flash_attention": flash_attention}}
    parameters = {"keep_layers": 2, "feature_entity": False} | parameters
    sizes = {"epochs": 1, "batch_size": 48, "evaluation_steps": 1}
    job = tiny.make_job(root, backbone, space=space, **sizes, **parameters)
    return replace(job, gpu=True)


def train_resume_and_load(job, examples, monkeypatch):
    # Made-up values predict one class. The trial must still write its weights and predictions.
    monkeypatch.setattr("idiomsearch.training.stopping.final_collapse", lambda *arguments: None)
    steps = [1] if job.trial.configuration.needs.solved else [1, 2]
    if len(steps) > 1:
        next(train(job, examples))
    job = replace(job, trial=job.trial.model_copy(update={"attempt": "002-b"}))
    (outcome,) = train(job, examples)
    assert (outcome.status, outcome.device, outcome.fallback) == ("complete", "Pretend card", None)
    assert [evaluation.step for evaluation in outcome.curve] == steps

    configuration = job.trial.configuration
    weights = read_tensors(job.experiment.weights_file(job.trial, outcome.checkpoints["*"].step))
    ids = {name: torch.arange(len(w)) + 2 for name, w in weights.items() if "trained_ids" in name}
    model = Classifier.load(job.backbone, configuration, weights | ids, Device.choose())
    inputs = Inputs.of(examples.slice(0, 5), job.backbone, configuration, cache=False)
    assert len(model.probabilities(inputs)) == 5


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_trial_trains_scores_saves_and_resumes(
    options, backbone, tiny_examples, tmp_path, card, monkeypatch
):
    train_resume_and_load(job_for(tmp_path, backbone, **options), tiny_examples, monkeypatch)


@pytest.mark.parametrize("head", ["span", "span_prediction", "ridge"])
def test_so_does_one_with_relatedness_and_own_columns(
    head, backbone, tiny_examples, tmp_path, card, monkeypatch
):
    examples, _ = with_relatedness(tiny_examples, backbone, Backbone.pin(backbone), None, {}, 1)
    examples = with_column(examples, own_column("rating"), [range(len(examples))])
    job = job_for(tmp_path, backbone, head=head, relatedness=backbone, feature_columns="rating")
    train_resume_and_load(job, examples, monkeypatch)


def test_so_does_one_that_starts_from_a_trained_model(
    backbone, tiny_examples, tmp_path, monkeypatch
):
    data = tiny.write_task(tmp_path / "task")
    first = run_experiment(tmp_path / "first", data, [{"backbone": backbone, "keep_layers": 2}])
    save_encoder(f"{first.root}:t0000", tmp_path / "saved", trust_remote_code=False)
    with pretend_card.install(monkeypatch):
        job = job_for(tmp_path, str(tmp_path / "saved"))
        train_resume_and_load(job, tiny_examples, monkeypatch)


@pytest.mark.parametrize(
    "family", ["xlm-roberta", "modernbert", "deberta-v2", "rembert", "llama", "qwen2", "qwen3"]
)
@pytest.mark.parametrize("lora_rank", [None, 2])
def test_so_does_each_family_on_cached_layers(
    family, lora_rank, backbones, tiny_examples, tmp_path, card, monkeypatch
):
    card.steps_may_read = family != "xlm-roberta"  # transformers looks at the attention mask
    # The meta device has no autocast, which half-precision weights need.
    parameters = {"train_layers": 1, "lora_rank": lora_rank, "precision": "fp32"}
    job = job_for(tmp_path, backbones(family), input_form="repeat", **parameters)
    train_resume_and_load(job, tiny_examples, monkeypatch)


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
def test_tagger_and_ner_stage(backbone, tiny_examples, tmp_path, card, monkeypatch):
    tagger = Backbone.pin(tiny.make_backbone(tmp_path / "tagger", "bert", tags=["O", "B-LOC"]))
    assert with_entities(tiny_examples, tagger, cache=False)["entity"].null_count == 0
    # Moving a module between the meta device and a real one needs new parameters.
    monkeypatch.setattr(torch.__future__, "get_overwrite_module_params_on_conversion", lambda: True)
    corpus = read_corpus([tiny.write_entities(tmp_path / "ner.conll", 20)], [])
    settings, root = NerSettings(ner_epochs=1), Location(tmp_path)
    stage = run_ner_stage(Backbone.pin(backbone), corpus, settings, root, 1)
    assert (tmp_path / stage.folder / "model.safetensors").exists()


def test_no_model_takes_kernels_from_the_hub(tmp_path):
    backbone = Backbone.pin(tiny.make_backbone(tmp_path, "bert", tags=["O", "B-LOC"]))
    assert not backbone.model().use_kernels
    assert not backbone.token_classifier().use_kernels


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda scores: scores + torch.zeros(len(scores)), "mixes devices"),
        (lambda scores: scores + scores.sum().item(), "a step reads the card"),
        (lambda scores: scores + scores.detach().cpu().sum(), "a step reads the card"),
    ],
)
def test_a_planted_fault_is_caught(
    fault, message, backbone, tiny_examples, tmp_path, card, monkeypatch
):
    forward = SpanHead.forward
    monkeypatch.setattr(SpanHead, "forward", lambda *arguments: fault(forward(*arguments)))
    with pytest.raises(AssertionError, match=message):
        next(train(job_for(tmp_path, backbone), tiny_examples))


@pytest.mark.parametrize("place", ["torch.zeros_like", "torch.optim.AdamW.step"])
def test_lack_of_memory_that_no_smaller_batch_mends_is_explained(
    place, backbone, tiny_examples, tmp_path, card, monkeypatch
):
    def full(*arguments, **keywords):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(place, full)
    with pytest.raises(IdiomSearchError, match=r"held 3.5 GB.* 4.0 GB of the card's 16.0 .*Lower"):
        next(train(job_for(tmp_path, backbone), tiny_examples))
