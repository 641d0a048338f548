"""Spans that a file gives, in the form that the user has named."""

import re

from idiomsearch.config.data import SpanFormat
from idiomsearch.data.words import WORD, clean, normalise


def parse_spans(cell: str, sentence: str, form: SpanFormat) -> list[list[int]]:
    """Character ranges in `clean(sentence)`, where `cell` counts in the sentence as it was saved.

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
                    f"[{start}, {end}) is no range in a sentence of {len(sentence)} characters"
                )
    else:
        tokens = [match.span() for match in re.finditer(r"\S+", sentence)]
        ranges = [tokens[i] for i in _marked_tokens(cell, form, len(tokens))]
    target = clean(sentence)
    trimmed = normalise(sentence).find(target)
    spans: list[list[int]] = []
    for piece in sorted(ranges):
        start, end = (max(0, len(normalise(sentence[:at])) - trimmed) for at in piece)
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


def _marked_tokens(cell: str, form: SpanFormat, count: int) -> list[int]:
    if form == "token_indices":
        indices = _numbers(cell)
        if re.search("[-–:]", cell):
            raise ValueError("a range of tokens may or may not include its end, so list each")
        if indices and max(indices) >= count:
            raise ValueError(f"a sentence of {count} tokens has no token {max(indices)}")
        return indices
    marks = re.findall(r"[^\s,;\[\]()'\"]+", cell.upper())
    if marks and len(marks) != count:
        raise ValueError(f"{len(marks)} marks for {count} tokens")
    for mark in marks:
        if not re.fullmatch(r"[01O]|TRUE|FALSE|[BI](-.+)?", mark):
            raise ValueError(f'the mark "{mark}" is none of 0, 1, B, I and O')
    return [i for i, mark in enumerate(marks) if mark not in ("0", "O", "FALSE")]


def _numbers(cell: str) -> list[int]:
    if re.search(r"[^\d\s,;:\[\]()–-]|(?<![\d\s])\s*-|^\s*-", cell):
        raise ValueError("it holds something other than whole numbers from 0 up")
    return [int(number) for number in re.findall(r"\d+", cell)]
