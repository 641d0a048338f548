"""A trial's whole state, saved now and then so that another attempt can go on from it."""

import torch

from idiomsearch import upgrade
from idiomsearch.errors import DamagedFileError, logger
from idiomsearch.experiment.records import Outcome
from idiomsearch.models.weights import read_tensors, write_tensors
from idiomsearch.training.job import STATE_FILE, Job
from idiomsearch.training.learner import Learner, subtree
from idiomsearch.training.selection import Selection


def save_state(job: Job, learner: Learner, selection: Selection, outcome: Outcome) -> None:
    """Write one file, so that a kill leaves a whole state. Each step sets its own random seed."""
    progress = torch.frombuffer(bytearray(outcome.model_dump_json().encode()), dtype=torch.uint8)
    state = learner.state() | {"outcome": progress}
    for step, weights in selection.weights.items():
        state[f"dev/{step}"] = torch.tensor(selection.dev_probabilities[step])
        state |= {f"checkpoint/{step}/{name}": tensor for name, tensor in weights.items()}
    write_tensors(job.folder / STATE_FILE, state)


def restore_state(job: Job, learner: Learner, selection: Selection) -> Outcome:
    """Go back to the latest state that an attempt saved, and return how far it had come."""
    attempts = job.experiment.attempts_folder(job.trial.trial_id).children()  # named in order
    files = [attempt / STATE_FILE for attempt in reversed(attempts)]
    for file in learner.team.agree([file for file in files if file.exists()]):
        try:
            state = read_tensors(file)
        except (DamagedFileError, FileNotFoundError) as error:
            logger.warning("Not resuming from %s", error)
            continue
        stored_format = upgrade.weights_format(subtree(state, "model"))
        if upgrade.as_it_was_run(job.backbone, stored_format) != job.backbone:
            continue  # one trial must not mix two ways of running its backbone
        outcome = Outcome.model_validate_json(state["outcome"].numpy().tobytes())
        learner.restore(state)
        selection.curve = list(outcome.curve)
        for step, probabilities in subtree(state, "dev").items():
            selection.dev_probabilities[int(step)] = probabilities.numpy()
            selection.weights[int(step)] = subtree(state, f"checkpoint/{step}")
        return outcome
    return Outcome()
