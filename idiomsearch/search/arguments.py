"""What the arguments of `search` name: a search space, or an experiment to go on with."""

from collections.abc import Mapping
from pathlib import Path, PurePath

from idiomsearch.config.space import SearchSpace
from idiomsearch.config.space_file import bundled_spaces, load_space
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.storage import Location


def open_search(
    space: str | Path,
    out: str | Path | None,
    overrides: Mapping[str, object],
    *,
    data: str | Path | None,
    trials: int | None,
) -> tuple[SearchSpace, ExperimentFolder, bool]:
    """The space and folder of a search, and whether `space` named an experiment to go on with."""
    named = ExperimentFolder(space)
    if str(space) in bundled_spaces() or not (named.root.is_dir() and named.exists()):
        loaded = load_space(space, overrides, data=data, trials=trials)
        return loaded, ExperimentFolder(out or f"experiments/{PurePath(space).stem}"), False
    if out is not None and Location(out) != named.root:
        raise InputError(
            f"{space}: this is an experiment, which goes on in its own folder. Give no --out."
        )
    stored = named.stored_space(overrides)
    return load_space(space, overrides, data=data, trials=trials, stored=stored), named, True
