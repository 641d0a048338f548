"""The sentences of text files and corpora, and lists of expressions: what `find` reads."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.columns import count_known
from idiomsearch.data.files.lists import as_list, joined
from idiomsearch.data.files.sources import CORPUS_SUFFIXES, data_location
from idiomsearch.data.files.table import read_rows
from idiomsearch.data.files.tagged.token_layout import find_layout
from idiomsearch.data.files.text import read_lines, text_encoding
from idiomsearch.data.languages import language_code
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_TEXT_SUFFIXES = ("txt", "text", "md")
_CHUNK = 1 << 16
_LINE_END = re.compile(r"(?<![\r\n])\r?\n(?![ \t]*\r?\n)")
_PIECE = re.compile(r".{1,2000}(?:\s|$)|.{1,2000}", re.DOTALL)


class Passage(NamedTuple):
    source: str
    """A text file, or a corpus and its row."""
    start: int
    """Where it starts in the source's own text."""
    text: str
    """A sentence as it stands there, with any space after it."""
    language: str
    previous: str = ""
    next: str = ""


def input_files(paths: Iterable[str]) -> list[Location]:
    """A folder stands for the texts and corpora in it, and in its folders."""

    def within(place: Location) -> Iterator[Location]:
        for child in sorted(place.children(), key=str):
            if child.is_dir():
                yield from within(child)
            elif _suffix(child) in (*_TEXT_SUFFIXES, *CORPUS_SUFFIXES):
                yield child

    files = []
    for place in map(data_location, paths):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder. Check the path.")
        if not (own := list(within(place)) if place.is_dir() else [place]):
            raise InputError(f"{place}: it has no text file, such as book.txt, and no corpus.")
        files += own
    return list(dict.fromkeys(files))


def passages_of(file: Location, settings: DataSettings) -> Iterator[Passage]:
    language = language_code(settings.language or "")
    if encoding := _as_plain_text(file, settings):
        encoding = "utf-8-sig" if encoding.lower() == "utf-8" else encoding
        with io.TextIOWrapper(file.open(), encoding=encoding, newline="") as stream:
            try:
                yield from split_text(str(file), iter(lambda: stream.read(_CHUNK), ""), language)
            except UnicodeError:
                raise InputError(
                    f"{file}: it has bytes that are not {encoding} text. Save it as UTF-8, or name "
                    "its encoding with --encoding."
                ) from None
        return
    rows = read_rows(file, settings, required=["target"], wanted=["language", "previous", "next"])
    for sentence in rows.sentences:
        yield Passage(f"{file}:{sentence.line}", 0, sentence.text, language)
    last = None
    for row in () if rows.sentences else rows:
        text = row.cells[row.roles["target"]]
        if text != last:  # a corpus repeats a sentence for each of its expressions
            own, whole = language_code(row["language"]) or language, joined(as_list(text) or [text])
            yield Passage(f"{file}:{row.number}", 0, whole[0], own, row["previous"], row["next"])
        last = text


def split_text(source: str, chunks: Iterable[str], language: str) -> Iterator[Passage]:
    """Together they are the whole text. Each has its neighbours as its context."""
    start, before, current = 0, "", ""
    for following in chain(_sentences(chunks, language.lower() or "en"), [None]):
        if following is not None and (not current.strip() or not following.strip()):
            current += following
            continue
        if current:
            yield Passage(source, start, current, language, before, following or "")
        start, before, current = start + len(current), current, following or ""


def _sentences(chunks: Iterable[str], language: str) -> Iterator[str]:
    """A single line end counts as a space, since many texts are wrapped."""
    from sentencex import segment

    text = ""
    for chunk in chain(chunks, [""]):
        text += chunk
        flat, starts, at = _LINE_END.sub(lambda end: " " * len(end[0]), text), [0], 0
        for sentence in filter(None, map(str.strip, segment(language, flat))):
            if (found := flat.find(sentence, at)) >= 0:
                starts.append(found)
                at = found + len(sentence)
        edges = zip(starts, [*starts[1:], len(text)], strict=True)
        pieces = [piece for start, end in edges for piece in _PIECE.findall(text[start:end])]
        text = pieces.pop() if chunk and pieces else ""  # it may go on in the next chunk
        yield from pieces


def read_expressions(path: str, settings: DataSettings) -> list[str]:
    """A list with one a line, or the expressions of a table."""
    if not (file := Location(path)).exists() or file.is_dir():
        raise InputError(f"--lexicon {path}: no such file. Give a list with one expression a line.")
    if encoding := _as_plain_text(file, settings):
        entries = (clean(line).partition("\t")[0] for line in read_lines(file, encoding))
    else:
        entries = (row["mwe"] for row in read_rows(file, settings, required=["mwe"], wanted=[]))
    if not (found := [entry for entry in entries if entry and not entry.startswith("#")]):
        raise InputError(f"--lexicon {path}: it has no expression. Write one a line.")
    return found


def _as_plain_text(file: Location, settings: DataSettings) -> str | None:
    """Its encoding, unless it is a table or has one token a line."""
    if _suffix(file) in CORPUS_SUFFIXES and _suffix(file) not in _TEXT_SUFFIXES:
        return None
    encoding = text_encoding(file, settings.encoding) if file.size() else "utf-8"
    with io.TextIOWrapper(file.open(), encoding=encoding, errors="replace") as stream:
        top = stream.read(_CHUNK).splitlines() or [""]
    if count_known(top[0].split("\t"), settings.columns) > 1:
        return None
    return None if max(map(len, top)) < 1000 and find_layout(file, encoding, settings) else encoding


def _suffix(file: Location) -> str:
    return file.name.lower().rpartition(".")[2]
