"""What may change between two runs of one experiment, and what may not."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from idiomsearch.config.ner import NerSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import CROSS_VALIDATION, DEV, HOLDOUT, TRAIN, VALIDATION
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest, package_versions

_NEVER_REVISED = ("setting", "objective", "neighbours", "collapse_threshold", "hopeless_epochs")


def check_compatible(
    experiment: ExperimentFolder,
    stored: Manifest,
    space: SearchSpace,
    checksums: Mapping[str, str],
    *,
    revise: bool = False,
) -> None:
    """Refuse to mix trials that could not be compared, and other changes unless they are meant."""
    changes, fixed = space_changes(stored.space, space), set(_NEVER_REVISED)
    if stored.space.ner.tagger:
        fixed.add("tagger")
    if stored.ner_stages:
        fixed |= NerSettings.model_fields.keys() - {"tagger"}
    refused = [change for key, change in changes.items() if key in fixed]
    refused += (other_data := list(_data_differences(stored.checksums, checksums)))
    if stored.space.data.weights != space.data.weights:
        refused.append("the corpora's weights have changed")
    if refused:
        differences = refused if revise else [*changes.values(), *refused]
        remedy = "Scores before and after could not be compared, so undo that"
    elif changes and stored.refit_of:
        differences = list(changes.values())
        remedy = "A refit can't be revised, so undo that"
    elif changes and not revise:
        differences = list(changes.values())
        remedy = "Add --revise to change the search and keep its trials. Otherwise undo that"
    else:
        return
    message = (
        f"{experiment.root}: this isn't the search that was begun here: "
        f"{'; '.join(dict.fromkeys(differences))}. {remedy}, or give another --out."
    )
    began = stored.runs[0].versions["idiomsearch"] if stored.runs else None
    if other_data and began not in (None, package_versions()["idiomsearch"]):
        message += f" Version {began} began it, and may have read the same files differently."
    if other_data and not stored.refit_of:
        message += f" To go on with its stored examples, run: {experiment.command('search')}"
    raise InputError(message)


def space_changes(earlier: SearchSpace, space: SearchSpace) -> dict[str, str]:
    """By key, each change that a trial's result or a proposal could depend on."""
    before, now = _binding(earlier), _binding(space)
    reserve = earlier.search.reserve_seeds
    if space.search.reserve_seeds[: len(reserve)] == reserve:  # more of them change nothing
        del before["reserve_seeds"], now["reserve_seeds"]
    return {
        key: f"{key} was {_shown(before, key)} and is {_shown(now, key)}"
        for key in before | now
        if _shown(before, key) != _shown(now, key)
    }


def _shown(keys: Mapping[str, Any], key: str) -> str:
    return json.dumps(keys[key], sort_keys=True) if key in keys else "unset"


def _binding(space: SearchSpace) -> dict[str, Any]:
    """The keys that matter to the trials. Paths don't."""
    keys = space.search.model_dump(exclude={"trials", "budget", "retries", "finalists"})
    keys |= space.ner.model_dump(exclude={"ner_train", "ner_dev"})
    keys |= {"setting": space.data.setting, "neighbours": space.ensemble.neighbours}
    keys |= {f"the checksum of {part.name}": part.checksum[:12] for part in space.parts_in_use}
    keys["variants"] = list(space.variants)
    for variant, domains in {"": space.parameters, **space.variants}.items():
        for name, domain in domains.items():
            written: Any = domain.model_dump(exclude_defaults=True)
            if written.keys() == {"choices"}:
                written = domain.landmarks[0] if domain.is_fixed else domain.choices
            keys[f"{name} in variant {variant}" if variant else name] = written
    return keys


def _data_differences(before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    for split in (name for name in {**before, **now} if before.get(name) != now.get(name)):
        if split in (TRAIN, DEV, HOLDOUT, VALIDATION, CROSS_VALIDATION):
            yield f"the {split} data has changed"
        elif split in before and split in now:
            yield f"the {split} data has changed (under another name, --test can add it)"
