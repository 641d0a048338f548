"""Writes a report's files into a folder, and never replaces a file that is the user's.

`files.json` lists what a report wrote, with checksums. A file that it doesn't list, or that has
changed since, is the user's.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import PurePosixPath

from idiomsearch.commit import Commit
from idiomsearch.errors import InputError, logger, some
from idiomsearch.storage import Location

_INDEX = "files.json"


def replace_report(out: Location, files: Mapping[str, bytes]) -> None:
    """Write these files, and remove the rest of an earlier report.

    Raises InputError, with nothing written, if a file of the user's is in the way.
    """
    listed = _read_index(out)
    new = {name: _checksum(content) for name, content in files.items()}
    found = {name: _checksum_of(out / name) for name in {*listed, *new} if (out / name).exists()}
    ours = {name: now for name, now in found.items() if now in listed.get(name, ())}
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents[:-1]}
    in_the_way = [
        name for name in new if name not in ours and found.get(name) not in (None, new[name])
    ]
    in_the_way += [name for name in folders if (out / name).exists() and not (out / name).is_dir()]
    if in_the_way:
        raise InputError(
            f"{out}: the report would replace {some(sorted(in_the_way), 5)}, which you wrote or "
            "edited. Nothing was written. Move or rename what is yours, or give another folder to "
            "--out."
        )

    checksums = {name: [new[name]] for name in sorted(new)}
    index = {"idiomsearch_report": list(checksums), "sha256": checksums}
    # The index goes first, so that a kill leaves no file unlisted.
    with Commit(out, lambda name: name != _INDEX).writing(ours.keys() - new.keys()) as staged:
        for name, content in {**files, _INDEX: json.dumps(index, indent=1).encode()}.items():
            (staged / name).write_bytes(content)
    if kept := sorted(found.keys() - ours.keys() - new.keys()):
        logger.warning(
            f"{out}: you edited {some(kept, 5)} of an earlier report, so that was not removed. "
            "It may be out of date, or hold sentences of the data."
        )


def _read_index(out: Location) -> dict[str, list[str]]:
    """For each file of the earlier report, the checksums that it may have if nobody edited it."""
    if not (out / _INDEX).exists():
        return {}
    try:
        index = {} if (out / _INDEX).is_dir() else json.loads((out / _INDEX).read_bytes())
        names = [n for n in index["idiomsearch_report"] if not {"", ".", ".."} & {*n.split("/")}]
        return {name: list(index["sha256"].get(name, ())) for name in names}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f'{out}: the report would replace "{_INDEX}", which is yours, or is of a report that '
            "kept no checksums. Nothing was written. Give another folder to --out."
        ) from error


def _checksum_of(file: Location) -> str:
    return "a folder" if file.is_dir() else _checksum(file.read_bytes())


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
