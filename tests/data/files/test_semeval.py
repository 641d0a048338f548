import functools
import hashlib
import http.server
import threading

import pytest

from idiomsearch.data.files import semeval
from idiomsearch.errors import InputError, StorageError
from tests.data.helpers import write

FILES = {"Data/a.csv": b"first", "TestData/b.csv": b"second"}
CHECKSUMS = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Fetches `served/` into `out/` from a server on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(semeval, "SHA256", CHECKSUMS)
    for name, content in FILES.items():
        write(tmp_path / "served" / name, content)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield lambda: semeval.fetch(str(tmp_path / "out"), url, print)
        server.shutdown()


def test_files_are_downloaded_once(download, tmp_path):
    assert download() == list(FILES)
    assert {name: (tmp_path / "out" / name).read_bytes() for name in FILES} == FILES
    assert download() == []


def test_wrong_download_is_not_kept_and_a_second_run_completes(download, tmp_path):
    write(tmp_path / "served/TestData/b.csv", b"altered")
    with pytest.raises(StorageError, match="wrong checksum"):
        download()
    assert not (tmp_path / "out/TestData/b.csv").exists()
    write(tmp_path / "served/TestData/b.csv", b"second")
    assert download() == ["TestData/b.csv"]


def test_failed_download_names_the_address(download, tmp_path):
    (tmp_path / "served/Data/a.csv").unlink()
    with pytest.raises(StorageError, match=r"Data/a\.csv: cannot download it \(404"):
        download()


def test_edited_file_is_never_replaced(download, tmp_path):
    write(tmp_path / "out/Data/a.csv", b"my edits")
    with pytest.raises(InputError, match="differs from the published file"):
        download()
    assert (tmp_path / "out/Data/a.csv").read_bytes() == b"my edits"
