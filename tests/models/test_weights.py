import pytest
import torch
from torch.testing import assert_close

from idiomsearch.errors import DamagedFileError
from idiomsearch.models.weights import read_tensors, write_tensors
from idiomsearch.storage import Location


def test_weights_are_as_readable_as_other_files_and_outlive_theirs(tmp_path):
    file, tensors = tmp_path / "pesos é" / "w.safetensors", {"a": torch.arange(5000.0)}
    assert write_tensors(Location(file), tensors) == file.stat().st_size
    (tmp_path / "other").touch()
    assert file.stat().st_mode == (tmp_path / "other").stat().st_mode
    assert list(file.parent.iterdir()) == [file]
    found = read_tensors(Location(file))
    for damaged in (file.read_bytes()[:-50] + bytes(50), file.read_bytes()[:-1], b""):
        file.write_bytes(damaged)
        with pytest.raises(DamagedFileError):
            read_tensors(Location(file))
    assert_close(found, tensors)
    with pytest.raises(FileNotFoundError):
        read_tensors(Location(tmp_path / "missing"))
