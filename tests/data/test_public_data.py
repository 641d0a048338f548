"""Against the published corpora and figures. Skipped without IDIOMSEARCH_TEST_DATA."""

import hashlib
from collections import Counter

import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.semeval import SHA256
from idiomsearch.data.files.table import read_rows
from tests.data.helpers import load_data


@pytest.fixture(scope="module")
def official(public_data):
    return load_data(str(public_data / "semeval2022"), DataSettings(setting="one_shot")).to_pylist()


def test_expression_is_found_in_one_piece_in_every_official_row(official):
    sizes = Counter(row["split"] for row in official)
    assert sizes == {"train": 4491 + 140 + 209, "dev": 739, "eval": 762, "test": 2342}
    assert {len(row["spans"]) for row in official} == {1}


@pytest.mark.parametrize(
    ("feature", "published", "tolerance"),
    [
        ("capitalised", 634, 0),
        ("parenthesis", 6, 0),
        ("the", 720, 0.1),
        ("be_a", 80, 0.1),
        ("quotation", 165, 0.1),
    ],
)
def test_feature_counts_match_table_2_of_neamer(official, feature, published, tolerance):
    rows = [row for row in official if row["split"] == "train" and not row["one_shot"]]
    assert len(rows) == 4491
    assert abs(sum(row[feature] for row in rows) - published) <= tolerance * published


@pytest.mark.parametrize("setting", ["zero_shot", "one_shot"])
def test_official_data_is_read_without_a_warning(public_data, caplog, setting):
    load_data(str(public_data / "semeval2022"), DataSettings(setting=setting))
    assert not caplog.text


def test_pinned_checksums_are_those_of_the_published_files(public_data):
    for name, expected in SHA256.items():
        content = (public_data / "semeval2022" / name).read_bytes()
        assert hashlib.sha256(content).hexdigest() == expected


def test_magpie_is_read_line_for_line(public_data):
    path = public_data / "magpie/magpie.tsv"
    lines = path.read_text(encoding="utf-8").split("\n")[1:-1]
    assert len(lines) == 44_451
    assert [row.cells for row in read_rows(path)] == [line.split("\t") for line in lines]
