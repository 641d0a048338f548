"""The work that is done once for an experiment, on a worker: tags, relatedness and NER."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import ray

from idiomsearch.data.entities import read_corpus
from idiomsearch.data.numbers import relatedness_column
from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.stages import PULSES, stages_of
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.standardising import Standardiser
from idiomsearch.search.backbones import configurations
from idiomsearch.search.machine import hide_gpus
from idiomsearch.search.options import RunOptions
from idiomsearch.search.progress import Progress
from idiomsearch.search.ray.session import result_of
from idiomsearch.search.request import Request
from idiomsearch.search.watchdog import pulsing_in
from idiomsearch.storage import Location


@dataclass(frozen=True)
class Stages:
    experiment: ExperimentFolder
    request: Request
    progress: Progress
    options: RunOptions

    def run(self, manifest: Manifest) -> Manifest:
        """Do what is still to be done. Raises Ray's GetTimeoutError if the time runs out."""
        space, note = manifest.space, self.progress.note
        (self.experiment.root / PULSES).delete()  # a killed run may have left its stage

        def model(name: str) -> Backbone:
            return Backbone(
                *manifest.model(name, self.experiment.root), space.resources.trust_remote_code
            )

        if space.ner.tagger and (examples := self.experiment.examples())["entity"].null_count:
            note(f"Tagging named entities with {space.ner.tagger}.")
            self.experiment.write_examples(self._on_worker(_tag, examples, model(space.ner.tagger)))

        coming = [trial.configuration for trial in self.experiment.trials()]
        coming += [] if manifest.refit_of else configurations(space)
        for name in dict.fromkeys(c.relatedness for c in coming if c.relatedness):
            self._relate(name, model(name), space.ensemble.neighbours)

        wanted = dict.fromkeys(c.backbone for c in configurations(space) if c.ner_stage)
        for name in wanted:
            if name in manifest.ner_stages or manifest.refit_of:  # a refit copies those it needs
                continue
            note(f"NER stage: fine-tuning {name}.")
            corpus = read_corpus(space.ner.ner_train, space.ner.ner_dev)
            arguments = model(name), corpus, space.ner, self.experiment.root
            stage = self._on_worker(_ner_stage, *arguments)
            note(f"NER stage: entity F1 {stage.entity_f1:.3f}, in {stage.seconds:.0f} s.")
            stages = manifest.ner_stages | {name: stage}
            manifest = manifest.model_copy(update={"ner_stages": stages})
            self.experiment.write_manifest(manifest)
        return manifest

    def _relate(self, name: str, encoder: Backbone, neighbours: Mapping[str, str]) -> None:
        examples, column = self.experiment.examples(), relatedness_column(name)
        file = self.experiment.relatedness_file(name)
        stored = Standardiser.read(file) if file.exists() else None
        if stored and column in examples.column_names and not examples[column].null_count:
            return
        self.progress.note(f"Computing relatedness with {name}.")
        arguments = examples, name, encoder, stored, neighbours
        examples, statistics = self._on_worker(_relatedness, *arguments)
        self.experiment.write_examples(examples)
        statistics.write(file)  # last: without it, no stored cosine counts

    def _on_worker(self, function: Callable[..., Any], *arguments: Any) -> Any:
        # max_calls ends the process afterwards, which gives the card's memory back.
        request = self.request
        needs: dict[str, Any] = {"num_cpus": request.cpus, "num_gpus": request.gpus}
        task: Any = ray.remote(**needs, resources=dict(request.custom), max_calls=1)(_within)
        answer = task.remote(request, self.experiment.root, function, *arguments)
        try:
            while not ray.wait([answer], timeout=1)[0] and self.options.seconds_left() != 0:
                self.progress.show_stages(lambda: stages_of(self.experiment, []))
            return result_of(answer, self.options.seconds_left())
        finally:
            with suppress(StorageError):
                (self.experiment.root / PULSES).delete()


def _within(request: Request, root: Location, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a stage's function with the threads and the share of a card that it was given."""
    if not request.gpus:
        hide_gpus()

    import torch

    torch.set_num_threads(request.threads)
    with pulsing_in(root):
        return function(*arguments, request.gpus)


def _tag(examples: pa.Table, tagger: Backbone, gpus: float) -> pa.Table:
    from idiomsearch.models.ner.tagger import with_entities

    untagged = pc.is_null(examples["entity"]).combine_chunks()
    tagged = with_entities(examples.filter(untagged), tagger, gpus=gpus)["entity"].combine_chunks()
    column = pc.replace_with_mask(examples["entity"].combine_chunks(), untagged, tagged)
    return examples.set_column(examples.schema.get_field_index("entity"), "entity", column)


def _relatedness(*arguments: Any) -> Any:
    from idiomsearch.training.relatedness_stage import with_relatedness

    return with_relatedness(*arguments)


def _ner_stage(*arguments: Any) -> Any:
    from idiomsearch.training.ner_stage import run_ner_stage

    return run_ner_stage(*arguments)
