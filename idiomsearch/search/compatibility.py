"""What may change between two runs of one experiment, and what may not."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN
from idiomsearch.errors import InputError
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.storage import Location


def check_compatible(
    root: Location, stored: Manifest, space: SearchSpace, checksums: Mapping[str, str]
) -> None:
    """Refuse to mix trials that could not be compared, naming each difference."""
    before, now = _binding(stored.space), _binding(space)
    differences = [
        f"{key} was {_shown(before, key)} and is {_shown(now, key)}"
        for key in before | now
        if _shown(before, key) != _shown(now, key)
    ]
    reserve = stored.space.search.reserve_seeds
    if space.search.reserve_seeds[: len(reserve)] != reserve:
        differences.append(f"reserve_seeds was {list(reserve)}, and may only be extended")
    differences += _data_differences(stored.checksums, checksums)
    if differences:
        raise InputError(
            f"{root}: this isn't the search that was begun here: {'; '.join(differences)}. "
            "Undo that to go on with it, or give another --out."
        )


def _shown(keys: Mapping[str, Any], key: str) -> str:
    return json.dumps(keys[key], sort_keys=True) if key in keys else "unset"


def _binding(space: SearchSpace) -> dict[str, Any]:
    """The keys that may not change, since a trial's result depends on them. Paths may."""
    keys = space.search.model_dump(exclude={"trials", "retries", "finalists", "reserve_seeds"})
    keys |= space.ner.model_dump(exclude={"ner_train", "ner_dev"})
    keys |= {"setting": space.data.setting, "neighbours": space.ensemble.neighbours}
    keys["variants"] = list(space.variants)
    for variant, domains in {"": space.parameters, **space.variants}.items():
        for name, domain in domains.items():
            written: Any = domain.model_dump(exclude_defaults=True)
            if written.keys() == {"choices"}:
                written = domain.landmarks[0] if domain.is_fixed else domain.choices
            keys[f"{name} in variant {variant}" if variant else name] = written
    return keys


def _data_differences(before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    for split in {**before, **now}:
        may_come_and_go = split not in (TRAIN, DEV, HOLDOUT)
        if before.get(split) != now.get(split) and (
            not may_come_and_go or (split in before and split in now)
        ):
            yield f"the {split} data has changed"
