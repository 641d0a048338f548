"""The words of a page, where the stored split `dev` is not the data's own dev.

Views call the splits by their stored names. With `folds`, `dev` is train and dev together. With
`hold_out_dev`, it is training rows, and `holdout` is the data's own dev. Either way, a score that
is just headed "Dev" would be compared with other people's scores on dev.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from idiomsearch.config.data import DataSettings
from idiomsearch.report.blocks import Basis, Picker, Table, Tile
from idiomsearch.report.plots import Block, Plot

_NAME = re.compile(r"(?<![\w/.-])(?<![Ee]nsemble )(?:[Dd]ev|[Hh]old-?out)(?![\w/-])")


def reworded(blocks: Iterable[Block], data: DataSettings) -> Iterator[Block]:
    """Renames headings, captions and badges. Cells stay as they are: they may hold users' text."""
    renamed = functools.partial(_renamed, data=data)
    for block in blocks:
        match block:
            case Table():
                block = replace(block, columns=list(map(renamed, block.columns)))
            case Plot():
                x, y = (replace(axis, label=renamed(axis.label)) for axis in (block.x, block.y))
                block = replace(block, x=x, y=y)
            case Tile():
                basis = true_bases([block.basis], data)[0] if block.basis else None
                block = replace(block, label=renamed(block.label), basis=basis)
            case Picker(key="split"):
                block = replace(block, options={k: renamed(v) for k, v in block.options.items()})
        if isinstance(block, Table | Plot):
            title, note, empty = map(renamed, (block.title, block.note, block.empty))
            bases = true_bases(block.basis, data)
            block = replace(block, title=title, note=note, empty=empty, basis=bases)
        yield block


def true_bases(bases: Sequence[Basis], data: DataSettings) -> list[Basis]:
    """What the bases of scores on the stored splits mean for the user's own splits."""
    instead: dict[Basis, list[Basis]] = {}
    if data.hold_out_dev:
        instead = {"selected": ["training"], "estimated": ["training"]}
    elif data.folds:
        instead = {"selected": ["folds"], "estimated": ["estimated", "folds"]}
    return list(dict.fromkeys(new for basis in bases for new in instead.get(basis, [basis])))


def _renamed(text: str, data: DataSettings) -> str:
    def name(found: re.Match[str]) -> str:
        chooser = "cross-validation" if data.folds else "validation"
        new = chooser if found[0].lower() == "dev" else "held-out dev"
        return new.capitalize() if found[0][0].isupper() else new

    return _NAME.sub(name, text) if data.hold_out_dev else text
