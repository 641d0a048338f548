"""From a text file's bytes to its lines."""

import codecs
import io
import logging
import re
from collections.abc import Iterator

from idiomsearch.data.files.limits import MAX_LINE_CHARACTERS
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")

_CHUNK_BYTES = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CODE_FENCE = re.compile("```[a-z]*")  # left round a table that was copied from a page
_UNDECODED = re.compile("[\udc80-\udcff]")
# What other code pages look like as Windows-1252: symbols inside words, or words of accents alone.
_NOT_WESTERN = re.compile("[a-z][‡ˆ‰‹›ƒ„†ŽŒŸ¹³±¿¾£¥¢¤¡‚ÕÒÓ][a-z]|[À-ÿ]{4}|[\udc80-\udcff]")


def detect_encoding(file: Location, given: str | None) -> str:
    """The encoding by its byte-order mark, else UTF-8 if valid, else `given` or Windows-1252."""
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(
                f'encoding: unknown encoding "{given}". Use a name such as cp1251.'
            ) from None
    with file.open() as stream:
        head = stream.read(4096)
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 20, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    suspect = _first_invalid_chunk(file)
    if suspect is None:
        return "utf-8"
    if given:
        return given
    as_utf8 = suspect.decode("utf-8", "surrogateescape")
    if len(re.findall("[^\0-\x7f\udc80-\udcff]", as_utf8)) * 10 > len(_UNDECODED.findall(as_utf8)):
        return "utf-8"  # damaged or mixed; reading it names the line
    western = suspect.decode("cp1252", "surrogateescape")
    if b"\0" in suspect:
        raise InputError(f"{file}: this is not a text file. Save it as CSV, xlsx or Parquet.")
    if len(_NOT_WESTERN.findall(western)) * 50 > len(re.findall("[^\0-\x7f]", western)):
        from charset_normalizer import from_bytes

        guess = from_bytes(suspect).best()
        raise InputError(
            f"{file}: the text is neither UTF-8 nor Windows-1252"
            + (f" (it may be {guess.encoding})" if guess else "")
            + ". Save it as UTF-8, or name its encoding with --encoding or the key encoding."
        )
    logger.warning(f"{file}: not UTF-8, so it is read as Windows-1252.")
    return "cp1252"


def read_lines(file: Location, encoding: str) -> Iterator[str]:
    """The lines without their ends, whichever kind those are."""
    with io.TextIOWrapper(file.open(), encoding=encoding, errors="surrogateescape") as stream:
        number = 0
        try:
            while line := stream.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{file}, line {number}: longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Put each example on its own line."
                    )
                if "\0" in line:
                    raise InputError(
                        f"{file}, line {number}: a NUL byte, which text doesn't have. Remove it, "
                        "or export the file again as UTF-8."
                    )
                if not line.isascii() and _UNDECODED.search(line):
                    raise _damaged(file, number, encoding)
                line = line.removesuffix("\n").lstrip("\ufeff").removesuffix("\x1a")
                yield "" if _CODE_FENCE.fullmatch(line) else line
        except UnicodeError:
            raise _damaged(file, number + 1, encoding) from None


def _damaged(file: Location, line: int, encoding: str) -> InputError:
    return InputError(
        f"{file}, line {line}: bytes that are not {encoding} text. The file is damaged or mixes "
        "encodings. Mend that line and save the file as UTF-8."
    )


def _first_invalid_chunk(file: Location) -> bytes | None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    previous = b""
    with file.open() as stream:
        while True:
            chunk = stream.read(_CHUNK_BYTES)
            try:
                decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError:
                return bytes(previous + chunk)
            if not chunk:
                return None
            previous = chunk
