"""The encoding of a text file, for data and search spaces alike."""

import chardet

from idiomsearch.storage import Location

_SAMPLE_BYTES = 32 << 20


def encoding_of(file: Location) -> str | None:
    """None if the file isn't text."""
    with file.open() as stream:
        sample = stream.read(min(_SAMPLE_BYTES, file.size()))
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=_SAMPLE_BYTES)["encoding"]
