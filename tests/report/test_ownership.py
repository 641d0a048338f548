import json

import pytest

from idiomsearch.errors import InputError
from idiomsearch.report.ownership import replace_report
from idiomsearch.storage import Location

FIRST = {"tables.tex": b"first", "tables/old.csv": b"old"}
SECOND = {"report.html": b"page", "tables.tex": b"second", "tables/new.csv": b"new"}


def content(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def write_first(folder):
    replace_report(Location(folder), FIRST)


def edit(file):
    file.write_bytes(b"mine")


@pytest.mark.parametrize("name", ["tables.tex", "files.json", "tables", "tables.tex/inside"])
def test_a_users_file_in_the_way_stops_the_report_before_it_writes(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=f'would replace "{name.partition("/")[0]}"'):
        replace_report(Location(tmp_path), SECOND)
    assert content(tmp_path) == {name: b"mine"}


def test_an_earlier_report_is_replaced_whole(tmp_path):
    write_first(tmp_path)
    (tmp_path / "notes.txt").write_bytes(b"mine")
    replace_report(Location(tmp_path), SECOND)
    found = content(tmp_path)
    assert json.loads(found.pop("files.json"))["idiomsearch_report"] == sorted(SECOND)
    assert found == SECOND | {"notes.txt": b"mine"}


def test_an_edited_file_is_neither_replaced_nor_removed(tmp_path, caplog):
    write_first(tmp_path)
    edit(tmp_path / "tables.tex")
    edit(tmp_path / "tables" / "old.csv")
    before = content(tmp_path)
    with pytest.raises(InputError, match=r'"tables\.tex", which you wrote or edited'):
        replace_report(Location(tmp_path), SECOND)
    assert content(tmp_path) == before

    (tmp_path / "tables.tex").unlink()
    replace_report(Location(tmp_path), SECOND)
    assert content(tmp_path)["tables/old.csv"] == b"mine"
    assert 'you edited "tables/old.csv"' in caplog.text


def test_a_report_without_checksums_is_left_as_it_is(tmp_path):
    write_first(tmp_path)
    (tmp_path / "files.json").write_text(json.dumps({"idiomsearch_report": sorted(FIRST)}))
    before = content(tmp_path)
    with pytest.raises(InputError, match=r"kept no checksums.*another folder"):
        replace_report(Location(tmp_path), SECOND)
    assert content(tmp_path) == before


def test_a_report_that_was_cut_short_can_be_written_again(tmp_path):
    def stop_halfway():
        if (tmp_path / "report.html").exists():
            raise KeyboardInterrupt

    write_first(tmp_path)
    out = Location(tmp_path)
    out.guard = stop_halfway
    with pytest.raises(KeyboardInterrupt):
        replace_report(out, SECOND)
    replace_report(Location(tmp_path), {"tables.tex": b"third"})
    assert content(tmp_path).keys() == {"tables.tex", "files.json"}
