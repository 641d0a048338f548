"""Several files that change together, on a disk or in a bucket."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from idiomsearch.storage import Location

_READY = ".ready"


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

    @property
    def _stage(self) -> Location:
        return (self.within or self.root) / ".idiomsearch-next"

    @contextmanager
    def writing(self, removed: Collection[str] = ()) -> Iterator[Location]:
        """A folder to write as if it were the root. What a killed commit left there is dropped."""
        (self._stage / _READY).delete()
        self._stage.delete()
        try:
            yield self._stage
            written = "\n".join(child.name for child in self._stage.children())
            (self._stage / _READY).write_bytes(written.encode())
            self.finish(removed)
        except BaseException:  # as by Ctrl-C, which may come halfway through finishing
            self.finish(removed)
            raise

    def finish(self, removed: Collection[str] = ()) -> None:
        """Put the files in place if they are ready, and else drop them."""
        if (self._stage / _READY).exists():
            names = sorted(_files(self._stage), key=self.order)
            for name in (*removed, *reversed(names[1:])):
                (self.root / name).delete()
            for name in names:
                (self._stage / name).move_to(self.root / name)
        self._stage.delete()

    def unfinished(self) -> list[Location]:
        """The files and folders of the root that a killed commit had begun to fill."""
        ready = self._stage / _READY
        names = ready.read_bytes().decode().split("\n") if ready.exists() else []
        return [child for child in self.root.children() if child.name in names]

    def current(self, name: str) -> Location:
        """Where to read a file, which may still be on its way."""
        is_waiting = (self._stage / _READY).exists() and (self._stage / name).exists()
        return (self._stage if is_waiting else self.root) / name


def _files(folder: Location) -> Iterator[str]:
    for child in folder.children():
        if child.is_dir():
            yield from (f"{child.name}/{name}" for name in _files(child))
        else:
            yield child.name
