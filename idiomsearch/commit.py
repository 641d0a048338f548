"""Several files that change together, on a disk or in a bucket."""

import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from idiomsearch.errors import StorageError
from idiomsearch.storage import Location

_BEGUN, _READY = ".begun", ".ready"


@dataclass(frozen=True)
class Commit:
    """New files wait in a hidden folder, until one last write there marks them as ready.

    A failure before that write changes nothing. After it, all the old files go before the first
    new one takes its place, so that not even a kill leaves an old file beside a new one.
    """

    root: Location
    order: Callable[[str], bool]
    """Sorts the names. The first file replaces its old self in one step, so it is never missing."""
    within: Location | None = None
    """Where the hidden folder is, if several commits share a root."""

    @contextmanager
    def writing(self, removed: Collection[str] = ()) -> Iterator[Location]:
        """A folder to write as if it were the root. Another writer's waiting files are dropped."""
        if ready := self._ready():
            (ready / _READY).delete()
        self._hidden.delete()
        stage = self._hidden / uuid.uuid4().hex
        try:
            (stage / _BEGUN).write_bytes(b"")
            yield stage
            if not (stage / _BEGUN).exists():
                raise StorageError(
                    f"{self.root}: another command wrote here too. Run one at a time."
                )
            (stage / _READY).write_bytes("\n".join(each.name for each in stage.children()).encode())
            self.finish(removed)
        except BaseException:  # as by Ctrl-C, which may come halfway through finishing
            if (stage / _READY).exists():
                self.finish(removed)
            (self._hidden if self._hidden.children() == [stage] else stage).delete()
            raise

    def finish(self, removed: Collection[str] = ()) -> None:
        """Put any files that are ready in their places."""
        if stage := self._ready():
            names = sorted(_files(stage), key=self.order)
            for name in (*removed, *reversed(names[1:])):
                (self.root / name).delete()
            for name in names:
                (stage / name).move_to(self.root / name)
            self._hidden.delete()

    def unfinished(self) -> list[Location]:
        """The files and folders of the root that a killed commit had begun to fill."""
        names = (stage / _READY).read_bytes().decode() if (stage := self._ready()) else ""
        return [child for child in self.root.children() if child.name in names.split("\n")]

    def current(self, name: str) -> Location:
        """Where to read a file, which may still be on its way."""
        stage = self._ready()
        return (stage if stage and (stage / name).exists() else self.root) / name

    @property
    def _hidden(self) -> Location:
        return (self.within or self.root) / ".idiomsearch-next"

    def _ready(self) -> Location | None:
        return next((stage for stage in self._hidden.children() if (stage / _READY).exists()), None)


def _files(folder: Location) -> Iterator[str]:
    for child in folder.children():
        if child.is_dir():
            yield from (f"{child.name}/{name}" for name in _files(child))
        else:
            yield child.name
