"""The sentences of text files and corpora, and lists of expressions: what `find` reads."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.config.python_arguments import AnyPath
from idiomsearch.data.builder import ExampleBuilder
from idiomsearch.data.files.columns import count_known, missing_column
from idiomsearch.data.files.sources import CORPUS_SUFFIXES, data_location
from idiomsearch.data.files.table import Rows, read_rows
from idiomsearch.data.files.tagged.token_layout import find_layout
from idiomsearch.data.files.text import read_lines, text_encoding
from idiomsearch.data.languages import language_code
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError, logger
from idiomsearch.storage import Location

_TEXT_SUFFIXES = ("txt", "text", "md")
_CHUNK = 1 << 16
_LINE_END = re.compile(r"(?:\r\n?+|\n)[ \t]*+(?P<empty_line>[\r\n]\s*)?")
_PIECE = re.compile(r".{1,2000}\Z|.{1,2000}[.!?\n]\s|.{1,2000}\s|.{1,2000}", re.DOTALL)
"""A longer sentence is cut at a full stop if it has one, and else between words."""
_BULLET = re.compile(r"^(?:\d+[.)]\s+|\d+\t|[-*•]\s+)")
_NOTE = re.compile(r"\t|: | [-–—=#] |, to$")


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
    if is_empty(file):
        return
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
    wanted = ["mwe", "language", "previous", "next"]
    rows = read_rows(file, settings, required=["target"], wanted=wanted)
    if is_of_find(rows):
        logger.warning(f"{file}: left out, since find wrote it.")
    elif rows.sentences:
        yield from (Passage(f"{file}:{s.line}", 0, s.text, language) for s in rows.sentences)
    else:
        yield from _table_passages(rows, settings)


def _table_passages(rows: Rows, settings: DataSettings) -> Iterator[Passage]:
    """Tags and lists are read as in training. Any other cell stays as it is, for the ranges."""
    build, last = ExampleBuilder(rows, settings, ()), None
    for row in build.rows:
        example = build(row)
        if "mwe" in rows.roles and example["target"] == last:
            continue  # a corpus repeats a sentence for each of its expressions
        last = example["target"]
        text = row.cells[rows.roles["target"]] if row["target"] == last else last
        context = example["previous"], example["next"]
        yield Passage(f"{rows.file}:{row.number}", 0, text, example["language"], *context)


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
        flat = _LINE_END.sub(lambda end: ("\n" if end["empty_line"] else " ") * len(end[0]), text)
        starts, at = [0], 0
        for sentence in filter(None, map(str.strip, segment(language, flat))):
            if (found := flat.find(sentence, at)) >= 0:
                starts.append(found)
                at = found + len(sentence)
        edges = zip(starts, [*starts[1:], len(text)], strict=True)
        pieces = [piece for start, end in edges for piece in _PIECE.findall(text[start:end])]
        text = pieces.pop() if chunk and pieces else ""  # it may go on in the next chunk
        yield from pieces


def is_of_find(rows: Rows) -> bool:
    """Whether `find` wrote it."""
    return {"source", "spans", "sentence", "usage"} <= set(rows.header)


def is_empty(file: Location) -> bool:
    """As JSON is where nothing was found."""
    return file.exists() and file.size() < 8 and not file.read_bytes().strip(b"[] \r\n")


def read_expressions(path: AnyPath, settings: DataSettings) -> list[str]:
    """A list with one a line, or the expressions of a table."""
    if not (file := Location(path)).exists() or file.is_dir():
        raise InputError(f"--lexicon {path}: no such file. Give a list with one expression a line.")
    if encoding := _as_plain_text(file, settings):
        return entries_in(read_lines(file, encoding), f"--lexicon {path}")
    rows = read_rows(file, settings, required=[], wanted=["mwe"])
    if "mwe" in rows.roles:  # such a column holds no notes
        return _not_empty([row["mwe"] for row in rows], f"--lexicon {path}")
    if len(rows.header) > 1:
        raise missing_column(str(file), "mwe", rows.header, settings.columns.get("mwe"))
    return entries_in([*rows.header, *(row.cells[0] for row in rows)], f"--lexicon {path}")


def entries_in(lines: Iterable[str], place: str) -> list[str]:
    """Without the list's comments, numbers, bullets and notes."""
    entries = (_NOTE.split(_BULLET.sub("", clean(line)))[0].strip() for line in lines)
    return _not_empty([entry for entry in entries if not entry.startswith("#")], place)


def _not_empty(entries: Iterable[str], place: str) -> list[str]:
    if not (found := list(filter(None, entries))):
        raise InputError(f"{place}: it has no expression. Write one a line.")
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
