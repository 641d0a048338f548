"""The lines of a text file."""

import io
import re
from collections.abc import Iterator

from idiomsearch.data.files.limits import MAX_LINE_CHARACTERS
from idiomsearch.encoding import encoding_of
from idiomsearch.errors import InputError, logger
from idiomsearch.storage import Location

_REMEDY = "Save the file as UTF-8, or name its encoding with --encoding or the key encoding."
_UNDECODED = re.compile("[\0\udc80-\udcff]")


def text_encoding(file: Location, given: str | None = None) -> str:
    try:
        "".encode(given or "utf-8")
    except LookupError:
        raise InputError(f'--encoding: unknown encoding "{given}". Write it like cp1251.') from None
    encoding = given or encoding_of(file) or "binary data"
    if given or encoding.lower().startswith("utf"):
        return encoding
    if encoding == "ascii":  # as far as the sample goes
        return "utf-8"
    if encoding != "Windows-1252":  # a file that mixes encodings looks like one of the others too
        raise InputError(
            f"{file}: the text is not UTF-8. It may be {encoding}, or a mix of encodings. {_REMEDY}"
        )
    logger.warning(
        f"{file}: not UTF-8, so it is read as {encoding}. Do its letters look wrong? {_REMEDY}"
    )
    return encoding


def read_lines(file: Location, encoding: str) -> Iterator[str]:
    """The lines without their ends, whichever kind those are."""
    with io.TextIOWrapper(file.open(), encoding=encoding, errors="surrogateescape") as stream:
        number = 1
        try:
            while line := stream.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{file}, line {number}: longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Put each example on its own line."
                    )
                if _UNDECODED.search(line):
                    raise UnicodeError
                yield line.removesuffix("\n").lstrip("\ufeff").removesuffix("\x1a")
                number += 1
        except UnicodeError:
            raise InputError(
                f"{file}, line {number}: bytes that are not {encoding} text, such as NUL. {_REMEDY}"
            ) from None


def is_blank(line: str) -> bool:
    """Whether a line between rows is empty, or a code fence round a table copied from a page."""
    return re.fullmatch(r"\s*|```[a-z]*", line) is not None
