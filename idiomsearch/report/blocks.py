"""What a view is made of, beside tables and plots. Every string is text, which is escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from idiomsearch.experiment.caveats import Caveat


@dataclass(frozen=True)
class Tile:
    """One figure in large type. Tiles that follow each other share a row, as pickers do."""

    label: str
    value: str
    detail: str = ""
    caveats: Sequence[Caveat] = ()
    progress: float | None = None


@dataclass(frozen=True)
class Note:
    text: str
    tone: Literal["plain", "warning", "problem"] = "plain"
    progress: float | None = None
    """From 0 to 1, for a bar under the text."""


@dataclass(frozen=True)
class Listing:
    name: str
    title: str
    text: str


@dataclass(frozen=True)
class Picker:
    key: str
    label: str
    options: Mapping[str, str]
    chosen: str


@dataclass(frozen=True)
class Sentences:
    """The sentence browser. It is drawn in the page, from the data that `setup` names."""

    setup: Mapping[str, Any]
