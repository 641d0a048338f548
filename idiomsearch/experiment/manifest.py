"""`experiment.json`: what an experiment was run on, and with what."""

import importlib.metadata
import itertools
import json
import os
import platform
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.experiment.records import Record, Trial, short_digest
from idiomsearch.storage import Location

FORMAT_VERSION = 3

_PACKAGES = ("idiomsearch", "torch", "transformers", "ray", "optuna", "scikit-learn", "pyarrow")


class Run(Record):
    """One invocation of a command that trained."""

    started_at: float
    executor: str
    concurrency: int
    versions: dict[str, str]
    hardware: dict[str, str | float]
    ray_dashboard: str | None = None


class NerStage(Record):
    folder: str
    """Where the fine-tuned model is, within the experiment."""
    revision: str
    data_checksum: str
    entity_f1: float
    seconds: float


class TrainedBackbone(Record):
    """A model that an earlier experiment trained."""

    folder: str
    """Where its copy is, within the experiment."""


class SpaceChange(Record):
    """One use of `--revise`."""

    made_at: float
    after_trials: int
    """How many trials had been launched by then."""
    changes: tuple[str, ...]
    earlier_space: SearchSpace


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    space: SearchSpace
    """With every `--set` and `--data` applied."""
    space_changes: tuple[SpaceChange, ...] = ()
    proposals: int
    """How many proposals the search is to make."""
    budget_spent: bool = False
    """Whether the last run had a budget, and came to its end. Only another budget goes on."""
    checksums: dict[str, str]
    """A digest of each set."""
    revisions: dict[str, str] = Field(default_factory=dict)
    """For each model that the space names, its commit, or a digest of its folder."""
    moved: dict[str, str] = Field(default_factory=dict)
    """Where a model's folder was last found, if that is not where the search began with it."""
    ner_stages: dict[str, NerStage] = Field(default_factory=dict)
    """The result of the NER stage, for each backbone that went through it."""
    trained: dict[str, TrainedBackbone] = Field(default_factory=dict)
    """The backbones that are trained models, by name."""
    ablations: dict[str, tuple[Point, ...]] = Field(default_factory=dict)
    """By a configuration's ID, the changes to it that `ablate` has been asked for."""
    refit_of: str | None = None
    runs: tuple[Run, ...] = ()

    def digest(self, trial: Trial) -> str:
        """What a complete trial is known by: all that it started from, and how its training went.

        The losses stand for whatever else shaped it, such as the data and the order of its rows.
        """
        configuration, outcome = trial.configuration, trial.outcome
        content = [
            [trial.config_id, trial.seed, trial.fold, sorted(p.checksum for p in trial.code)],
            [
                self.revisions.get(n or "")
                for n in (configuration.backbone, configuration.relatedness)
            ],
            [outcome.dev_f1, [evaluation.loss for evaluation in outcome.curve]],
            sorted((language, each.epoch) for language, each in outcome.checkpoints.items()),
        ]
        return short_digest(json.dumps(content))

    def starting_model(self, configuration: Configuration, root: Location) -> tuple[str, str]:
        """The source and revision of the model that a trial of this experiment starts from."""
        if configuration.ner_stage:
            stage = self.ner_stages[configuration.backbone]
            return str(root / stage.folder), stage.revision
        return self.model(configuration.backbone, root)

    def model(self, name: str, root: Location) -> tuple[str, str]:
        """The source and revision of a backbone or the tagger, which `Backbone.pin` then checks.

        A folder that is gone is looked for near the experiment, as a project may move as a whole.
        """
        if name in self.trained:
            return str(root / self.trained[name].folder), self.revisions[name]
        source = self.moved.get(name, name)
        if (path := Path(source)).is_absolute():
            here = [Path(str(root))] * root.is_local + [Path.cwd()]
            nearby = (
                folder.joinpath(*path.parts[start:])
                for start in range(1, len(path.parts))
                for place in here
                for folder in (place, *place.parents)
            )
            places = itertools.chain([path], nearby)
            source = next((str(p) for p in places if os.path.isfile(p / "config.json")), source)  # noqa: PTH113
        return source, self.revisions[name]


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):  # an inline search needs no Ray
            versions[name] = importlib.metadata.version(name)
    return versions
