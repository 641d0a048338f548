"""Messages for the user: errors that need no traceback, the log, and the words they share."""

import difflib
import logging
from collections.abc import Collection, Iterable

logger = logging.getLogger("idiomsearch")

MAX_LISTED = 20
_ALIKE = 0.75  # "tset" is this like "test"


class IdiomSearchError(Exception):
    """The base of this package's errors. The message explains the failure, such as a full disk."""

    exit_status = 1


class InputError(IdiomSearchError):
    """A mistake in the user's input, such as an unknown key. The message says how to mend it."""

    exit_status = 2


class StorageError(IdiomSearchError):
    """A file could not be read or written: a full disk, a damaged file, an unreachable bucket."""


class DamagedFileError(StorageError):
    """A file was read, and makes no sense. Unlike a failed read, trying again won't help."""


class SearchInterrupted(IdiomSearchError):
    """The search was stopped, as by Ctrl-C or its time limit. The same call continues it."""

    exit_status = 75


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name that this one may be a slip for. None if it is like none of them."""
    names = {name.lower(): name for name in known}
    close = [name for name in names if name.partition(".")[0] == word.lower()]  # less its ending
    close += difflib.get_close_matches(word.lower(), names, n=1, cutoff=_ALIKE)
    return names[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest known one, or else a short list."""
    names = sorted(known)
    if close := nearest(word, names):
        return f'Did you mean "{close}"?'
    return f"Choose from: {', '.join(names[:MAX_LISTED])}{and_more(len(names) - MAX_LISTED)}."


def some(names: Collection[str], limit: int = 5) -> str:
    """Such as `"4", "9" and 3 more`, for a message."""
    shown = (f"{name[:80]}…" if len(name) > 80 else name for name in list(names)[:limit])
    return ", ".join(f'"{name}"' for name in shown) + and_more(len(names) - limit)


def count_of(count: float, noun: str) -> str:
    return f"{count:,.12g} {noun}{'' if count == 1 else 's'}"


def and_more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""
