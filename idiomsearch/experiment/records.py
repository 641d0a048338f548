"""What an experiment records about each trial."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pyarrow as pa
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.parts import Part
from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.metrics import Counts, counts_by, f1_of_counts
from idiomsearch.upgrade import NAMED_SETS

Status = Literal["running", "complete", "pruned", "collapsed", "failed", "interrupted"]
"""No record says `interrupted`: it is how a running trial is shown when no driver is at work."""

UNDER_WAY = ("running", "interrupted")

ANY_LANGUAGE = "*"

PREDICTION_SCHEMA = pa.schema(
    [
        ("trial_id", pa.string()),
        ("checkpoint", pa.int32()),  # the step of the checkpoint that serves this row's language
        ("split", pa.string()),
        ("id", pa.string()),
        ("idiomatic_probability", pa.float32()),
        ("label", pa.int8()),  # the predicted one: 0, idiomatic, from a probability of 0.5 up
    ],
    metadata=NAMED_SETS,
)
"""A trial has one row for each example that it scored."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Scored(Record):
    """Scores on the set that the search chooses on, whatever its name."""

    dev_f1: float | None = None
    """Macro F1. None if there is no dev, as in a refit on all the data."""
    f1_by_language: dict[str, float] = Field(default_factory=dict)
    f1_by_corpus: dict[str, float] = Field(default_factory=dict)
    """Empty unless the experiment has several corpora."""
    objective: float | None = None
    """The score on the space's `objective`, unless that is macro F1."""

    @property
    def score(self) -> float:
        """What the search maximises."""
        return (self.dev_f1 or 0) if self.objective is None else self.objective


def scored(counts: Mapping[str, Any], objective: float | None) -> Scored:
    """From an outcome's `counts`."""
    f1 = {key: float(f1_of_counts(*counts[key])) for key in sorted(counts)}
    by = {
        f"f1_by_{kind}": {k.partition(":")[2]: f1[k] for k in f1 if k.startswith(f"{kind}:")}
        for kind in ("language", "corpus")
    }
    return Scored(dev_f1=f1["all"], objective=objective, **by)


class Evaluation(Scored):
    """One scoring of dev during training."""

    step: int
    epoch: float
    seconds: float
    """Since the trial began, earlier attempts included."""
    loss: float | None
    """The mean training loss since the evaluation before; None if it is not finite."""
    one_class: bool
    """Whether every dev row got the same label. With no dev, some training rows are asked."""


class Checkpoint(Record):
    step: int
    epoch: float


class Outcome(Scored):
    """How far a trial has come, or how it ended. Its scores are of the stored dev predictions."""

    status: Status = "running"
    reason: str = ""
    """Why it collapsed, was pruned or failed."""
    error_kind: Literal["storage", "lost_worker", "other"] | None = None
    """The kind of error, if it failed and that is known."""
    curve: tuple[Evaluation, ...] = ()
    checkpoints: dict[str, Checkpoint] = Field(default_factory=dict)
    """The checkpoint that predicts each language; `*` is for all those not named."""
    counts: dict[str, Counts] = Field(default_factory=dict)
    """Under `all`, `language:NAME` and `corpus:NAME`. Folds are pooled by adding them up."""
    seconds: float = 0
    model_seconds: float = 0
    """The part of `seconds` spent on forward passes, backward passes and updates."""
    weights_bytes: int = 0
    size: int | None = None
    """The number of weights that predict. It may be unknown, and `gflops` too."""
    gflops: float | None = None
    """Billions of operations in the layers, for an example of mean length."""
    precision: str = ""
    device: str = ""
    node: str = ""
    fallback: str | None = None
    """Why a worker gave up the fast path for transformers' own code, if one did."""
    card_share: float | None = None
    """The part of its GPU that its worker has needed, for this trial or an earlier one."""
    out_of_memory: bool = False
    """Whether the attempt failed for lack of GPU memory."""

    @property
    def has_predictions(self) -> bool:
        return self.status == "complete" or self.dev_f1 is not None

    @property
    def f1_curve(self) -> list[tuple[float, float]]:
        """Epoch and dev F1 at each evaluation. It is empty if there is no dev."""
        return [(e.epoch, e.dev_f1) for e in self.curve if e.dev_f1 is not None]

    @property
    def blames_configuration(self) -> bool:
        """Whether training itself raised an error, as opposed to a lost worker or a full disk."""
        return self.status == "failed" and self.error_kind == "other"


class Trial(Record):
    """One configuration trained on one seed, as the driver records it."""

    trial_id: str
    purpose: Literal["search", "finalist", "retrain", "refit", "ablation"] = "search"
    proposal: int
    """The number of the proposal that it belongs to, from 0."""
    point: Point = Field(default_factory=dict)
    """What the sampler chose."""
    try_first: Point | None = None
    """The entry of `try_first` that it was made from, if any."""
    configuration: Configuration
    config_id: str = Field(default_factory=lambda fields: fields["configuration"].config_id)
    """Stored, so that no later version renames it."""
    code: tuple[Part, ...] = ()
    """The user's own parts that it is trained and scored with."""
    seed: int
    planned_seed: int
    """Its own seed, or for a reseed the seed of the first trial that collapsed."""
    fold: int | None = None
    reseed_of: str | None = None
    retrain_of: str | None = None
    """The trial that it repeats: in this experiment, or for a refit in the original one."""
    repeats: str | None = None
    """The `Manifest.digest` of that trial, whose number may be given out again."""
    stop_at: dict[str, float] | None = None
    """For a refit, the epoch at which each language's checkpoint is taken, whatever dev says."""
    attempt: str = ""
    """The folder of the latest attempt, which has the weights once the trial is complete."""
    attempts: int = 0
    driver: str = ""
    """The token of the lease under which the latest attempt was launched."""
    started_at: float = 0
    """Seconds since 1970."""
    ended_at: float | None = None
    outcome: Outcome = Outcome()

    @property
    def status(self) -> Status:
        return self.outcome.status

    @property
    def is_added(self) -> bool:
        """Whether a command recorded it beforehand, where a search plans its trials as it goes."""
        return self.purpose not in ("search", "finalist")

    def has_earlier_code(self, space: SearchSpace) -> bool:
        """Whether one of its own parts has been edited since."""
        now = {part.name: part.checksum for part in space.code}
        return any(now.get(part.name, part.checksum) != part.checksum for part in self.code)

    def beside(self, versions: dict[str, list[str]]) -> "Trial":
        """Edited code makes another configuration. `versions` collects each ID's checksums."""
        own = sorted(part.checksum for part in self.code)
        if not own or versions.setdefault(self.config_id, own) == own:
            return self
        digest = short_digest(repr([self.config_id, own]), 9)
        return self.model_copy(update={"config_id": f"c{digest}"})

    def interrupted(self) -> "Trial":
        """The trial as it is shown once its driver has gone."""
        if self.status != "running":
            return self
        outcome = self.outcome.model_copy(update={"status": "interrupted"})
        return self.model_copy(update={"outcome": outcome})


def short_digest(text: str, length: int = 16) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def serving_steps(checkpoints: Mapping[str, Checkpoint], languages: Iterable[str]) -> list[int]:
    """For each of these languages, the step of the checkpoint that predicts it."""
    return [checkpoints.get(language, checkpoints[ANY_LANGUAGE]).step for language in languages]


def counted(rows: pa.Table, predicted: ArrayLike) -> dict[str, Counts]:
    """An outcome's `counts`, from its labels for these rows."""
    groups = {"": ["all"] * len(rows), "language:": rows["language"], "corpus:": rows["corpus"]}
    parts = {kind: counts_by(rows["label"], predicted, names) for kind, names in groups.items()}
    return {kind + name: counts for kind, part in parts.items() for name, counts in part.items()}
