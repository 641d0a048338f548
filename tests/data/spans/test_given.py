import pytest

from idiomsearch.data.spans.given import parse_spans


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("characters", "[[3, 9], [14, 21]]"),
        ("characters", "14-21; 3-9"),
        ("token_marks", "0 1 0 1"),
        ("token_marks", "['O', 'B-IDIOM', 'O', 'I-IDIOM']"),
        ("token_marks", '["O", "IDIOM", "O", "IDIOM"]'),
        ("token_indices", "[1, 3]"),
    ],
)
def test_each_form_gives_the_same_pieces(form, cell):
    assert parse_spans(cell, "We pulled the strings", form) == [[3, 9], [14, 21]]


def test_neighbouring_tokens_make_one_piece():
    assert parse_spans("0 1 1", "a cold  feet", "token_marks") == [[2, 12]]


def test_ranges_follow_the_sentence_through_trimming_and_composed_accents():
    assert parse_spans("8:17", "  e\u0301 um pa\u0303o duro", "characters") == [[5, 13]]


@pytest.mark.parametrize(
    ("form", "cell", "cause"),
    [
        ("characters", "[2, 99]", "not a range"),
        ("characters", "[2]", "each start needs one end"),
        ("characters", "[-1, 2]", "whole numbers"),
        ("token_marks", "0 1", "2 marks for 3 tokens"),
        ("token_marks", "0 1 2", "none of"),
        ("token_indices", "3", "no token 3"),
        ("token_indices", "0-2", "range"),
    ],
)
def test_span_that_does_not_fit_is_refused(form, cell, cause):
    with pytest.raises(ValueError, match=cause):
        parse_spans(cell, "a cold foot", form)
