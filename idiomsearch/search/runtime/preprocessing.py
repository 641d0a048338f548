"""The work that is done once for an experiment, before its trials: tags, relatedness and NER."""

import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from idiomsearch.data.entities import read_corpus
from idiomsearch.data.numbers import relatedness_column
from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.progress import PULSES, stages_of
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.standardising import Standardiser
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import configurations
from idiomsearch.search.runtime.executor import Executor
from idiomsearch.search.runtime.progress import Progress


@dataclass(frozen=True)
class Preprocessing:
    experiment: ExperimentFolder
    executor: Executor
    progress: Progress
    options: RunOptions

    def run(self, manifest: Manifest) -> Manifest:
        """Do what is still to be done. Raises OutOfTime if the time limit comes first."""
        space, root, note = manifest.space, self.experiment.root, self.progress.note
        (root / PULSES).delete()  # a killed run may have left its stage

        def model(name: str) -> Backbone:
            return Backbone(*manifest.model(name, root), space.resources.trust_remote_code)

        if space.ner.tagger:
            self._tag(space.ner.tagger, model(space.ner.tagger))

        coming = [trial.configuration for trial in self.experiment.trials()]
        coming += [] if manifest.refit_of else configurations(space)
        for name in dict.fromkeys(c.relatedness for c in coming if c.relatedness):
            self._relate(name, model(name), space.ensemble.neighbours)

        for name in dict.fromkeys(c.backbone for c in configurations(space) if c.ner_stage):
            if name in manifest.ner_stages or manifest.refit_of:  # a refit copies those it needs
                continue
            note(f"NER stage: fine-tuning {name}.")
            corpus = read_corpus(space.ner.ner_train, space.ner.ner_dev)
            arguments = model(name), corpus, space.ner, root
            stage = self._on_worker("training.ner_stage:run_ner_stage", *arguments)
            note(f"NER stage: entity F1 {stage.entity_f1:.3f}, in {stage.seconds:.0f} s.")
            stages = manifest.ner_stages | {name: stage}
            manifest = manifest.model_copy(update={"ner_stages": stages})
            self.experiment.write_manifest(manifest)
        return manifest

    def _tag(self, name: str, tagger: Backbone) -> None:
        examples = self.experiment.examples()
        if not (entity := examples["entity"].combine_chunks()).null_count:
            return
        self.progress.note(f"Tagging named entities with {name}.")
        untagged = examples.filter(entity.is_null())
        tagged = self._on_worker("models.ner.tagger:with_entities", untagged, tagger)
        entity = pc.replace_with_mask(entity, entity.is_null(), tagged["entity"].combine_chunks())
        place = examples.schema.get_field_index("entity")
        self.experiment.write_examples(examples.set_column(place, "entity", entity))

    def _relate(self, name: str, encoder: Backbone, neighbours: Mapping[str, str]) -> None:
        examples, column = self.experiment.examples(), relatedness_column(name)
        file = self.experiment.relatedness_file(name)
        stored = Standardiser.read(file) if file.exists() else None
        if stored and column in examples.column_names and not examples[column].null_count:
            return
        self.progress.note(f"Computing relatedness with {name}.")
        stage = "training.relatedness_stage:with_relatedness"
        examples, statistics = self._on_worker(stage, examples, name, encoder, stored, neighbours)
        self.experiment.write_examples(examples)
        statistics.write(file)  # last: without it, no stored cosine counts

    def _on_worker(self, function: str, *arguments: Any) -> Any:
        """The function is given by name, since its module imports torch."""

        def step(gpus: float) -> Any:
            return pkgutil.resolve_name(f"idiomsearch.{function}")(*arguments, gpus=gpus)

        def meanwhile() -> None:
            self.options.check_time()
            self.progress.show_stages(lambda: stages_of(self.experiment, []))

        try:
            return self.executor.call(step, meanwhile)
        finally:
            with suppress(StorageError):
                (self.experiment.root / PULSES).delete()
