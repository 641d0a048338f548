"""Which column of a file plays which role."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from idiomsearch.errors import InputError, did_you_mean

_SYNONYMS = {
    "id": "dataid uid rowid exampleid sentenceid instanceid identifier",
    "language": "lang languagecode langcode idioma lingua",
    "mwe": "idiom expression phrase compound multiwordexpression pie expressao expresion",
    "previous": "prev previoussentence prevsentence before contextbefore leftcontext",
    "target": "sentence text targetsentence sent example utterance sentenca",
    "next": "nextsentence following after contextafter rightcontext",
    "label": "usage class category gold goldlabel idiomaticity idiomatic isidiomatic rotulo",
    "spans": "span offsets",
    "split": "partition subset set datasplit splitname",
}
ROLES = tuple(_SYNONYMS)
_MEANING = {"mwe": "the expression", "target": "the sentence"}

# The shared task's training and labelled dev files, and what `predict` writes.
_TASK_LAYOUTS = (
    {"dataid", "language", "mwe", "previous", "target", "next"},
    {"id", "language", "mwe", "previous", "target", "next"},
    {"id", "usage", "idiomaticprobability"},
)
# Its gold and submission files. Any corpus may have these few names, so it must have no others.
_ANSWER_LAYOUTS = ({"id", "dataid", "language"}, {"id", "language", "setting"})
_BESIDE_ANSWERS = {"id", "dataid", "language", "mwe", "setting", "label", "", "unnamed0"}


def plain_name(name: str) -> str:
    """A column's name without case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def count_known(header: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many of these cells name a role. The row with the most is taken for the header."""
    known = {*ROLES, *" ".join(_SYNONYMS.values()).split(), *map(plain_name, chosen.values())}
    return len({plain_name(cell) for cell in header} & known - {""})


def is_task_layout(header: Sequence[str]) -> bool:
    """Whether these are the shared task's own columns, where label 0 is known to be idiomatic."""
    names = set(map(plain_name, header))
    layouts = _TASK_LAYOUTS + (_ANSWER_LAYOUTS if names <= _BESIDE_ANSWERS else ())
    return "label" in names and any(layout <= names for layout in layouts)


def assign_roles(
    header: Sequence[str],
    chosen: Mapping[str, str],
    *,
    wanted: Collection[str],
    required: Collection[str],
    place: str,
) -> dict[str, int]:
    """The position of each wanted role that the header has. A role chosen as "" is left out.

    A chosen name that this file lacks falls back on the usual names, as one choice serves all the
    files of a folder. Two columns that could play a role are an error, never a guess.
    """
    for role in chosen:
        if role not in ROLES:
            raise InputError(f'--column: unknown role "{role}". {did_you_mean(role, ROLES)}')
    names = [plain_name(name) for name in header]
    named = {
        role: [i for i, cell in enumerate(header) if cell == name]
        or [i for i, cell in enumerate(names) if cell and cell == plain_name(name)]
        for role, name in chosen.items()
        if name
    }
    taken = {i for positions in named.values() for i in positions}
    free = [(i, name) for i, name in enumerate(names) if i not in taken]
    roles = {}
    for role in wanted:
        if chosen.get(role) == "":
            continue
        exact = [i for i, name in free if name == role]
        similar = [i for i, name in free if name in _SYNONYMS[role].split()]
        # Beside a "sentence", a "target" is as often the label or the expression.
        found = named.get(role) or (exact + similar if role == "target" else exact or similar)
        if len(found) > 1:
            both = " and ".join(f'"{header[i]}"' for i in found)
            raise InputError(
                f"{place}: the columns {both} could each be {_MEANING.get(role, f'the {role}')}. "
                f"Rename one, or choose with --column {role}=NAME."
            )
        if found:
            roles[role] = found[0]
    for role in required:
        if role not in roles:
            raise missing_column(place, role, header, chosen.get(role))
    return roles


def missing_column(place: str, role: str, header: Sequence[str], chosen: str | None) -> InputError:
    if chosen:
        advice = did_you_mean(chosen, filter(None, header))
        return InputError(f'{place}: no column "{chosen}", which was given for {role}. {advice}')
    listed = ", ".join(name[:30] for name in header[:20] if name)
    return InputError(
        f"{place}: no column for {_MEANING.get(role, f'the {role}')} among: {listed}. "
        f"Name it with --column {role}=NAME, or add a header row if the file has none."
    )
