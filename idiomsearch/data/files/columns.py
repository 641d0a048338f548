"""Which column of a file plays which role."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations

from idiomsearch.config.data import DataSettings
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
# Tried in order, and only for a role that no name above has filled.
_RARER_NAMES = {
    "mwe": "idiomaticexpression idiomaticphrase idiomphrase idiomexpression targetidiom "
    "targetexpression targetmwe targetphrase potentialidiom",
    "previous": "precedingsentence previouscontext precedingcontext",
    "target": "examplesentence sentencetext inputsentence idiomaticsentence contextsentence "
    "sentences context tokens words",
    "next": "followingsentence nextcontext followingcontext",
    "label": "usagelabel idiomaticitylabel idiomlabel isidiom labels",
    "start": "startchar charstart spanstart startoffset idiomstart mwestart start begin",
    "end": "endchar charend spanend endoffset idiomend mweend end",
    "tokens": "tokens words",
}
SPAN_NAMES = {
    "characters": _RARER_NAMES["start"],
    "token_marks": "iobtags biotags iob bio idiomtags tags",
    "token_indices": "idiomindices mweindices tokenindices indices",
    "text": "surface surfaceform surfacetext spantext idiomwords",
}
"""The usual names of a column of spans in each of these forms."""
PREDICTION_NAMES = "prediction predictions predicted predictedlabel pred preds predlabel ypred"
PROBABILITY_NAMES = {
    usage: " ".join(f"{usage}{w} {w}{usage}" for w in ("probability", "proba", "prob", "p"))
    for usage in ("idiomatic", "literal")
}
"""The names of a column with the probability of each usage, such as `p_idiomatic`."""
ROLES = (*_SYNONYMS, "start", "end", "tokens", "prediction")
_KNOWN = {*_SYNONYMS, *" ".join(_SYNONYMS.values()).split()}
_MEANING = {"mwe": "the expression", "target": "the sentence"}

OWN_LAYOUT = {"id", "label", "usage", "idiomaticprobability"}
"""What `predict` writes."""
# The shared task's training and labelled dev files.
_TASK_COLUMNS = {"language", "mwe", "previous", "target", "next"}
_TASK_LAYOUTS = ({"dataid", *_TASK_COLUMNS}, {"id", *_TASK_COLUMNS}, OWN_LAYOUT)
# Its gold and submission files. Any corpus may have these few names, so it must have no others.
_ANSWER_LAYOUTS = ({"id", "dataid", "language"}, {"id", "language", "setting"})
_BESIDE_ANSWERS = {"id", "dataid", "language", "mwe", "setting", "label", "", "unnamed0"}


def is_our_sheet(header: Sequence[str]) -> bool:
    """Whether `audit` or `find` wrote it, with an apostrophe before any text like a formula."""
    return {"Doubt", "Reasons"} <= set(header) or "sentence_start" in header


def plain_name(name: str) -> str:
    """A column's name without case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def count_known(header: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many of these cells name a role. The row with the most is taken for the header."""
    known = _KNOWN | {plain_name(name) for name in chosen.values() if not name.isdigit()}
    rarer = f"{_RARER_NAMES['mwe']} {_RARER_NAMES['target']}".split()
    names = {plain_name(cell) for cell in header} - {""}
    return len(names & known) if len(names & known) > 1 else len(names & {*known, *rarer})


def header_score(cells: Sequence[str], settings: DataSettings) -> int:
    score = count_known(cells, settings.columns)
    is_data = settings.no_header and (score < 2 or looks_like_data(cells, []))
    return 0 if is_data else score


def is_name_of(role: str, name: str) -> bool:
    return plain_name(name) in f"{role} {_SYNONYMS[role]} {_RARER_NAMES.get(role, '')}".split()


def heads_predictions(cells: Sequence[str]) -> bool:
    """Whether these cells name an ID or a sentence, and a prediction or a probability."""
    names = " ".join([PREDICTION_NAMES, *PROBABILITY_NAMES.values()])
    keyed = any(is_name_of(role, cell) for role in ("id", "target") for cell in cells)
    return keyed and first_named(cells, names) is not None


def first_named(header: Sequence[str], names: str) -> int | None:
    """The position of the first of these space-separated plain names that the header has."""
    plain = list(map(plain_name, header))
    return next((plain.index(name) for name in names.split() if name in plain), None)


def looks_like_data(cells: Sequence[str], below: Iterable[Sequence[str]]) -> bool:
    """Whether a first row holds a sentence, its expression, or a value that its column repeats."""
    if sum(bool(cell.strip()) for cell in cells) < 2:
        return False
    phrases = [cell for cell in cells if len(cell.split()) > 1]
    return (
        any(f" {one} " in f" {other} " for one, other in permutations(phrases[:20], 2))
        or any(len(cell.split()) > 4 or re.search(r"\w.{6}[.!?。]\W*$", cell) for cell in cells)
        or any(a.strip() and a == b for row in below for a, b in zip(cells, row, strict=False))
    )


def no_header_error(place: str, cells: Sequence[str], kind: str = "") -> InputError:
    shown = ", ".join(f'{i} "{cell[:30]}"' for i, cell in enumerate(cells[:12], 1))
    return InputError(
        f"{place}: {len(cells)} {kind}columns and no header. The first row has {shown}. Read it "
        "with --no-header --column mwe=NUMBER --column target=NUMBER --column label=NUMBER."
    )


def is_task_layout(header: Sequence[str]) -> bool:
    """Whether these are the shared task's own columns, where label 0 is known to be idiomatic."""
    names = set(map(plain_name, header))
    layouts = _TASK_LAYOUTS + (_ANSWER_LAYOUTS if names <= _BESIDE_ANSWERS else ())
    return "label" in names and any(layout <= names for layout in layouts)


def assign_roles(
    header: Sequence[str],
    chosen: Mapping[str, str],
    wanted: Collection[str],
    place: str,
    span_format: str | None,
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
    wanted = [role for role in wanted if chosen.get(role) != ""]
    for role in wanted:
        exact = [i for i, name in free if name == role and role in _SYNONYMS]
        similar = [i for i, name in free if name in _SYNONYMS.get(role, "").split()]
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
    rarer = dict(_RARER_NAMES)
    if span_format != "characters":
        rarer["spans"] = SPAN_NAMES.get(span_format or "", "")
    if span_format != "characters" or "spans" in roles:
        del rarer["start"], rarer["end"]
    if span_format not in ("token_marks", "token_indices"):
        del rarer["tokens"]
    for role in wanted:
        left = ["" if i in taken or i in roles.values() else name for i, name in enumerate(names)]
        if role not in roles and (position := first_named(left, rarer.get(role, ""))) is not None:
            roles[role] = position
    return {role: roles[role] for role in wanted if role in roles}


def missing_column(place: str, role: str, header: Sequence[str], chosen: str | None) -> InputError:
    numbered = list(header) == numbers_for(len(header))
    if chosen:
        advice = did_you_mean(chosen, filter(None, header))
        if numbered:
            advice = f"With no header, give a number from 1 to {len(header)}."
        elif chosen.isdigit():
            advice = f"A number needs --no-header, and a file with no header. {advice}"
        return InputError(f'{place}: no column "{chosen}", which was given for {role}. {advice}')
    listed = ", ".join(name[:30] for name in header[:20] if name)
    marks = " If the file only marks its words, give --span-format." * (role == "mwe")
    return InputError(
        f"{place}: no column for {_MEANING.get(role, f'the {role}')} among: {listed}. "
        f"Name it with --column {role}={'NUMBER' if numbered else 'NAME'}, or add one.{marks}"
    )


def numbers_for(width: int) -> list[str]:
    """The header of a file that has none."""
    return [str(number) for number in range(1, width + 1)]
