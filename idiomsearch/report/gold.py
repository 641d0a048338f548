"""Labels for a set that the experiment predicted without them."""

import hashlib
from dataclasses import dataclass

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import SELECT
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.evaluation.files import gold_set
from idiomsearch.evaluation.joined import join, labelled_by, why_not_joined
from idiomsearch.evaluation.sets import Set, sets_of
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.storage import Location


@dataclass(frozen=True)
class Gold:
    file_name: str
    sha256: str
    labelled: Set


def gold_for(experiment: ExperimentFolder, split: str, path: str, settings: DataSettings) -> Gold:
    """The file must label every row of the set and no other, as IDs repeat across sets."""
    sets = {name: on for name, on in sets_of(experiment.examples()).items() if on.role != SELECT}
    if split not in sets:
        hint = did_you_mean(split, sets) if sets else "It has only the set that it chose on."
        raise InputError(f'--gold {split}: {experiment.root} has no held-out set "{split}". {hint}')
    gold, on = gold_set(file := Location(path), settings).labelled, sets[split]
    labelled = labelled_by(gold, {split: on}, str(experiment.root))
    if len(labelled) < len(on):
        raise InputError(
            f"{file}: it has {why_not_joined(on, gold, join(on, gold), 'label')} of {split}. A "
            "report scores every row, so give the whole gold file."
        )
    return Gold(file.name, hashlib.sha256(file.read_bytes()).hexdigest(), labelled)
