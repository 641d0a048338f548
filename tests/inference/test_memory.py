"""Members on a simulated card: the CPU as `cpu:0`, whose memory is counted and can run out."""

import gc
import weakref
from types import SimpleNamespace

import pyarrow.compute as pc
import pytest
import torch

from idiomsearch.errors import IdiomSearchError
from idiomsearch.inference import memory
from idiomsearch.inference.members import Members
from idiomsearch.inference.spec import open_spec
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.ner import tagger
from tests.inference.experiments import add_ensemble, run_experiment

PLACE = torch.device("cpu", 0)


class Card:
    def __init__(self):
        self.size, self.used, self.loads, self.frozen_passes = 10**9, 0, 0, 0

    def hold(self, tensor):
        if self.used + tensor.nbytes > self.size:
            raise torch.OutOfMemoryError("CUDA out of memory")
        copy = tensor.clone()
        self.used += copy.nbytes
        weakref.finalize(copy.untyped_storage(), self.release, copy.nbytes)
        return copy

    def release(self, size):
        self.used -= size


@pytest.fixture
def card(monkeypatch):
    card, to, load, frozen = Card(), torch.Tensor.to, Classifier.load, Classifier.frozen_output

    def moved(tensor, *arguments, **options):
        is_sent = arguments and arguments[0] == PLACE
        return card.hold(tensor) if is_sent else to(tensor, *arguments, **options)

    def loaded(*arguments):
        card.loads += 1
        return load(*arguments)

    def frozen_output(model, *given):
        card.frozen_passes += 1
        return frozen(model, *given)

    def choose(precision="auto", *, gpu=None, share=1):
        return Device(torch.device("cpu") if gpu is False else PLACE, "fp32")

    monkeypatch.setattr(torch.Tensor, "to", moved)
    monkeypatch.setattr(Classifier, "load", loaded)
    monkeypatch.setattr(Classifier, "frozen_output", frozen_output)
    monkeypatch.setattr(Device, "choose", choose)
    monkeypatch.setattr(Device, "is_gpu", property(lambda device: device.place == PLACE))
    for name, answer in {
        "mem_get_info": lambda place: (card.size - card.used, card.size),
        "memory_allocated": lambda place: card.used,
        "get_device_name": lambda place: "Pretend card",
        "get_device_properties": lambda place: SimpleNamespace(total_memory=card.size),
        "get_per_process_memory_fraction": lambda place: 1,
    }.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    tagger.loaded_tagger.cache_clear()  # or it may be on an earlier test's card
    return card


@pytest.fixture(scope="module")
def alike(tmp_path_factory, task, backbone):
    """Three members that train the same one layer."""
    shape = {"backbone": backbone, "train_layers": 1, "evaluations_per_epoch": 1}
    trials = [shape | {"learning_rate": rate} for rate in (2e-3, 3e-3, 4e-3)]
    experiment = run_experiment(tmp_path_factory.mktemp("alike"), task, trials)
    add_ensemble(experiment)
    return experiment


@pytest.fixture(scope="module")
def sizes(alike, backbone):
    """The bytes of the frozen weights, and of one member's own, by transformers and the file."""
    model = Backbone.pin(backbone).model()
    frozen = sum(p.nbytes for p in model.parameters())
    frozen -= sum(p.nbytes for p in model.encoder.layer[-1].parameters())
    trial = alike.trials()[0]
    return frozen, alike.weights_file(trial, trial.outcome.checkpoints["*"].step).size()


def predict(experiment, batches, members=None):
    """Predict dev so many times, and check each result against the stored predictions."""
    members, is_dev = members or Members(open_spec(experiment.root)), pc.field("split") == "dev"
    for _ in range(batches):
        found = members.probabilities(experiment.examples().filter(is_dev), lambda rows: None)
        assert len(found) == len(experiment.trials())
        for name, probabilities in found.items():
            stored = experiment.predictions([name]).filter(is_dev)["idiomatic_probability"]
            assert probabilities == pytest.approx(stored.to_numpy(), abs=1e-5)
    return members


def test_members_share_their_frozen_layers_and_are_loaded_once(alike, sizes, card, monkeypatch):
    monkeypatch.setattr(memory, "CPU_BYTES", 0)  # the CPU's limit is not the card's
    members = predict(alike, batches=3)
    assert (card.loads, card.frozen_passes) == (3, 3)
    assert card.used == pytest.approx(sizes[0] + 3 * sizes[1], rel=0.1)
    del members
    gc.collect()
    assert card.used == 0


def test_a_member_beyond_the_cards_share_is_loaded_for_each_batch(alike, sizes, card):
    card.size = (sizes[0] + 2.5 * sizes[1]) / memory.CARD_SHARE
    predict(alike, batches=3)
    assert card.loads == 2 + 3


def test_members_give_way_when_the_card_has_room_for_only_one(alike, sizes, card):
    card.size = sizes[0] + 1.5 * sizes[1]
    predict(alike, batches=2)
    assert card.loads == 1 + 2 * 3  # and one load that ran out of memory


def test_a_member_that_does_not_fit_gives_sizes_and_a_remedy(alike, sizes, card):
    card.size, members = sizes[0], Members(open_spec(alike.root))
    message = r"Member t000\d ran out of memory on the Pretend card.* GB.*CUDA_VISIBLE_DEVICES"
    with pytest.raises(IdiomSearchError, match=message):
        predict(alike, 1, members)
    card.size, card.loads = 10**9, 0
    predict(alike, 2, members)
    assert card.loads == 3


def test_a_tagger_that_does_not_fit_gives_the_same_remedy(trained, card):
    card.size = 100
    with pytest.raises(IdiomSearchError, match=r"The tagger ran out.*CUDA_VISIBLE_DEVICES"):
        predict(trained, 1)


def test_every_head_and_the_tagger_predict_the_same_on_the_card(trained, card):
    predict(trained, 2)
    assert card.loads == sum(len(trial.weights) for trial in open_spec(trained.root).trials)


def test_on_the_cpu_neither_members_nor_the_tagger_touch_the_card(trained, card, monkeypatch):
    card.size = 0
    with monkeypatch.context() as patch:
        patch.setattr(Device, "choose", lambda: Device(torch.device("cpu"), "fp32"))
        members = Members(open_spec(trained.root))
    predict(trained, 1, members)
