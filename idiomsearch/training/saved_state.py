"""A trial's whole state, saved now and then so that another attempt can go on from it."""

import logging

import torch

from idiomsearch.errors import DamagedFileError
from idiomsearch.experiment.records import Outcome
from idiomsearch.models.weights import read_tensors, write_tensors
from idiomsearch.storage import Location
from idiomsearch.training.job import STATE_FILE, Job
from idiomsearch.training.learner import Learner, subtree
from idiomsearch.training.selection import Selection


def save_state(job: Job, learner: Learner, selection: Selection, outcome: Outcome) -> None:
    """Write one file, so that a kill leaves a whole state. Each step sets its own random seed."""
    progress = torch.frombuffer(bytearray(outcome.model_dump_json().encode()), dtype=torch.uint8)
    code = {f"code/{part.checksum}": torch.tensor(True) for part in job.trial.code}
    state = learner.state() | selection.state() | code | {"outcome": progress}
    write_tensors(job.folder / STATE_FILE, state)


def restore_state(job: Job, learner: Learner, selection: Selection) -> Outcome:
    """Go back to the latest state that an attempt saved, and return how far it had come."""
    for file in learner.team.agree(_state_files(job)):
        try:
            state = read_tensors(file)
        except (DamagedFileError, FileNotFoundError) as error:
            logging.getLogger("idiomsearch").warning("Not resuming from %s", error)
            continue
        if subtree(state, "code").keys() != {part.checksum for part in job.trial.code}:
            continue  # the user's code has been revised, and one trial must not mix two versions
        outcome = Outcome.model_validate_json(state["outcome"].numpy().tobytes())
        learner.restore(state)
        selection.restore(outcome.curve, state)
        return outcome
    return Outcome()


def _state_files(job: Job) -> list[Location]:
    attempts = job.experiment.attempts_folder(job.trial.trial_id).children()  # named in order
    return [a / STATE_FILE for a in reversed(attempts) if (a / STATE_FILE).exists()]
