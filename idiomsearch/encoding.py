"""The encoding of a text file, for data and search spaces alike."""

import logging
import re

from charset_normalizer import from_bytes

from idiomsearch.errors import InputError, some
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SAMPLE_BYTES = 32 << 20


def encoding_of(file: Location, remedy: str = "Save it as UTF-8.") -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252. Allowed more, the library misreads most files."""
    with file.open() as stream:
        sample = bytearray(stream.read(min(_SAMPLE_BYTES, file.size())))
        while not sample[-2:].isascii() and (more := stream.read(4)):  # end on a whole character
            sample += more
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False)
    # Ranked by the library alone, UTF-8 with odd characters can lose to Windows-1252.
    # A reading that starts with NULs is UTF-16 without its byte-order mark.
    best = min(
        matches,
        key=lambda m: ("\0" in str(m)[:8], m.encoding != "utf_8", m.encoding != "cp1252"),
        default=None,
    )
    if best and (best.bom or best.encoding == "utf_8"):
        return best.encoding
    if not best or best.chaos > 0.2:
        raise InputError(f"{file}: the text is not UTF-8, UTF-16 or Windows-1252. {remedy}")
    name = "Windows-1252" if best.encoding == "cp1252" else "UTF-16"
    words = dict.fromkeys(w for w in re.findall(r"[^\s,;]+", str(best)) if not w.isascii())
    if words:
        logger.warning(
            f"{file}: not UTF-8, so it is read as {name}. Are the words {some(words, 3)} "
            f"misspelt? {remedy}"
        )
    return best.encoding
