"""The code that `--code` names: loading it, sending it to workers, and showing its errors."""

import bdb
import functools
import hashlib
import inspect
import pickle
import shlex
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.parts import MARK, SEPARATOR, Part
from idiomsearch.errors import InputError

_PACKAGE = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Code:
    """It holds bytes only, so it travels with a job, and nothing is run until a part is used."""

    parts: tuple[Part, ...] = ()
    files: tuple[tuple[str, bytes], ...] = ()
    """Each file's path and content."""
    pickled: bytes = b""
    """The objects that were given from Python."""
    traced: frozenset[str] = frozenset()
    """The names under which a traceback shows this code."""

    @classmethod
    def load(cls, given: Any) -> "Code":
        """Run these files, and take these marked objects. One of them needs no list."""
        is_one = isinstance(given, str | PathLike) or callable(given)
        given = [given] if is_one else list(given or ())
        files = dict(_read(path) for path in given if isinstance(path, str | PathLike))
        objects = list(dict.fromkeys(o for o in given if not isinstance(o, str | PathLike)))
        parts = [_part_of_object(made) for made in objects]
        for path, source in files.items():
            where = {"file": path, "checksum": hashlib.sha256(source).hexdigest()}
            parts += [vars(made)[MARK].model_copy(update=where) for made in _run(path, source)]
        names = [part.name for part in parts]
        for name in (name for name in names if names.count(name) > 1):
            raise InputError(f'Two parts of your code are called "{name}". Rename one.')
        traced = {*files, *(f.__code__.co_filename for made in objects for f in _functions(made))}
        return cls(tuple(parts), tuple(files.items()), _pickle(objects), frozenset(traced))

    def require(self, needed: Iterable[Part]) -> list[Part]:
        """Raise an InputError if a part is missing. Returns those that have been edited."""
        given, edited = {(part.kind, part.name): part for part in self.parts}, []
        for part in {(part.name, part.checksum): part for part in needed}.values():
            if (found := given.get((part.kind, part.name))) is None:
                remedy = (
                    f"If you trust it, add --code {shlex.quote(part.file)} (from Python, code=)."
                    if part.file
                    else "It was given from Python. Pass it as code=, or name its file with --code."
                )
                raise InputError(
                    f'This needs your own {part.kind} "{part.name}", and no code is run unless you '
                    f"name it. {remedy}"
                )
            if found.checksum != part.checksum:
                edited.append(part)
        return edited

    def get(self, name: str, configuration: Configuration | None = None) -> Callable[..., Any]:
        """A part, with its own parameters set as in this configuration."""
        made = [m for path, source in self.files for m in _run(path, source)]
        found = {vars(m)[MARK].name: m for m in made + _unpickle(self.pickled)}.get(name)
        if found is None:  # a revision dropped it from the space, and an earlier trial goes on
            raise InputError(f'This trial needs "{name}" of your own. Name its file with --code.')
        values, prefix = configuration.values if configuration else {}, name + SEPARATOR
        own = {k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)}
        return functools.partial(found, **own)

    def explaining_errors(self) -> AbstractContextManager[None]:
        """Give an error that passed through this code as an InputError with its traceback."""
        return _explaining(self.traced)


NO_CODE = Code()


@contextmanager
def _explaining(files: frozenset[str]) -> Iterator[None]:
    try:
        yield
    except bdb.BdbQuit:
        raise KeyboardInterrupt("Stopped from the debugger") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        first = next((n for n, frame in enumerate(frames) if frame.filename in files), None)
        if first is None and not (isinstance(error, SyntaxError) and error.filename in files):
            raise
        shown = [] if first is None else frames[first:]
        shown = [f for f in shown if f.filename in files or not f.filename.startswith(_PACKAGE)]
        lines = [*traceback.format_list(shown), *traceback.format_exception_only(error)]
        raise InputError(f"Your code raised an error:\n{''.join(lines).rstrip()}") from error


def _read(given: str | PathLike[str]) -> tuple[str, bytes]:
    """The path stays as it was given: a submitted job's own folder is gone after the job."""
    try:
        return str(given), Path(given).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"--code {given}: {error.strerror}. Give a Python file.") from error


@functools.cache
def _run(path: str, source: bytes) -> list[Any]:
    """Run a file, once in a process, and return the objects that it marks."""
    module = types.ModuleType(f"own_code_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = path, module
    with _explaining(frozenset([path])):
        exec(compile(source, path, "exec"), vars(module))
    if not (marked := list(dict.fromkeys(filter(_is_marked, vars(module).values())))):
        raise InputError(
            f"{path}: it marks no head, feature, loss or metric. Put a line such as "
            '@idiomsearch.head("mine") above your class or function.'
        )
    return marked


def _is_marked(made: object) -> bool:
    return callable(made) and MARK in getattr(made, "__dict__", ())  # not by inheritance


def _functions(made: Any) -> list[Any]:
    members = vars(made).values() if isinstance(made, type) else [made]
    return list(filter(inspect.isfunction, members))


def _part_of_object(made: Any) -> Part:
    """A module counts as its file. A script or notebook holds much else, and changes with it."""
    if not _is_marked(made):
        raise InputError(
            f"code: {made!r:.60} is neither a file nor marked. Put a line such as "
            '@idiomsearch.head("mine") above your class or function.'
        )
    file = getattr(sys.modules.get(made.__module__), "__file__", None)
    if file and made.__module__ != "__main__":
        file, source = _read(file)
    else:
        file, source = "", b"".join(map(_source, _functions(made)))
    part: Part = vars(made)[MARK]
    return part.model_copy(update={"file": file, "checksum": hashlib.sha256(source).hexdigest()})


def _source(function: Any) -> bytes:
    try:
        return inspect.getsource(function).encode()
    except OSError:  # it was typed at Python's prompt
        return bytes(function.__code__.co_code)


def _pickle(objects: list[Any]) -> bytes:
    """Their modules go along, since a worker may be unable to import them."""
    if not objects:
        return b""
    import cloudpickle

    known = {sys.modules[made.__module__] for made in objects if made.__module__ in sys.modules}
    modules = [m for m in known if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(objects))
    except Exception as error:  # each kind of object raises its own
        raise InputError(
            f"code: it can't be sent to workers ({error}). Put it in a file, and give its path."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@functools.cache
def _unpickle(pickled: bytes) -> list[Any]:
    return list(pickle.loads(pickled)) if pickled else []
