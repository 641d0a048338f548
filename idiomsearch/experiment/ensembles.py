"""What an experiment stores about its ensembles.

ensembles/NAME/ensemble.json        an `EnsembleRecord`
ensembles/NAME/predictions.parquet  in `ENSEMBLE_PREDICTION_SCHEMA`
ensembles/NAME/trained-on.parquet   what it was trained and chosen on
outside/*.parquet                   copies of the files of predictions that are members
summary.json                        a copy of the default ensemble's record
loans/*.json                        the trials that other experiments' ensembles use
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal

import pyarrow as pa
from pydantic import Field, computed_field

from idiomsearch.commit import Commit
from idiomsearch.config.data import Setting
from idiomsearch.config.ensemble import EnsembleSettings, Method, Rule
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.errors import DamagedFileError, InputError, StorageError, did_you_mean
from idiomsearch.experiment.caveats import Caveat, are_fit, distinct
from idiomsearch.experiment.folder import ExperimentFolder, read_json, write_json
from idiomsearch.experiment.manifest import FORMAT_VERSION, Manifest
from idiomsearch.experiment.records import ANY_LANGUAGE, Record, Trial, short_digest
from idiomsearch.experiment.scores import Difference, Score
from idiomsearch.storage import Location
from idiomsearch.upgrade import NAMED_SETS

DEFAULT = "default"
_RECORD, _PREDICTIONS = "ensemble.json", "predictions.parquet"

Kind = Literal[Method, "logistic", "ridge"]
"""A formula for combining. One that a combiner brings has that combiner's name."""

ENSEMBLE_PREDICTION_SCHEMA = pa.schema(
    [
        ("split", pa.string()),
        ("id", pa.string()),
        ("idiomatic_probability", pa.float32()),  # 1 or 0 where a rule gave the label
        ("label", pa.int8()),  # 0, idiomatic, from a probability of 0.5 up
        ("decided_by", pa.string()),  # model, rule:NAME or fallback:whole_sentence
        ("estimated_label", pa.int8()),  # behind the estimated score, on the set that chooses
        ("estimated_probability", pa.float32()),
    ],
    metadata=NAMED_SETS,
)

FITTED, ESTIMATED = "fitted", "estimated"
Scores = dict[str, Score | None]
"""Each test set's by its name. The set that chooses has two: `ESTIMATED` and `FITTED`."""


class Member(Record):
    """One trial of an ensemble. With cross-validation, the mean of one trial for each fold."""

    name: str
    """Its key in the weights."""
    trial_ids: tuple[str, ...]
    file: str | None = None
    """For a file of predictions, which has no trials: its copy, within the experiment."""
    experiment: str | None = None
    """Where its trials are. None is the experiment that stores the ensemble."""
    digests: tuple[str, ...] = ()
    """`Manifest.digest` of each trial, since an experiment may be made again in the same place."""
    begun_before: float | None = Field(default=None, exclude=True)
    """Formats 1 and 2 have no digests, but know that its trials are older than the ensemble."""
    config_id: str
    seed: int
    dev_f1: float | None
    """On the set that chooses. None after a refit on all the data, which leaves none."""

    @property
    def keys(self) -> list[str]:
        """Its trials as another trial's `retrain_of` names them: `t0003`, or `EXPERIMENT:t0003`."""
        return [f"{self.experiment}:{key}" if self.experiment else key for key in self.trial_ids]

    def trials_among(self, trials: Mapping[str, Trial], manifest: Manifest) -> list[Trial]:
        """Its own very trials. Empty if one is gone, or another trial now has its number."""
        own = [trials[key] for key in self.trial_ids if key in trials]
        if not own or [trial.status for trial in own] != ["complete"] * len(self.trial_ids):
            return []
        if self.digests:
            return own if tuple(map(manifest.digest, own)) == self.digests else []
        first, ids = own[0], (own[0].config_id, own[0].configuration.config_id)
        is_later = first.started_at > (self.begun_before or math.inf)
        return own if self.config_id in ids and self.seed == first.seed and not is_later else []


class FittedCombiner(Record):
    """The members and weights that a combiner chose, and the formula that applies them."""

    kind: Kind
    weights: dict[str, float]
    """By member's name. A stacker's are its coefficients."""
    intercept: float = 0
    reads: Literal["probabilities", "labels"] = "probabilities"
    """What a stacker's coefficients multiply. A label is 1 for idiomatic here."""


class Rules(Record):
    applied: tuple[Rule, ...] = ()
    one_shot_labels: dict[str, int] = Field(default_factory=dict)
    """If `one_shot` is applied, the label of each expression whose one-shot examples agree."""


class Calibration(Record):
    """The confidence in a label is sigmoid(shift + slope * |logit of the probability|)."""

    slope: float
    shift: float
    """Neither is negative, so no label changes."""


class Comparison(Record):
    """How one combiner does, with the ensemble's rules."""

    method: Method
    members: int
    fitted: Score
    estimated: Score | None = None
    against_best: Difference | None = None
    """Its estimate minus the highest estimate, by the record's `objective`. None for that one."""


class RuleEffect(Record):
    """The combiner with just this rule, or these ("capitalised + pool"), applied or not."""

    rule: str
    applied: bool
    rows: int
    """The rows that it decides, of the set that chooses."""
    correct: int
    gain: Difference
    """F1 with the rule minus F1 with none: estimated if there is an estimate, else fitted."""


class Baseline(Record):
    name: str
    scores: Scores = Field(default_factory=dict)
    """By set."""
    lead: Difference
    """The ensemble's F1 minus the baseline's, on the set of the score to quote."""


class EnsembleRecord(Record):
    format_version: int = FORMAT_VERSION
    name: str
    created_at: float
    """When its members were chosen, in seconds since 1970."""
    setting: Setting
    settings: EnsembleSettings
    """What was asked for."""
    method: Method
    reason: str = ""
    """Why this method, as a sentence."""
    objective: str = "f1"
    """The score by which the combiners were compared."""
    candidates: int
    """How many members there were to choose from."""
    members: tuple[Member, ...]
    combiners: dict[str, FittedCombiner]
    """By language, neighbours included; `*` serves those not named."""
    rules: Rules = Rules()
    calibration: Calibration | None = None
    splits: tuple[str, ...] = ()
    """The sets that it has predictions for."""
    scores: Scores = Field(default_factory=dict)
    """With the rules that it applies. Test sets come first."""
    without_rules: Scores = Field(default_factory=dict)
    rule_effects: tuple[RuleEffect, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    comparison: tuple[Comparison, ...] = ()
    """Every combiner, simplest first."""
    retrained: bool = False
    """Whether its members were trained again after it was fitted."""
    notes: tuple[Caveat, ...] = ()
    """The caveats that hold on every set."""

    @property
    def all_caveats(self) -> tuple[Caveat, ...]:
        scores = filter(None, self.scores.values())
        return distinct([*(c for score in scores for c in score.caveats), *self.notes])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def caveats(self) -> tuple[str, ...]:
        return tuple(map(str, self.all_caveats))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def quote(self) -> str | None:
        """The first of `scores` that is fit to be quoted."""
        fit = (key for key, score in self.scores.items() if score and are_fit(score.caveats))
        return next(fit, None)

    @property
    def lenders(self) -> list[str]:
        """The other experiments that have some of its members."""
        return list(dict.fromkeys(m.experiment for m in self.members if m.experiment))

    def missed(self, trials: Iterable[Trial]) -> list[Trial]:
        """The search's complete trials that ended too late for it."""
        own = (t for t in trials if t.status == "complete" and not t.is_added)
        return [trial for trial in own if (trial.ended_at or 0) > self.created_at]

    def require_models(self, place: Location, action: str) -> None:
        """Refuse an action that needs every member's model, if a member is a file."""
        if files := [member.name for member in self.members if member.file]:
            raise InputError(
                f'{place}: the ensemble "{self.name}" can\'t {action}, because its member '
                f"{files[0]} is a file of predictions, with no model to run. Build an ensemble "
                "without it."
            )

    def combiner_for(self, language: str) -> FittedCombiner:
        return self.combiners.get(language, self.combiners[ANY_LANGUAGE])


class Loan(Record):
    """Tells an experiment to keep these trials' weights, which another's ensemble uses."""

    borrower: str
    ensemble: str
    trial_ids: tuple[str, ...]


def list_ensembles(experiment: ExperimentFolder) -> list[str]:
    """The names of the stored ensembles, `default` first."""
    folders = (experiment.root / "ensembles").children()
    names = [f.name for f in folders if _current(experiment, f, _RECORD).exists()]
    return sorted(names, key=lambda name: (name != DEFAULT, name))


def read_ensemble(experiment: ExperimentFolder, name: str = DEFAULT) -> EnsembleRecord:
    file = ensemble_file(experiment, name, _RECORD)
    if not file.exists():
        known = list_ensembles(experiment)
        remedy = did_you_mean(name, known) if known else 'Build one with "idiomsearch ensemble".'
        raise InputError(f'{experiment.root}: there is no ensemble "{name}". {remedy}')
    return read_json(file, EnsembleRecord, newest_format=FORMAT_VERSION)


def earlier_ensemble(experiment: ExperimentFolder, name: str = DEFAULT) -> EnsembleRecord | None:
    """For one who will replace it. None if it is missing or damaged."""
    with suppress(InputError, DamagedFileError):
        return read_ensemble(experiment, name)
    return None


def is_half_stored(experiment: ExperimentFolder) -> bool:
    """Whether a kill kept the default ensemble's last file from its place."""
    commit = _commit(experiment, ensemble_folder(experiment, DEFAULT))
    return commit.current("summary.json") != experiment.root / "summary.json"


def read_ensemble_predictions(experiment: ExperimentFolder, name: str = DEFAULT) -> pa.Table:
    """A row for each example of the record's `splits`."""
    file = ensemble_file(experiment, name, _PREDICTIONS)
    if not file.exists():
        read_ensemble(experiment, name)
        raise StorageError(f'{file}: the file is missing. Run "idiomsearch ensemble" again.')
    return experiment.read_predictions(file)


def write_ensemble(
    experiment: ExperimentFolder, record: EnsembleRecord, predictions: pa.Table, exposure: pa.Table
) -> None:
    """Store an ensemble, in place of any of the same name."""
    commit = _commit(experiment, ensemble_folder(experiment, record.name))
    commit.finish()
    before = earlier_ensemble(experiment, record.name)
    both = (*record.members, *(before.members if before else ()))
    _borrow(experiment, record.name, both, both)
    with commit.writing() as staged:
        folder = staged / "ensembles" / record.name
        (folder / _PREDICTIONS).write_table(predictions.cast(ENSEMBLE_PREDICTION_SCHEMA))
        (folder / EXPOSURE_FILE).write_table(exposure)
        write_json(folder / _RECORD, record)
        if record.name == DEFAULT:
            write_json(staged / "summary.json", record)
    _borrow(experiment, record.name, both, record.members)


def _borrow(
    home: ExperimentFolder, name: str, asked: Iterable[Member], needed: Sequence[Member]
) -> None:
    """Tell the experiments of the `asked` members which of their trials this ensemble needs."""
    key = short_digest(f"{home.root}\n{name}")
    for lender in {member.experiment for member in asked if member.experiment}:
        file = Location(lender) / "loans" / f"{key}.json"
        ids = {i: None for m in needed if m.experiment == lender for i in m.trial_ids}
        if ids and ExperimentFolder(lender).exists():
            write_json(file, Loan(borrower=str(home.root), ensemble=name, trial_ids=tuple(ids)))
        else:
            file.delete()


def member_trials(experiment: ExperimentFolder) -> set[str]:
    """The trials whose weights some ensemble needs, here or in another experiment.

    An experiment that can't be found may only have moved, so its file in `loans/` still counts.
    """
    members = (m for n in list_ensembles(experiment) for m in read_ensemble(experiment, n).members)
    own = {key for member in members if not member.experiment for key in member.trial_ids}
    loans = [read_json(file, Loan) for file in (experiment.root / "loans").children()]
    return own.union(*(loan.trial_ids for loan in loans))


def trials_of(home: ExperimentFolder, member: Member) -> tuple[ExperimentFolder, list[Trial]]:
    """The trials of a member of one of `home`'s ensembles, and the experiment that has them."""
    if not (theirs := ExperimentFolder(member.experiment) if member.experiment else home).exists():
        raise InputError(
            f"{home.root}: member {member.name} is in {member.experiment}, which is gone. "
            'Put it back, or run "idiomsearch ensemble" again with its new place.'
        )
    if not (trials := member.trials_among(theirs.by_id(), theirs.manifest())) and not member.file:
        raise InputError(
            f"{theirs.root}: its {'+'.join(member.trial_ids)} is gone, or is not the trial that "
            f"the ensemble in {home.root} was built on. Put the earlier experiment back, or run "
            '"idiomsearch ensemble" again.'
        )
    return theirs, trials


def ensemble_folder(experiment: ExperimentFolder, name: str) -> Location:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise InputError(
            f"{name!r} can't be an ensemble's name. "
            "Use up to 100 letters, digits, dots, dashes and underscores, a letter or digit first."
        )
    return experiment.root / "ensembles" / name


def ensemble_file(experiment: ExperimentFolder, name: str, file: str) -> Location:
    """Where to read one of an ensemble's files, even if the command that wrote it was killed."""
    return _current(experiment, ensemble_folder(experiment, name), file)


def _current(experiment: ExperimentFolder, folder: Location, file: str) -> Location:
    return _commit(experiment, folder).current(f"ensembles/{folder.name}/{file}")


def _commit(experiment: ExperimentFolder, folder: Location) -> Commit:
    return Commit(experiment.root, lambda name: not name.endswith(_RECORD), within=folder)
