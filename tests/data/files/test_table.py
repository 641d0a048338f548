import csv
import json
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.table import read_rows
from idiomsearch.errors import InputError
from tests.data.helpers import HEADER, INPUTS, ROWS, as_csv, write

CLEAN = as_csv([HEADER, *ROWS])
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def read(path, **options):
    return [[row[role] for role in HEADER] for row in read_rows(path, DataSettings(**options))]


SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": as_csv([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "utf16_without_mark.csv": CLEAN.encode("utf-16-be"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "fenced.tsv": "```\n" + as_csv([HEADER, *ROWS], delimiter="\t") + "```",
    "utf32.csv": CLEAN.encode("utf-32"),
    "hard_spaces.csv": CLEAN.replace(" ", "\xa0"),
    "title.csv": "My corpus, version 2\n\n" + CLEAN,
    "empty_rows.csv": as_csv([HEADER, [], ROWS[0], [""] * 5, *ROWS[1:], [" "]]),
    "spaces.csv": as_csv([[f" {cell}\xa0" for cell in row] for row in [HEADER, *ROWS]]),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "all_quoted.csv": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "undoubled_quotes.csv": CLEAN.replace('""', '"'),
    "joined_files.csv": as_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "synonyms.csv": as_csv(
        [["Usage", "Sentence", "IDIOM", "Lang", "Id"], *(r[::-1] for r in ROWS)]
    ),
    "wrapped_name.csv": as_csv([[*HEADER, "notes\n(any)"], *([*row, ""] for row in ROWS)]),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "list.json": json.dumps(OBJECTS, indent=1).encode("utf-8-sig"),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}),
    "columns.json": json.dumps({k: dict(enumerate(o[k] for o in OBJECTS)) for k in HEADER}),
}


@pytest.mark.parametrize("name", SAVED)
def test_file_as_people_save_it_reads_as_the_clean_one(tmp_path, name):
    assert read(write(tmp_path / name, SAVED[name])) == ROWS


def test_parquet_numbers_and_nulls_become_text(tmp_path):
    table = pa.table({"id": [1.0, 2.0], "mwe": ["a", "b"], "target": ["a", None], "label": [0, 1]})
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [["1", "", "a", "a", "0"], ["2", "", "b", "", "1"]]


def test_workbook_is_read_from_the_sheet_and_row_that_have_the_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the corpus"])
    sheet = book.create_sheet("rows")
    for row in [["Title"], [], HEADER, *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == ROWS
    assert [row.number for row in read_rows(tmp_path / "a.xlsx")] == [4, 5, 6, 7]


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_unclosed_quote_swallows_no_row(tmp_path, delimiter):
    rows = [["mwe", "target"], ["a", '"Oh a'], ["b", "plain b"], ["c", '"c" he said']]
    path = write(tmp_path / "a.txt", "\n".join(map(delimiter.join, rows)))
    assert [row.cells for row in read_rows(path)] == rows[1:]


def test_quotes_that_pair_up_across_rows_of_a_tsv_file_are_text(tmp_path):
    rows = [["mwe", "target"], ["a", '"Oh a'], ["b", 'b it is"']]
    path = write(tmp_path / "a.tsv", "\n".join(map("\t".join, rows)))
    assert [row.cells for row in read_rows(path)] == rows[1:]


def test_quotes_that_pair_up_across_rows_of_a_csv_file_are_reported(tmp_path, caplog):
    list(read_rows(write(tmp_path / "a.csv", 'mwe,target\na,"Oh a\nb,b it is"\n')))
    assert "row 2: quotes join 2 lines" in caplog.text


def test_quotes_that_swallow_rows_with_an_empty_one_between_are_reported(tmp_path, caplog):
    list(read_rows(write(tmp_path / "a.csv", 'mwe,target\na,"Oh a\n\nb,b it is"\n')))
    assert "row 2: quotes join 3 lines" in caplog.text


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_rows_sorted_above_the_header_are_reported(tmp_path, caplog, name):
    rows, path = [["a", "An a"], ["b", "A b"], ["mwe", "target"], ["z", "A z"]], tmp_path / name
    assert len(read(write(path, rows) if name == "a.csv" else workbook(path, one=rows))) == 1
    assert "row 3 is the header, so the text above it is skipped (2 rows" in caplog.text


def test_hidden_sheet_gives_way_to_a_visible_one(tmp_path, caplog):
    sheets = {"old": [HEADER, ROWS[0]], "new": [HEADER, *ROWS]}
    assert read(workbook(tmp_path / "a.xlsx", hidden=["old"], **sheets)) == ROWS
    assert 'only the sheet "new" is read, not old' in caplog.text


def test_two_sheets_of_examples_are_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", EN=[HEADER, ROWS[0]], PT=[HEADER, ROWS[1]])
    with pytest.raises(InputError, match=r"several sheets hold rows \(EN, PT\)"):
        read(path)


def test_other_code_page_is_refused_until_it_is_named(tmp_path):
    path = write(tmp_path / "a.csv", "mwe,target\nбить баклуши,Хватит бить\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"not UTF-8. It may be Windows-1251.*--encoding"):
        read(path)
    assert read(path, encoding="cp1251")[0][2] == "бить баклуши"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "mwe,target\na,b\nc,d, e\n", "row 3: 3 cells under a header of 2"),
        ("a.csv", 'mwe,target,label\na,"cut sho', "row 2: the file ends inside a quoted cell"),
        ("a.csv", 'mwe,target\na,"cut sho', "row 2: the file ends inside a quoted cell"),
        ("a.csv", "mwe,frase\na,b\n", "no column for the sentence.*--column target=NAME"),
        ("a.csv", "mwe,sentence,target\na,b,1\n", "could each be the sentence"),
        ("a.csv", "mwe,target\n" + "red tape,So much red tape\n" * 9 + "a,\0", "line 11: bytes"),
        ("a.csv", "mwe,target\na," + "b" * 100_001, "row 2: a cell of 100,001 characters"),
        ("a.csv", "x" * 2_000_001, "line 1: longer than the limit"),
        ("a.csv", b"\x1f\x8b\x08", "compressed"),
        ("a.jsonl", '{"mwe": "a", "target": "a"}\n{"mwe"', "row 2: not valid JSON"),
        ("a.csv", "mwe,target,note\na,Well, a,\n", "row 2: 4 cells under a header of 3"),
        ("a.json", '{"x": {"mwe": "a"}, "x": {"mwe": "b"}}', 'the key "x" is given twice'),
        ("a.json", "[1, 2]", "row 1: not an object"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.parquet", "PAR1 and no more", "not readable as Parquet"),
        ("a.xlsx", "mwe,target", "not readable as a workbook"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_file_is_refused_with_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / name, content))


CELL = st.text(alphabet="ab é“,;\t\"'\n|\\", max_size=12).map(lambda text: f"x{text}".strip())


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    rows=st.lists(st.lists(CELL, min_size=5, max_size=5), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_whatever_the_csv_module_writes_is_read_back(
    tmp_path_factory, rows, delimiter, quoting, line_end, encoding
):
    text = as_csv([HEADER, *rows], delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    lines = [line for line in text.splitlines() if line.strip()]
    # A TSV file whose every line is a full row is read line by line.
    assume(len(lines) == len(rows) + 1 or any(line.count("\t") != 4 for line in lines))
    path = write(tmp_path_factory.getbasetemp() / "written.csv", text.encode(encoding))
    assert read(path, encoding=encoding) == rows


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.text(alphabet='ab ,"', max_size=8), min_size=1, max_size=6))
def test_unquoted_tsv_never_loses_a_row(tmp_path_factory, sentences):
    text = "id\tmwe\ttarget\n" + "".join(f"{i}\ta\t{s}\n" for i, s in enumerate(sentences))
    rows = read_rows(write(tmp_path_factory.getbasetemp() / "bare.tsv", text))
    assert [row.id for row in rows] == [str(i) for i in range(len(sentences))]


def test_named_encoding_is_followed_even_where_the_bytes_are_valid_utf8():
    rows = read(INPUTS / "iso-2022-jp.csv", encoding="iso2022_jp")
    assert rows[0][2:4] == ["顔が広い", "あの先生は顔が広い。"]


def test_line_that_is_not_in_the_named_encoding_is_named(tmp_path):
    path = write(tmp_path / "a.csv", "mwe,target\né,é\n".encode() + b"a,\xe9\n")
    with pytest.raises(InputError, match="line 3: bytes that are not utf-8"):
        read(path, encoding="utf-8")


def test_windows_1252_is_read_with_a_warning(tmp_path, caplog):
    assert read(write(tmp_path / "a.csv", SAVED["windows.csv"])) == ROWS
    assert "read as Windows-1252" in caplog.text and "--encoding" in caplog.text


def test_utf8_that_begins_after_the_sample_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("idiomsearch.encoding._SAMPLE_BYTES", 30)
    assert read(write(tmp_path / "a.csv", CLEAN)) == ROWS


def test_code_page_that_is_close_to_windows_1252_is_named():
    with pytest.raises(InputError, match=r"may be Windows-1254.*--encoding"):
        read(INPUTS / "windows-1254.csv")
    assert read(INPUTS / "windows-1254.csv", encoding="cp1254")[0][2] == "ağzı açık kalmak"


def test_code_fence_inside_a_cell_is_kept():
    sentence = "This flag is no silver bullet:\n```\nmake fast\n```\nit only hides the cost."
    assert read(INPUTS / "fence-in-cell.csv")[0][3] == sentence
