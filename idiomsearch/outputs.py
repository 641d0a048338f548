"""The guard of every `--out`. A command calls it before its work starts."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from pathlib import Path

from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_OF_A_BACKBONE = "config.json *.index.json adapter_* tokenizer* *_tokens*.json *vocab* trained-on.*"
_PARTS = {
    "experiment.json examples.parquet": "experiment.json export.json examples.parquet "
    "trials.parquet summary.json trained-on.parquet rungs.json lease.json predictions ensembles "
    "outside records spare-records attempts backbones relatedness loans pulses",
    "export.json weights": "export.json trained-on.* README.md pretrained relatedness weights",
    "config.json tokenizer.json": _OF_A_BACKBONE,
    "config.json tokenizer_config.json": _OF_A_BACKBONE,
}
"""By the files that mark a folder as an experiment, export or backbone: what belongs to it."""


def output_file(
    out: str | Location, suffixes: Collection[str], inputs: Iterable[object], *, force: bool
) -> Location:
    """`force` lets it replace a file, but never one of `inputs` or a part of a model."""
    file = Location(out)
    if file.is_dir() or not file.name.lower().endswith(tuple(suffixes)):
        raise InputError(f"{file}: give --out a file name that ends in {' or '.join(suffixes)}.")
    _refuse_part_of_a_model(file)
    if not file.exists():
        return file
    for source in (Location(str(each)) for each in inputs):
        # Two names may be one file: by a hard link, or on macOS in another case.
        on_disk = file.is_local and source.is_local and source.exists()
        if file == source or (on_disk and Path(str(file)).samefile(str(source))):
            raise InputError(f"{file}: this is an input, so it stays. Give --out another name.")
    if not force:
        raise InputError(f"{file}: it exists. Give --out another name, or --force to replace it.")
    return file


def check_output_folder(folder: Location) -> None:
    """What the folder may hold already is for each command to say."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Give a folder to --out.")
    _refuse_part_of_a_model(folder)


def _refuse_part_of_a_model(out: Location) -> None:
    """It need not exist: a new file among a model's would be read as one of them."""
    part = out
    while "/" in str(part).removeprefix("s3://") and (folder := part.parent) != part:
        for marks, parts in _PARTS.items():
            is_named = any(fnmatch(part.name.lower(), name.lower()) for name in parts.split())
            if is_named and all((folder / mark).exists() for mark in marks.split()):
                raise InputError(
                    f"{out}: this is a part of the model in {folder}. Give --out another place."
                )
        part = folder
