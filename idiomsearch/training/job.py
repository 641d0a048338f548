"""What a worker is told about the trial that it is to train."""

from dataclasses import dataclass

from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.models.backbone import Backbone
from idiomsearch.storage import Location

STATE_FILE = "state.safetensors"
"""The file that a later attempt resumes from."""


@dataclass(frozen=True)
class Job:
    trial: Trial
    space: SearchSpace
    backbone: Backbone
    root: Location
    """The experiment's folder."""
    code: Code = NO_CODE
    gpu: bool = False
    gpu_share: float = 1
    """The part of the card's memory that it may use."""
    threads: int = 1
    prunable: bool = False
    node: str = ""
    """The address of the machine that it runs on, filled in there."""

    @property
    def keeps_a_low_score(self) -> bool:
        """In an ablation or a transfer that is the result, and reseeding would raise it."""
        return self.trial.purpose == "ablation" or bool(self.space.data.left_out)

    @property
    def experiment(self) -> ExperimentFolder:
        return ExperimentFolder(self.root)

    @property
    def folder(self) -> Location:
        """The folder of this attempt, which writes nowhere else."""
        return self.experiment.attempt_folder(self.trial)

    @property
    def outcome_file(self) -> Location:
        """Written last: an attempt that has one is whole."""
        return self.folder / "outcome.json"

    @property
    def predictions_file(self) -> Location:
        return self.folder / "predictions.parquet"
