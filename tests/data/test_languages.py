import pytest

from idiomsearch.data.languages import language_code


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("en", "EN"),
        (" EN.", "EN"),
        ("ＥＮ", "EN"),
        ("Português", "PT"),
        ("pt_BR", "PT-BR"),
        ("", ""),
    ],
)
def test_a_language_has_one_code_however_it_is_typed(name, code):
    assert language_code(name) == code


def test_a_name_in_another_script_stays_whole():
    assert [language_code(name) for name in ("中文", "ไทย", "हिन्दी")] == ["中文", "ไทย", "हिन्दी"]
