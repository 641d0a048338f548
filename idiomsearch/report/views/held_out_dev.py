"""The words of a page, for an experiment with `hold_out_dev`.

Views call the splits by their stored names. Here `dev` is folds of the training rows, and `holdout`
is the data's own dev, so a table headed "Dev" would be taken for the score to quote.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from idiomsearch.report.blocks import Basis, Picker, Table, Tile
from idiomsearch.report.plots import Block, Plot

_NAMES = {
    "dev": "cross-validation",
    "Dev": "Cross-validation",
    "holdout": "held-out dev",
    "hold-out": "held-out dev",
    "Hold-out": "Held-out dev",
}
_NAME = re.compile(rf"(?<![\w/.-])(?:{'|'.join(_NAMES)})(?![\w/-])")


def with_dev_held_out(blocks: Iterable[Block]) -> Iterator[Block]:
    """Renames headings, captions and badges. Cells stay as they are: they may hold users' text."""
    for block in blocks:
        match block:
            case Table():
                block = replace(block, columns=list(map(_renamed, block.columns)))
            case Plot():
                x, y = (replace(axis, label=_renamed(axis.label)) for axis in (block.x, block.y))
                block = replace(block, x=x, y=y)
            case Tile():
                basis = _bases([block.basis])[0] if block.basis else None
                block = replace(block, label=_renamed(block.label), basis=basis)
            case Picker(key="split"):
                block = replace(block, options={k: _renamed(v) for k, v in block.options.items()})
            case Picker(key="system"):
                options = {k: v.replace(", dev ", ", fold ") for k, v in block.options.items()}
                block = replace(block, options=options)
        if isinstance(block, Table | Plot):
            title, note = _renamed(block.title), _renamed(block.note)
            block = replace(block, title=title, note=note, basis=_bases(block.basis))
        yield block


def _renamed(text: str) -> str:
    return _NAME.sub(lambda found: _NAMES[found[0]], text)


def _bases(bases: Sequence[Basis]) -> list[Basis]:
    renamed: list[Basis] = ["held_out" if basis == "held_out" else "training" for basis in bases]
    return list(dict.fromkeys(renamed))
