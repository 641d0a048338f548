import json

import openpyxl
import pandas as pd
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.batches import stream_examples
from idiomsearch.data.corpus import examples_in, open_files
from idiomsearch.data.files.numeric import as_number, number_reader
from idiomsearch.data.files.table import read_rows
from idiomsearch.errors import InputError
from tests.data.helpers import write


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


def table(values):
    return [["mwe", "target", "label", "count"], *(["a b", "a b", "literal", v] for v in values)]


def to_train(path):
    files = open_files(path, DataSettings())
    rows = examples_in(files, DataSettings(), need_labels=True, numbers=["count"])
    return [row["column:count"] for row in rows]


def to_predict(path):
    batches = stream_examples(path, DataSettings(), 2, ["count"])
    return [n for batch in batches for n in batch.examples["column:count"].to_pylist()]


@pytest.mark.parametrize("read", [to_train, to_predict])
@pytest.mark.parametrize("others", [["980", "34"], ["12.000", "-3.125"], ["3,5", "7"]])
def test_points_that_may_all_separate_thousands_are_refused(tmp_path, read, others):
    path = write(tmp_path / "a.csv", table(["5", "1.250", *others]))
    with pytest.raises(InputError, match=r'row 3, column "count": the point.* 1\.2500 .* 1250'):
        read(path)


@pytest.mark.parametrize("read", [to_train, to_predict])
@pytest.mark.parametrize("decimal", ["3.5", "0.125", "1.2500", "1234.567"])
def test_one_plain_decimal_settles_the_column(tmp_path, read, decimal):
    path = write(tmp_path / "a.csv", table(["1.250", "980", decimal, "2.125"]))
    assert read(path) == [1.25, 980, float(decimal), 2.125]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "xlsx"])
def test_cells_that_are_stored_as_numbers_are_never_in_doubt(tmp_path, suffix):
    def saved(values):
        (header, *rows), path = table(values), tmp_path / f"a.{suffix}"
        if suffix == "parquet":
            pd.DataFrame(rows, columns=header).to_parquet(path)
        elif suffix == "jsonl":
            write(path, "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows))
        else:
            book = openpyxl.Workbook()
            for row in (header, *rows):
                book.active.append(row)
            book.save(path)
        return str(path)

    assert to_train(saved([1.125, 980])) == [1.125, 980]
    with pytest.raises(InputError, match="decimals or thousands"):
        to_train(saved(["1.125", "980"]))


def test_rows_to_predict_are_refused_only_beside_a_whole_number(tmp_path):
    def read(*cells):
        rows = [["mwe", "target", "n"], *(["top dog", "A top dog.", cell] for cell in cells)]
        (batch,) = stream_examples(write(tmp_path / "a.csv", rows), DataSettings(), numbers=["n"])
        return batch.examples.columns[-1].to_pylist()

    assert read("4.312", "1.250") == [4.312, 1.25]
    with pytest.raises(InputError, match="decimals or thousands"):
        read("1.250", "980")
