"""The experiment folder. `docs/experiment-format.md` describes what is in it."""

import functools
import json
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from idiomsearch import upgrade
from idiomsearch.config.parts import code_flags
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import CHOSEN_ON, checksums
from idiomsearch.errors import DamagedFileError, InputError, StorageError, logger
from idiomsearch.experiment.manifest import FORMAT_VERSION, Manifest
from idiomsearch.experiment.records import PREDICTION_SCHEMA, Trial, counted, short_digest
from idiomsearch.experiment.tables import trial_table
from idiomsearch.storage import Location

Model = TypeVar("Model", bound=BaseModel)

_SPARES = "spare-records"


class ExperimentFolder:
    """Reads and writes one experiment, live or finished. Each read sees the folder as it is now."""

    def __init__(self, path: str | Path | Location) -> None:
        self.root = Location(path)
        self._warned: set[str] = set()
        self._seen: dict[str, tuple[tuple[int, int], Trial]] = {}

    @classmethod
    def open(cls, path: str | Path | Location) -> "ExperimentFolder":
        """An experiment that exists, in a format that this version knows."""
        experiment = cls(path)
        experiment.manifest()
        return experiment

    def exists(self) -> bool:
        return (self.root / "experiment.json").exists()

    def manifest(self) -> Manifest:
        if not self.exists():
            raise InputError(
                f"{self.root}: no experiment here (experiment.json is missing). "
                'Give the folder that "idiomsearch search" wrote.'
            )
        manifest = self._stored_manifest()
        if manifest.format_version < 3 and (self.root / "examples.parquet").exists():
            return manifest.model_copy(update={"checksums": self._checksums})
        return manifest

    def _stored_manifest(self) -> Manifest:
        return read_json(self.root / "experiment.json", Manifest, newest_format=FORMAT_VERSION)

    @functools.cached_property
    def _first_examples(self) -> pa.Table:
        """Only old formats need them, to be upgraded."""
        return self.examples()

    @functools.cached_property
    def _checksums(self) -> dict[str, str]:
        """Formats 1 and 2 stored them for other sets."""
        return checksums(self._first_examples)

    def stored_space(self, overrides: Mapping[str, object]) -> SearchSpace:
        """The space to go on with. Its `trust_remote_code` must be given again in `overrides`."""
        space = self.manifest().space
        if space.resources.trust_remote_code and "trust_remote_code" not in overrides:
            raise InputError(
                f"{self.root}: it was searched with trust_remote_code, so its models may run "
                "their own Python code. If you trust them, add --set trust_remote_code=true."
            )
        return space

    def examples(self) -> pa.Table:
        """Every set, with the columns of `EXAMPLE_SCHEMA`."""
        try:
            stored = (file := self.root / "examples.parquet").read_table()
        except FileNotFoundError as error:
            raise StorageError(f"{file}: the file is missing. Restore it from a copy.") from error
        return upgrade.examples(stored, lambda: self._stored_manifest().space.data)

    def trials(self) -> list[Trial]:
        """Every trial, in the order of launch. Only records that changed are read again."""
        folder = self.root / "records"
        seen = {}
        for name, stamp in folder.stamps().items():
            known = self._seen.get(name)
            if known is None or known[0] != stamp or known[1].status == "running":
                known = stamp, self._record(name)
            seen[name] = known
        self._seen = seen
        trials = sorted((t for _, t in seen.values()), key=lambda t: (len(t.trial_id), t.trial_id))
        versions: dict[str, list[str]] = {}  # format 2 gave edited code no ID of its own
        return [trial.beside(versions) for trial in trials]

    def by_id(self) -> dict[str, Trial]:
        return {trial.trial_id: trial for trial in self.trials()}

    def predictions(self, trial_ids: Iterable[str] | None = None) -> pa.Table:
        """The predictions of these trials, or of all that have any.

        A complete trial has every set but train; any other, only the set that chooses.
        A trial whose file is damaged or missing is left out, with a warning.
        """
        if trial_ids is None:
            trial_ids = [t.trial_id for t in self.trials() if t.outcome.has_predictions]
        tables = [PREDICTION_SCHEMA.empty_table()]
        for trial_id in trial_ids:
            try:
                tables.append(self.read_predictions(self.predictions_file(trial_id)))
            except (FileNotFoundError, DamagedFileError):
                self._warn(
                    f"{self.predictions_file(trial_id)}: the predictions of trial {trial_id} are "
                    "damaged or missing, so it is left out. "
                    f"To mend that, run: {self.command('retrain')}"
                )
        return pa.concat_tables(tables)

    def read_predictions(self, file: Location) -> pa.Table:
        """A trial's, an ensemble's or an outside member's."""
        return upgrade.predictions(file.read_table(), lambda: self._first_examples)

    def command(self, name: str) -> str:
        """A command that trains in this experiment, with the options that it needs to."""
        options = ""
        with suppress(InputError, StorageError):  # the message may be about the manifest itself
            manifest = self.manifest()
            options = code_flags(manifest.space.parts_in_use)
            if manifest.space.resources.trust_remote_code:
                options += " --set trust_remote_code=true"
            if manifest.runs and manifest.runs[-1].executor == "inline":
                options += " --executor inline"
        return f"idiomsearch {name} {shlex.quote(str(self.root))}{options}"

    def predictions_file(self, trial_id: str) -> Location:
        return self.root / "predictions" / f"{trial_id}.parquet"

    def relatedness_file(self, encoder: str) -> Location:
        """The training rows' statistics, which standardise this sentence encoder's vectors."""
        return self.root / "relatedness" / f"{short_digest(encoder, 12)}.parquet"

    def attempts_folder(self, trial_id: str) -> Location:
        return self.root / "attempts" / trial_id

    def attempt_folder(self, trial: Trial) -> Location:
        return self.attempts_folder(trial.trial_id) / trial.attempt

    def weights_file(self, trial: Trial, step: int) -> Location:
        """What training changed in the backbone, and the head, at one of a trial's checkpoints."""
        return self.attempt_folder(trial) / f"weights-{step}.safetensors"

    def has_weights(self, trial: Trial) -> bool:
        """Whether the trial is complete and its weights were not deleted to save space."""
        steps = {checkpoint.step for checkpoint in trial.outcome.checkpoints.values()}
        files = (self.weights_file(trial, step) for step in steps)
        return trial.status == "complete" and all(file.exists() for file in files)

    def write_manifest(self, manifest: Manifest) -> None:
        """An older experiment becomes one of this format, as what follows is written in it."""
        current = manifest.model_copy(update={"format_version": FORMAT_VERSION})
        write_json(self.root / "experiment.json", current)

    def write_examples(self, examples: pa.Table) -> None:
        (self.root / "examples.parquet").write_table(examples)

    def write_trial(self, trial: Trial) -> None:
        """Record a trial. For one that has ended this is the commit, so it comes last."""
        write_json(self.root / "records" / f"{trial.trial_id}.json", trial)

    def write_spare_record(self, trial: Trial) -> None:
        """A second copy, from which a damaged record is mended. Write it before the record."""
        write_json(self.root / _SPARES / f"{trial.trial_id}.json", trial)

    def _mend_records(self) -> None:
        """Put spare copies in the place of damaged and missing records.

        A damaged record with no sound copy is deleted, and the search plans its trial again.
        """
        records, spares = self.root / "records", self.root / _SPARES
        for name in sorted({*records.stamps(), *spares.stamps()}):
            if read_if_sound(records / name, Trial):
                continue
            trial_id = name.removesuffix(".json")
            if spare := read_if_sound(spares / name, Trial):
                self.write_trial(spare)
                continue
            self._warn(f"{records / name}: it is damaged, so {trial_id} will be trained again.")
            for file in (self.attempts_folder(trial_id), spares / name, records / name):
                file.delete()

    def clear_attempts(self, trial: Trial) -> None:
        """Of a trial that has ended, keep only a complete one's weights."""
        if trial.status != "complete":
            self.attempts_folder(trial.trial_id).delete()
        for attempt in self.attempts_folder(trial.trial_id).children():
            for file in attempt.children() if attempt.name == trial.attempt else [attempt]:
                if not file.name.startswith("weights-"):
                    file.delete()

    def recover(self) -> None:
        """Mend the records, and delete what killed runs left. The caller holds the lease."""
        self._mend_records()
        if self.exists() and self._stored_manifest().format_version < 3:
            self._rename_sets()
        self.root.delete_unfinished_writes()
        attempted = (self.root / "attempts").stamps()
        for trial in self.trials():
            # The others are tried again, from the state that their attempts saved.
            if trial.trial_id in attempted and trial.status not in ("running", "failed"):
                self.clear_attempts(trial)

    def _rename_sets(self) -> None:
        """So that the files still agree with each other for one who reads them with pandas."""
        folders = [self.root / "predictions", *(self.root / "ensembles").children()]
        for file in (f for folder in folders for f in folder.children() if ".parquet" in f.name):
            with suppress(DamagedFileError):
                file.write_table(self.read_predictions(file))
        with suppress(StorageError):
            self.write_examples(self.examples())

    def _with_counts(self, trial: Trial) -> Trial:
        """A fold's record in formats 1 and 2 lacks what it takes to pool the folds."""
        if trial.fold is None or trial.status != "complete" or trial.outcome.counts:
            return trial
        with suppress(FileNotFoundError, StorageError):
            said = self.read_predictions(self.predictions_file(trial.trial_id))
            rows = self._first_examples.filter(CHOSEN_ON)
            rows = rows.select(["split", "id", "label", "language", "corpus"])
            rows = rows.join(said, ["split", "id"], join_type="inner", right_suffix=" said")
            outcome = trial.outcome.model_copy(update={"counts": counted(rows, rows["label said"])})
            return trial.model_copy(update={"outcome": outcome})
        return trial

    def _record(self, name: str) -> Trial:
        file = self.root / "records" / name
        try:
            return self._with_counts(read_json(file, Trial))
        except DamagedFileError as error:
            message = (
                f"{file}: the record of trial {name.removesuffix('.json')} is damaged. "
                f"To mend it, run: {self.command('search')}"
            )
            if (spare := read_if_sound(self.root / _SPARES / name, Trial)) is None:
                raise DamagedFileError(message) from error
        self._warn(f"{message}\nUntil then, a backup copy of it is used.")
        return self._with_counts(spare)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message)

    def write_trial_table(self, trials: Iterable[Trial]) -> None:
        (self.root / "trials.parquet").write_table(trial_table(trials))


def write_json(file: Location, model: BaseModel) -> None:
    file.write_bytes(model.model_dump_json(indent=1).encode())


def read_json(file: Location, kind: type[Model], *, newest_format: int | None = None) -> Model:
    """A JSON file as a model. With `newest_format`, a later `format_version` is refused."""
    return file.read_with(lambda content: _parse(file, content, kind, newest_format))


def _parse(file: Location, written: bytes, kind: type[Model], newest_format: int | None) -> Model:
    try:
        content = json.loads(written)
        if newest_format is not None and content["format_version"] > newest_format:
            raise InputError(
                f"{file}: written in format {content['format_version']}, and this idiomsearch "
                f"knows formats up to {newest_format}. Upgrade idiomsearch to open it."
            )
        return kind.model_validate(content if newest_format is None else upgrade.content(content))
    except (ValueError, KeyError, TypeError) as error:
        cause = repr(error)
        if isinstance(error, ValidationError):
            cause = (first := error.errors()[0])["msg"]
            if first["type"] in ("literal_error", "extra_forbidden"):  # not damage: never mended
                name = first["loc"][-1]
                raise StorageError(
                    f'{file}: unknown {name} "{first["input"]}". Upgrade idiomsearch if a newer '
                    "one wrote it. If not, restore it from a copy."
                ) from error
        raise DamagedFileError(
            f"{file}: the file is damaged ({cause}). Restore it from a copy."
        ) from error


def read_if_sound(file: Location, kind: type[Model]) -> Model | None:
    with suppress(FileNotFoundError, DamagedFileError):
        return read_json(file, kind)
    return None
