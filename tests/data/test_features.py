import pytest

from idiomsearch import upgrade
from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.builder import make_examples


@pytest.mark.parametrize(
    ("language", "target", "expected"),
    [
        ("EN", "We met at Top Dog today.", {"capitalised"}),
        ("EN", "Top dog at last.", set()),
        ("EN", "The top dog left.", {"the"}),
        ("EN", "They bathe top dog daily.", set()),
        ("EN", "She was a top dog.", {"be_a"}),
        ("EN", "She met a top dog.", set()),
        ("PT", "Ele é um top dog.", {"be_a"}),
        ("GL", "Ela foi unha top dog.", {"be_a"}),
        ("EN", "Call me “top dog,” he said.", {"quotation"}),
        ("GL", "Chámanlle «top dog».", {"quotation"}),
        ("EN", '"Top dog wins", he said.', set()),
        ("EN", "Bob (top dog) won.", {"parenthesis"}),
        ("EN", "The Cat Sat.", set()),
    ],
)
def test_feature_is_set_only_by_its_own_pattern(language, target, expected):
    examples = make_examples([{"mwe": "top dog", "target": target, "language": language}])
    (row,) = examples.to_pylist()
    assert upgrade.examples(examples.drop_columns(expected), None).to_pylist() == [row]
    assert {name for name in FEATURES if row[name]} == expected
    assert row["entity"] is None
