import pytest

from idiomsearch.data.files.numeric import as_number, number_reader
from idiomsearch.data.files.table import read_rows
from idiomsearch.errors import InputError


@pytest.mark.parametrize(
    ("cell", "number"),
    [(" 3.5 ", 3.5), ("3,5", 3.5), ("0,125", 0.125), ("\N{MINUS SIGN}2", -2), ("1E-3", 0.001)],
)
def test_numbers_as_spreadsheets_write_them(cell, number):
    assert as_number(cell, "here") == number


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("", "no number"),
        ("1,234", "decimals or thousands"),
        *[(cell, "not a usable number") for cell in ("high", "NaN", "inf", "1e99", "1,234.5")],
    ],
)
def test_anything_else_is_refused(cell, cause):
    with pytest.raises(InputError, match=f"here: .*{cause}"):
        as_number(cell, "here")


@pytest.mark.parametrize(
    ("name", "message"), [("ratng", 'Did you mean "rating"'), ("Label", "give the answer away")]
)
def test_a_wrong_column_is_refused(name, message, tmp_path):
    (tmp_path / "a.csv").write_text("mwe,target,label,rating\nred salt,a red salt,1,3\n")
    with pytest.raises(InputError, match=message):
        number_reader(read_rows(tmp_path / "a.csv"), [name])
