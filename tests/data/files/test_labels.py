import pytest

from idiomsearch.data.files.label_words import SKIP
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.table import read_rows
from idiomsearch.errors import InputError
from tests.data.helpers import write

GOLD = "ID,DataID,Language,Label"


def labels(tmp_path, header, values, mapping=None):
    names = header.split(",")
    path = write(tmp_path / "a.csv", [names, *(["x"] * (len(names) - 1) + [v] for v in values)])
    rows = read_rows(path, required=["label"], wanted=[])
    reader = LabelReader(rows, mapping or {})
    found = list(map(reader, rows))
    reader.finish()
    return found


def test_words_need_no_mapping(tmp_path):
    words = ["Figurative", "IDIOM", "non-literal", "literal", "Non-Idiomatic", ""]
    assert labels(tmp_path, "id,label", words) == [0, 0, 0, 1, 1, None]


def test_zero_is_idiomatic_in_the_tasks_own_layout(tmp_path):
    assert labels(tmp_path, GOLD, ["0", "1.0", "0,00", "1E+00", "NaN"]) == [0, 1, 0, 1, None]


def test_numbers_are_not_guessed_in_another_layout(tmp_path):
    with pytest.raises(InputError, match=r'row 2: .*"1" \(1 row\).*--label VALUE=idiomatic'):
        labels(tmp_path, "mwe,sentence,label", ["1"])


def test_mapping_gives_numbers_their_meaning_even_in_the_tasks_layout(tmp_path):
    mapping = {"1": "idiomatic", "0.0": "literal"}
    assert labels(tmp_path, GOLD, ["1.0", "0"], mapping) == [0, 1]


def test_half_a_mapping_cannot_make_both_numbers_idiomatic(tmp_path):
    with pytest.raises(InputError, match=r'row 3: .*: "0" \(1 row\)'):
        labels(tmp_path, GOLD, ["1", "0"], {"1": "idiomatic"})


def test_unknown_word_names_the_option_that_maps_it(tmp_path):
    with pytest.raises(InputError, match=r'"maybe".*--label VALUE=literal'):
        labels(tmp_path, "id,label", ["maybe"])


def test_corpus_that_shares_a_few_names_with_the_tasks_files_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="neither idiomatic nor literal"):
        labels(tmp_path, "id,language,setting,idiom,sentence,label", ["1"])


def test_mapping_that_inverts_the_tasks_layout_is_reported(tmp_path, caplog):
    labels(tmp_path, GOLD, ["0"], {"0": "idiomatic"})
    assert not caplog.text
    labels(tmp_path, GOLD, ["0"], {"1": "idiomatic", "0": "literal"})
    assert "leave --label out" in caplog.text


@pytest.mark.parametrize("value", ["-idiomatic", "[−literal]", "idiomatic-", "!idiom", "literal?"])
def test_negated_or_doubted_word_is_not_read_as_the_word(tmp_path, value):
    with pytest.raises(InputError, match="neither idiomatic nor literal"):
        labels(tmp_path, "id,label", [value])


def test_skipping_a_third_number_keeps_the_tasks_meanings(tmp_path, caplog):
    assert labels(tmp_path, GOLD, ["0", "2", "1", "2.0"], {"2": "skip"}) == [0, SKIP, 1, SKIP]
    assert 'skipped by label: "2" (2 rows)' in caplog.text
