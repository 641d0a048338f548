"""Spans that a file gives, in the form that the user has named."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from idiomsearch.config.data import SpanFormat
from idiomsearch.data.words import WORD, clean, fold, normalise


def parse_spans(
    cell: str, sentence: str, form: SpanFormat, tokens: Sequence[str] | None = None
) -> list[list[int]]:
    """Character ranges in `clean(sentence)`, where `cell` counts in the sentence as it was saved.

    Marks and indices count `tokens`, or else what stands between the sentence's spaces.
    An empty cell, or one that marks nothing, gives none. Raises ValueError with the cause.
    """
    if form == "characters":
        numbers = _numbers(cell)
        if len(numbers) % 2:
            raise ValueError("an odd count of numbers can't be [start, end) pairs")
        ranges = list(zip(numbers[::2], numbers[1::2], strict=True))
        for start, end in ranges:
            if not start < end <= len(sentence):
                raise ValueError(
                    f"[{start}, {end}) is not a range in a sentence of {len(sentence)} characters"
                )
    elif form == "text":
        ranges = _surface_ranges(cell, sentence)
    else:
        ranges = _token_ranges(cell, sentence, form, tokens)
    return to_spans(ranges, sentence)


def pair_up(starts: str, ends: str) -> str:
    """A cell of character ranges, from a cell of starts and a cell of ends."""
    first, last = _numbers(starts), _numbers(ends)
    if len(first) != len(last):
        raise ValueError("each start needs one end")
    return str(list(zip(first, last, strict=True)))


def to_spans(ranges: Iterable[tuple[int, int]], sentence: str) -> list[list[int]]:
    """Ranges of the sentence as spans of `clean(sentence)`, with neighbours joined."""
    target, normal = clean(sentence), normalise(sentence)
    trimmed, same = normal.find(target), len(normal) == len(sentence)
    spans: list[list[int]] = []
    for piece in sorted(ranges):
        start, end = (
            max(0, (at if same else len(normalise(sentence[:at]))) - trimmed) for at in piece
        )
        text = target[start:end]
        if not text.strip():
            raise ValueError(f"[{piece[0]}, {piece[1]}) holds only spaces")
        start, end = start + len(text) - len(text.lstrip()), start + len(text.rstrip())
        if spans and not target[spans[-1][1] : start].strip():
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    return spans


def cuts_a_word(sentence: str, spans: list[list[int]]) -> bool:
    """Whether a span starts or ends inside a word, as it does if counted from 1 or in bytes."""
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
    placings = []
    for start in starts[:20]:
        placed = [start]
        for word in wanted[1:]:
            free = (i for i, other in enumerate(words) if other == word and i not in placed)
            placed.append(min(free, key=lambda i: abs(i - placed[-1] - 0.75)))
        placings.append(placed)
    return [matches[i].span() for i in min(placings, key=lambda p: max(p) - min(p), default=[])]


def _token_ranges(
    cell: str, sentence: str, form: SpanFormat, tokens: Sequence[str] | None
) -> list[tuple[int, int]]:
    if not tokens:
        ranges = [match.span() for match in re.finditer(r"\S+", sentence)]
        return [ranges[i] for i in _marked_tokens(cell, form, len(ranges))]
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
        if not re.fullmatch(r"[01O]|TRUE|FALSE|[BIESLU]([-_].+)?", mark):
            raise ValueError(f'the mark "{mark}" is none of 0, 1, B, I and O')
    return [i for i, mark in enumerate(marks) if mark not in ("0", "O", "FALSE")]


def _numbers(cell: str) -> list[int]:
    cell = re.sub(r"""\.0+\b|["']""", "", cell)  # 7.0 and "7" are 7
    if re.search(r"[^\d\s,;:\[\]()–-]|(?<![\d\s])\s*-|^\s*-", cell):
        raise ValueError("it holds something other than whole numbers from 0 up")
    return [int(number) for number in re.findall(r"\d+", cell)]
