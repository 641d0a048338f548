"""`Spec` lists all that an ensemble needs to predict. An export stores it as `export.json`."""

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pydantic import Field

from idiomsearch import upgrade
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.data import DataSettings, SpanFormat
from idiomsearch.config.parts import Part
from idiomsearch.data.examples import TRAINED_ON
from idiomsearch.data.languages import language_code
from idiomsearch.ensemble.candidates import check_same_data
from idiomsearch.errors import DamagedFileError, InputError, StorageError, logger
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.ensembles import (
    DEFAULT,
    EnsembleRecord,
    Member,
    read_ensemble,
    trials_of,
)
from idiomsearch.experiment.folder import ExperimentFolder, read_json
from idiomsearch.experiment.records import Checkpoint, Record, Trial
from idiomsearch.models.backbone import Backbone
from idiomsearch.storage import Location

EXPORT_FILE = "export.json"
EXPORT_FORMAT = 3


class Pretrained(Record):
    """A backbone, a tagger or a sentence encoder."""

    source: str
    """In `export.json`, a folder within the export."""
    revision: str
    origin: str
    """What the experiment called it."""
    runs_own_code: bool = False

    def pin(self) -> Backbone:
        """Find the model, and check that its files are those that the members were trained on."""
        return Backbone.pin(self.source, self.revision, trust_remote_code=self.runs_own_code)


class Relatedness(Record):
    encoder: Pretrained
    statistics: str
    """The file that standardises its vectors. In `export.json`, within the export."""


class TrialModel(Record):
    """One trial of a member."""

    member: str
    fold: int | None
    configuration: Configuration
    code: tuple[Part, ...] = ()
    """The user's own head and features, which `--code` must give."""
    backbone: Pretrained
    tagger: Pretrained | None
    """None unless it reads the Entity feature."""
    relatedness: Relatedness | None = None
    checkpoints: dict[str, Checkpoint]
    weights: dict[int, str]
    """The file of each checkpoint, by step. In `export.json`, within the export."""

    @property
    def pretrained(self) -> list[Pretrained]:
        encoder = self.relatedness.encoder if self.relatedness else None
        return list(filter(None, (self.backbone, self.tagger, encoder)))

    def moved(self, move: Callable[[Pretrained], Pretrained], rename: Callable[[str], str]) -> Self:
        """The same trial with its pretrained models, and its own files, in other places."""
        weights = {step: rename(file) for step, file in self.weights.items()}
        models = {"backbone": move(self.backbone), "tagger": self.tagger and move(self.tagger)}
        related = self.relatedness and Relatedness(
            encoder=move(self.relatedness.encoder), statistics=rename(self.relatedness.statistics)
        )
        return self.model_copy(update={**models, "relatedness": related, "weights": weights})


class Training(Record):
    """What the members were trained on."""

    columns: dict[str, str]
    language: str | None
    span_format: SpanFormat | None
    rows_by_language: dict[str, int]
    expressions: tuple[str, ...]

    @property
    def reading(self) -> DataSettings:
        """How the training files were read. Files to predict are read alike by default."""
        return DataSettings(**self.model_dump(include={"columns", "language", "span_format"}))


class Spec(Record):
    format_version: int = EXPORT_FORMAT
    ensemble: EnsembleRecord
    training: Training
    trials: tuple[TrialModel, ...]
    place: str = Field(default="", exclude=True)
    """The experiment or export that it was read from."""

    @property
    def pretrained(self) -> list[Pretrained]:
        """Each backbone, tagger and sentence encoder, once."""
        return list(dict.fromkeys(model for trial in self.trials for model in trial.pretrained))

    @property
    def code(self) -> list[Part]:
        """Each of the user's own parts that predicting needs, once."""
        return list({(p.name, p.checksum): p for t in self.trials for p in t.code}.values())

    @property
    def feature_columns(self) -> list[str]:
        """The numeric columns that rows to predict must have."""
        return sorted({name for trial in self.trials for name in trial.configuration.columns})

    def require_trust(self, trusted: bool) -> None:
        for model in self.pretrained:
            if model.runs_own_code and not trusted:
                raise InputError(
                    f'Model "{model.origin}" was trained with trust_remote_code, so loading it may '
                    "run its own Python code. If you trust it, pass --trust-remote-code."
                )

    def read_weights(self, trial: TrialModel, step: int) -> dict[str, Any]:
        from idiomsearch.models.weights import read_tensors  # imports torch

        try:
            return read_tensors(Location(trial.weights[step]))
        except DamagedFileError as error:
            remedy = "Copy the export again, or export the experiment anew."
            if experiment := as_experiment(Location(self.place)):
                retrain = experiment.command("retrain")
                remedy = f"To train it again, run: {retrain} --ensemble {self.ensemble.name}"
            raise DamagedFileError(
                f"{error} It holds the weights of member {trial.member}. {remedy}"
            ) from error

    def language_of_text(self, given: str | None) -> str:
        """Inflected forms can't be found without it."""
        trained = list(self.training.rows_by_language)
        if given is None and len(trained) > 1:
            raise InputError(
                f"{self.place}: it was trained on {', '.join(filter(None, trained))}. Say which "
                "language the text is in, as with --language EN."
            )
        return language_code(given or next(iter(trained), ""))


def open_spec(
    path: str | Path | Location, ensemble: str | None = None, *, models: bool = True
) -> Spec:
    """The spec of an export, or of an experiment's ensemble. No model is loaded.

    Missing weights are an error, unless `models=False` leaves an experiment's trials out.
    """
    root = Location(path)
    if (experiment := as_experiment(root)) is None:
        return _open_export(root, ensemble)
    record = read_ensemble(experiment, ensemble or DEFAULT)
    if models:
        record.require_models(root, "be exported or predict new rows")
    members = record.members if models else ()
    trials = tuple(t for member in members for t in _trial_models(experiment, record.name, member))
    return Spec(ensemble=record, training=_training(experiment), trials=trials, place=str(root))


def as_experiment(root: Location) -> ExperimentFolder | None:
    """The experiment at `root`, or None if it is an export. Anything else is an error."""
    if root.is_dir() and (root / EXPORT_FILE).exists():
        return None
    if root.is_dir() and ExperimentFolder(root).exists():
        return ExperimentFolder.open(root)
    raise InputError(
        f"{root}: no model here (neither experiment.json nor {EXPORT_FILE}). "
        'Give a folder that "idiomsearch search" or "idiomsearch export" wrote.'
    )


def warn_if_outdated(experiment: ExperimentFolder, record: EnsembleRecord) -> None:
    """Warn if trials have been completed since the ensemble was built."""
    if (later := record.missed(experiment.trials())) and not record.settings.members:
        logger.warning(
            f'{experiment.root}: the ensemble "{record.name}" is older than {len(later):,} of the '
            'complete trials. To choose from those too, build it again with "idiomsearch ensemble".'
        )


def exposure_of(spec: Spec) -> Exposure:
    """What the model was trained and chosen on."""
    if experiment := as_experiment(root := Location(spec.place)):
        return Systems(experiment).exposure_of_ensemble(spec.ensemble)
    if len((exposure := Exposure.read(root)).rows):
        return exposure
    rows = upgrade.trained_on(spec.training.expressions, list(spec.training.rows_by_language))
    return Exposure.joined([Exposure(pa.Table.from_pylist(rows))])


def _training(experiment: ExperimentFolder) -> Training:
    data = experiment.manifest().space.data
    rows = experiment.examples().filter(TRAINED_ON)
    counts = rows["language"].value_counts().to_pylist()
    return Training(
        columns=data.columns,
        language=data.language,
        span_format=data.span_format,
        rows_by_language=dict(sorted((count["values"], count["counts"]) for count in counts)),
        expressions=tuple(sorted(rows["expression"].unique().to_pylist())),
    )


def _trial_models(home: ExperimentFolder, name: str, member: Member) -> Iterator[TrialModel]:
    """Those of a member of the ensemble called `name`. A missing file is an error."""
    experiment, trials = trials_of(home, member)
    check_same_data(home, experiment)
    for trial in trials:
        if not experiment.has_weights(trial):
            raise InputError(
                f"{experiment.root}: the weights of trial {trial.trial_id}, which the ensemble "
                f'"{name}" uses, are gone, as happens under a checkpoint budget. Train it again '
                f"with: idiomsearch retrain {shlex.quote(str(home.root))} --ensemble {name}"
            )
        model = trial_model(experiment, trial, member.name)
        if model.relatedness and not Location(model.relatedness.statistics).exists():
            raise StorageError(
                f"{model.relatedness.statistics}: the file is missing. To compute it again, run: "
                f"{experiment.command('search')}"
            )
        yield model


def trial_model(experiment: ExperimentFolder, trial: Trial, member: str) -> TrialModel:
    manifest, configuration = experiment.manifest(), trial.configuration
    own_code, tagger = manifest.space.resources.trust_remote_code, manifest.space.ner.tagger

    def named(name: str) -> Pretrained:
        source, revision = manifest.model(name, experiment.root)
        return Pretrained(source=source, revision=revision, origin=name, runs_own_code=own_code)

    relatedness = None
    if encoder := configuration.relatedness:
        statistics = str(experiment.relatedness_file(encoder))
        relatedness = Relatedness(encoder=named(encoder), statistics=statistics)
    source, revision = manifest.starting_model(configuration, experiment.root)
    origin = configuration.backbone + " after the NER stage" * configuration.ner_stage
    steps = sorted({checkpoint.step for checkpoint in trial.outcome.checkpoints.values()})
    return TrialModel(
        member=member,
        fold=trial.fold,
        configuration=configuration,
        code=tuple(part for part in trial.code if part.kind in ("head", "feature")),
        backbone=Pretrained(
            source=source, revision=revision, origin=origin, runs_own_code=own_code
        ),
        tagger=named(tagger) if tagger and "entity" in configuration.features else None,
        relatedness=relatedness,
        checkpoints=trial.outcome.checkpoints,
        weights={step: str(experiment.weights_file(trial, step)) for step in steps},
    )


def _open_export(root: Location, ensemble: str | None) -> Spec:
    spec = read_json(root / EXPORT_FILE, Spec, newest_format=EXPORT_FORMAT)
    if ensemble not in (None, spec.ensemble.name):
        raise InputError(
            f'{root}: this export holds only the ensemble "{spec.ensemble.name}". '
            f'Leave --ensemble out, or export "{ensemble}" from its experiment.'
        )

    def found(path: str) -> str:
        if not (root / path).exists():
            raise StorageError(f"{root / path}: missing from the export. Copy the whole folder.")
        return str(root / path)

    def placed(model: Pretrained) -> Pretrained:
        return model.model_copy(update={"source": found(model.source)})

    trials = tuple(trial.moved(placed, found) for trial in spec.trials)
    return spec.model_copy(update={"trials": trials, "place": str(root)})
