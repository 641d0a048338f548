"""Labels for a split that the experiment predicted without them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow.compute as pc

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, TRAIN
from idiomsearch.data.files.gold import read_gold
from idiomsearch.errors import InputError, did_you_mean, some
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.storage import Location


@dataclass(frozen=True)
class Gold:
    file_name: str
    sha256: str
    labels: Mapping[str, int]
    """By ID."""


def gold_for(experiment: ExperimentFolder, split: str, path: str, settings: DataSettings) -> Gold:
    """The file must label every row of the split and no other, as IDs repeat across splits."""
    examples = experiment.examples()
    if split == DEV and experiment.manifest().space.data.hold_out_dev:
        raise InputError(f"--gold dev: {experiment.root} has dev's labels already. Leave it out.")
    held_out = set(examples["split"].unique().to_pylist()) - {TRAIN, DEV}
    if split not in held_out:
        hint = did_you_mean(split, held_out) if held_out else "It predicted no split but dev."
        raise InputError(
            f'--gold {split}: {experiment.root} has no held-out split "{split}". {hint}'
        )
    ours = examples.filter(pc.field("split") == split)
    languages = dict(zip(ours["id"].to_pylist(), ours["language"].to_pylist(), strict=True))
    remedy = f"Give the gold file of {split}."

    file = Location(path)
    answers = read_gold(file, settings)
    for key, answer in answers.items():
        place = f'{file}, row {answer.row}: ID "{key}"'
        if key not in languages:
            raise InputError(f"{place} is not in {split}. {remedy}")
        if answer.language and (known := languages[key]) and answer.language != known:
            raise InputError(f"{place} is {answer.language} here and {known} in {split}. {remedy}")
    if skipped := answers.skipped & languages.keys():
        raise InputError(
            f"{file}: a report scores every row of {split}, so it can't skip the IDs "
            f'{some(sorted(skipped), 3)}. "idiomsearch score" can.'
        )
    if missing := [key for key in languages if key not in answers]:
        raise InputError(
            f"{file}: no label for {len(missing):,} of the {len(languages):,} rows of "
            f"{split}: IDs {some(missing, 3)}. {remedy}"
        )
    labels = {key: answer.label for key, answer in answers.items()}
    return Gold(file.name, hashlib.sha256(file.read_bytes()).hexdigest(), labels)
