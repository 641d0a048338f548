"""Spans that a file gives, in the form that the user has named."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product

from idiomsearch.config.data import SpanFormat
from idiomsearch.data.words import WORD, clean, fold, normalise
from idiomsearch.errors import InputError

Ranges = Sequence[Sequence[int]]

_UNITS = {"UTF-16 units (an emoji is two)": "utf-16-le", "UTF-8 bytes": "utf-8"}


def parse_spans(
    cell: str, sentence: str, form: SpanFormat, tokens: Sequence[str] = (), ends: str | None = None
) -> list[list[int]]:
    """Character ranges in `clean(sentence)`, where `cell` counts in the sentence as it was saved.

    Marks and indices count `tokens`, or else what stands between the sentence's spaces.
    An empty cell, or one that marks nothing, gives none. Raises ValueError with the cause.
    """
    if form == "characters":
        return to_spans(within(sentence, character_ranges(cell, ends)), sentence)
    if form == "text":
        return to_spans(_surface_ranges(cell, sentence), sentence)
    return to_spans(_token_ranges(cell, sentence, form, tokens), sentence)


def character_ranges(cell: str, ends: str | None = None) -> Ranges:
    """From a cell of pairs, or from a cell of starts and a cell of ends."""
    numbers = _numbers(cell)
    first, last = (numbers[::2], numbers[1::2]) if ends is None else (numbers, _numbers(ends))
    if len(first) != len(last):
        raise ValueError("each start needs one end")
    return list(zip(first, last, strict=True))


def within(sentence: str, ranges: Ranges) -> Ranges:
    for start, end in ranges:
        if not 0 <= start < end <= len(sentence):
            raise ValueError(
                f"[{start}, {end}) is not a range in a sentence of {len(sentence)} characters"
            )
    return ranges


class UnitCheck:
    """Notices ranges that count other units than characters, as annotation tools' often do.

    One row may fit another unit by chance, so each row votes for the unit that fits it better.
    """

    def __init__(self) -> None:
        self._lead, self._evidence = Counter[str](), dict[str, str]()

    def note(self, ranges: Ranges, sentence: str, mwe: str, place: str) -> None:
        if sentence.isascii():
            return
        readings = {"": ranges}  # characters come first, and so win a tie
        for unit, codec in _UNITS.items():
            raw, size = sentence.encode(codec, "replace"), len(" ".encode(codec))
            counted = [[len(raw[: n * size].decode(codec, "ignore")) for n in r] for r in ranges]
            readings[unit] = counted
        fits = {unit: _fit(reading, sentence, mwe) for unit, reading in readings.items()}
        self._lead.subtract(unit for unit in _UNITS if fits[unit] < fits[""])
        if best := max(fits, key=fits.__getitem__):
            self._lead[best] += 1
            wrong, right = (" ".join(sentence[a:b] for a, b in readings[u]) for u in ("", best))
            evidence = f'the span is "{wrong[:40]}", but "{right[:40]}" if it counts {best}'
            self._evidence.setdefault(best, f"{place}: {evidence}.")

    def finish(self) -> None:
        for unit, _ in (+self._lead).most_common(1):
            raise InputError(
                f"{self._evidence[unit]} Mend this row if it is a slip. If not, count characters "
                "from 0, as Python does, or give no --span-format to have the expressions located."
            )


def _fit(ranges: Ranges, sentence: str, mwe: str) -> tuple[int, ...]:
    """Higher for more of the expression's letters; then for whole words."""
    pieces = [sentence[start:end] for start, end in ranges]
    letters = fold("".join(WORD.findall(mwe)))
    common = SequenceMatcher(None, letters, fold("".join(pieces))).get_matching_blocks()
    ragged = sum(not (piece[:1].isalnum() and piece[-1:].isalnum()) for piece in pieces)
    return sum(b.size for b in common), -cuts_a_word(sentence, ranges), 0 if mwe else -ragged


def to_spans(ranges: Ranges, sentence: str) -> list[list[int]]:
    """Ranges of the sentence as spans of `clean(sentence)`, with neighbours joined."""
    target, normal = clean(sentence), normalise(sentence)
    trimmed, same = normal.find(target), len(normal) == len(sentence)
    spans: list[list[int]] = []
    for piece in sorted(map(tuple, ranges)):
        edges = piece if same else [len(normalise(sentence[:at])) for at in piece]
        start, end = (max(0, at - trimmed) for at in edges)
        text = target[start:end]
        if not text.strip():
            raise ValueError(f"[{piece[0]}, {piece[1]}) holds only spaces")
        start, end = start + len(text) - len(text.lstrip()), start + len(text.rstrip())
        if spans and not target[spans[-1][1] : start].strip():
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    return spans


def cuts_a_word(sentence: str, spans: Ranges) -> bool:
    """Whether a span starts or ends inside a word, as it does if counted from 1."""
    edges = [edge for span in spans for edge in span if 0 < edge < len(sentence)]
    return any(WORD.fullmatch(sentence[edge - 1 : edge + 1]) for edge in edges)


def _surface_ranges(cell: str, sentence: str) -> list[tuple[int, int]]:
    """Where the cell's words stand: side by side if they do, or else as near as they come."""
    wanted, matches = list(map(fold, WORD.findall(cell))), list(WORD.finditer(sentence))
    words = [fold(match[0]) for match in matches]
    for word, count in Counter(wanted).items():
        if words.count(word) < count:
            if (text := cell.strip()) in sentence:  # a stem, or a part of a compound
                return [(sentence.index(text), sentence.index(text) + len(text))]
            raise ValueError(f'the sentence lacks its word "{word}"')
    starts = [i for i, word in enumerate(words) if [word] == wanted[:1]]
    for start in starts:
        if words[start : start + len(wanted)] == wanted:
            return [(matches[start].start(), matches[start + len(wanted) - 1].end())]
    placings = [[start] for start in starts[:20]]
    for placed, word in product(placings, wanted[1:]):
        free = (i for i, other in enumerate(words) if other == word and i not in placed)
        placed.append(min(free, key=lambda i: abs(i - placed[-1] - 0.75)))
    return [matches[i].span() for i in min(placings, key=lambda p: max(p) - min(p), default=[])]


def _token_ranges(cell: str, sentence: str, form: SpanFormat, tokens: Sequence[str]) -> Ranges:
    tokens = tokens or sentence.split()
    marked, ranges = set(_marked_tokens(cell, form, len(tokens))), []
    text = "".join(letter.lower()[0] for letter in sentence)
    end = missed = 0
    for i, token in enumerate(tokens):
        # A tokeniser may have rewritten a token, such as a quote. The next must then be near.
        letters = "".join(letter.lower()[0] for letter in token.strip())
        start = text.find(letters, end)
        if start < 0 or len("".join(text[end:start].split())) > missed:
            if i in marked:
                raise ValueError(f'the token "{token[:40]}" is not at its place in the sentence')
            missed += len(token) + 2
        else:
            end, missed = start + len(letters), 0
            ranges += [(start, end)] * (i in marked)
    return ranges


def _marked_tokens(cell: str, form: SpanFormat, count: int) -> list[int]:
    if form == "token_indices":
        indices = _numbers(cell)
        if re.search("[-–:]", cell):
            raise ValueError("a range of tokens is ambiguous, so list them all, as in [3, 4, 5]")
        if indices and max(indices) >= count:
            raise ValueError(f"a sentence of {count} tokens has no token {max(indices)}")
        return indices
    marks = re.findall(r"[^\s,;\[\]()'\"]+", cell.upper())
    if marks and len(marks) != count:
        raise ValueError(f"{len(marks)} marks for {count} tokens")
    for mark in marks:
        if not re.fullmatch(r"[01O]|TRUE|FALSE|IDIOM|MWE|[BIESLU]([-_].+)?", mark):
            raise ValueError(f'the mark "{mark}" is none of 0, 1, B, I and O')
    return [i for i, mark in enumerate(marks) if mark not in ("0", "O", "FALSE")]


def _numbers(cell: str) -> list[int]:
    cell = re.sub(r"""\.0+\b|["']""", "", cell)  # 7.0 and "7" are 7
    if re.search(r"[^\d\s,;:\[\]()–-]|(?<![\d\s])\s*-|^\s*-", cell):
        raise ValueError("it holds something other than whole numbers from 0 up")
    return [int(number) for number in re.findall(r"\d+", cell)]
