"""NEAMER's first stage: fine-tuning a backbone to tag named entities."""

import functools
import hashlib
import tempfile
import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.ner import NerSettings
from idiomsearch.data.entities import NerCorpus, entity_f1
from idiomsearch.experiment.manifest import NerStage
from idiomsearch.models import pulse
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs, to_device
from idiomsearch.models.ner.tagger import TaggingHead, best_tags, word_inputs
from idiomsearch.models.tokens import Ints
from idiomsearch.storage import Location
from idiomsearch.training.learner import Learner
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.team import Team


@dataclass(frozen=True)
class _Tagged:
    inputs: Inputs
    tags: list[Ints]

    def add_gradient(
        self, model: Classifier, rows: Ints, batch: Ints, scaler: torch.amp.GradScaler
    ) -> Tensor:
        targets = to_device(np.concatenate([self.tags[row] for row in rows]), model.device.place)
        loss = functional.cross_entropy(
            model(model.batch(self.inputs, rows)), targets, reduction="sum"
        )
        loss = loss / max(1, sum(len(self.tags[row]) for row in batch))
        scaler.scale(loss).backward()
        return loss.detach()


def run_ner_stage(
    backbone: Backbone, corpus: NerCorpus, settings: NerSettings, root: Location, gpus: float
) -> NerStage:
    """Train, score, and store the encoder in the experiment without its tagging head.

    `gpus` is the share of a card to use; 0 is the CPU.
    """
    began, device = time.perf_counter(), Device.choose(gpu=gpus > 0, share=gpus)
    names = sorted({tag for sentence in corpus.train for tag in sentence.tags})
    folder = f"backbones/ner-{hashlib.sha256(backbone.source.encode()).hexdigest()[:12]}"
    with device.explaining_memory("The NER stage", "Raise gpus, or lower ner_train_layers."):
        model = _fine_tuned(backbone, corpus, names, settings, device)
        found = best_tags(model, [sentence.words for sentence in corpus.dev])
        encoder = model.encoder.stock_model().cpu()
    with tempfile.TemporaryDirectory() as scratch:
        backbone.save(encoder, scratch)
        revision = Backbone.pin(scratch).revision
        Location(scratch).copy_to(root / folder)
    predicted = [
        [names[tags[i]] if i in tags else "O" for i in range(len(sentence.words))]
        for sentence, tags in zip(corpus.dev, found, strict=True)
    ]
    return NerStage(
        folder=folder,
        revision=revision,
        data_checksum=corpus.checksum,
        entity_f1=entity_f1([sentence.tags for sentence in corpus.dev], predicted),
        seconds=time.perf_counter() - began,
    )


def _fine_tuned(
    backbone: Backbone, corpus: NerCorpus, names: list[str], settings: NerSettings, device: Device
) -> Classifier:
    configuration = Configuration(
        backbone=backbone.source,
        learning_rate=settings.ner_learning_rate,
        epochs=settings.ner_epochs,
        train_layers=settings.ner_train_layers,
    )
    inputs, seen = word_inputs([sentence.words for sentence in corpus.train], backbone)
    tags: list[Ints] = [
        np.array([names.index(sentence.tags[word]) for word in words], np.int64)
        for sentence, words in zip(corpus.train, seen, strict=True)
    ]
    rows = np.arange(len(inputs))
    head = functools.partial(TaggingHead, len(names))
    vocabulary = inputs.vocabulary(rows)
    model = Classifier(backbone, configuration, vocabulary, device, seed=0, make_head=head)
    model.check_fast_path(inputs)
    model.cache_frozen_layers(inputs, "the NER stage")
    schedule = Schedule(configuration, rows, seed=0)
    learner = Learner(model, _Tagged(inputs, tags), schedule, Team())
    with pulse.stage("NER stage", schedule.steps) as count:
        for step, batch in schedule.batches():
            learner.step(step, batch)
            count.done = step
            pulse.beat()
    return model
