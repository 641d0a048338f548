import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.config.safe_yaml import parse
from idiomsearch.errors import InputError


def test_numbers_mean_what_they_seem_to():
    document, _ = parse("[1e-5, 010, 09, 1_000, 1:30, 2024-01-02, '7', 0.5, off]", "a")
    assert document == [1e-5, 10, 9, 1000, "1:30", "2024-01-02", "7", 0.5, False]


def test_data_section_takes_norwegian_and_empty_or_numeric_column_names():
    document, lines = parse("language: no\ncolumns:\n  id:\n  label: 2024\n", "a")
    settings = DataSettings.model_validate(document)
    assert (settings.language, settings.columns) == ("no", {"id": "", "label": "2024"})
    assert lines["columns", "label"] == 4


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1},' * 9}]\n" for i in range(1, 9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" + "1," * 100_000 + "]", "more than 100,000 values"),
        (ALIASES, "more than 100,000 values"),
        ("[" * 500_000, "nested too deeply|nesting depth"),
        ("&a [*a]", "nested too deeply"),
        ("a: 1\na: 2", 'line 2: "a" is given twice'),
        ("a: 1\nb: \x1a", "line 2: YAML can't hold the character"),
        ("a: {{b: 1}}", "line 1: a key must be a name"),
        ("a:\n\tb: 1", "line 2: this isn't valid YAML"),
        ("a: !!python/name:os.getcwd ''", "isn't valid YAML"),
        ("a:\xa01\nb: 2", "no-break spaces"),
        ("a: !!bool perhaps", "isn't valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_or_huge_document_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, "a.yaml")
