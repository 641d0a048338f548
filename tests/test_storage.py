import errno
import os

import pyarrow as pa
import pytest

from idiomsearch.commit import Commit
from idiomsearch.errors import InputError, StorageError
from idiomsearch.storage import Location


@pytest.fixture
def root(tmp_path):
    return Location(tmp_path)


class TestLocation:
    """What holds on a disk and in a bucket. tests/cluster/test_bucket.py runs these too."""

    @pytest.mark.parametrize("name", ["plain", "ação #1 %20+?.txt", "packed.gz"])
    def test_bytes_come_back_as_they_were_written(self, root, name):
        file = root / "new" / "folder" / name
        file.write_bytes(b"\x00content")
        assert (file.read_bytes(), file.size(), file.name) == (b"\x00content", 8, name)
        assert file.parent.is_dir() and not file.is_dir()
        assert file.parent.children() == [file]

    def test_what_is_missing_is_empty_and_cannot_be_read(self, root):
        missing = root / "missing"
        assert (missing.exists(), missing.size(), missing.children()) == (False, 0, [])
        missing.delete()
        with pytest.raises(FileNotFoundError):
            missing.read_bytes()

    def test_a_folder_may_vanish_while_it_is_being_deleted(self, root, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setattr(Location, "is_dir", lambda self: True)  # as it was a moment ago
            (root / "gone").delete()
        assert not (root / "gone").exists()

    def test_a_write_that_is_cut_off_leaves_the_old_content(self, root):
        (file := root / "file").write_bytes(b"old")
        with pytest.raises(KeyboardInterrupt), file.writer() as sink:
            sink.write(b"half of the n")
            raise KeyboardInterrupt
        assert file.read_bytes() == b"old"

    def test_a_commit_replaces_adds_and_removes_files_together(self, root):
        for name in ("index", "a/old", "mine"):
            (root / name).write_bytes(b"old")
        with Commit(root, lambda name: name != "index").writing(["a/old"]) as staged:
            for name in ("index", "b/c/new"):
                (staged / name).write_bytes(b"new")
            assert (root / "index").read_bytes() == b"old" and not (root / "b").exists()
        found = [(root / name).read_bytes() for name in ("index", "b/c/new", "mine")]
        assert found == [b"new", b"new", b"old"]
        assert not (root / "a/old").exists() and not staged.exists()

    def test_of_two_commits_at_once_the_later_one_is_whole(self, root):
        commit = Commit(root, bool)
        first, second = commit.writing(), commit.writing()
        (first.__enter__() / "a").write_bytes(b"1")
        with second as staged:
            for name in "ab":
                (staged / name).write_bytes(b"2")
            with pytest.raises(StorageError, match="another command"):
                first.__exit__(None, None, None)
        assert [child.read_bytes() for child in root.children()] == [b"2", b"2"]

    def test_children_are_in_order_and_not_hidden(self, root):
        for name in ("b", ".hidden", "a/deep", "c"):
            (root / name).write_bytes(b"")
        assert [child.name for child in root.children()] == ["a", "b", "c"]

    def test_a_folder_is_copied_and_deleted_without_its_namesakes(self, root):
        (root / "t1" / "deep" / "file").write_bytes(b"1")
        (root / "t1").copy_to(root / "t10")
        (root / "t1").delete()
        assert not (root / "t1" / "deep" / "file").exists()
        assert (root / "t10" / "deep" / "file").read_bytes() == b"1"

    def test_a_damaged_table_is_named(self, root):
        (file := root / "table.parquet").write_table(table := pa.table({"a": [1, 2]}))
        assert file.read_table() == table
        file.write_bytes(file.read_bytes()[:-9])
        with pytest.raises(StorageError, match=r"table.parquet: the file is damaged"):
            file.read_table()


def test_a_full_disk_is_explained_and_costs_nothing(root, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (file := root / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StorageError, match=r"No space left on device.*Free some space"):
        file.write_bytes(b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_file_in_place_of_a_folder_is_explained(root):
    (root / "file").write_bytes(b"")
    with pytest.raises(StorageError, match="Check the path"):
        (root / "file" / "child").write_bytes(b"")


def test_other_kinds_of_storage_are_refused():
    with pytest.raises(InputError, match="Give a folder or an s3:// address"):
        Location("gs://bucket/search")


def test_spellings_of_one_place_are_equal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Location("a/../b") == Location(tmp_path / "b")
    assert Location("s3://bucket/a/") == Location("s3://bucket") / "a"
