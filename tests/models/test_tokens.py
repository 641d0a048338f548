import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idiomsearch.config.heads import ALONE, SPAN
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.tokens import FLAGS, ID, POSITION, TYPE, Recipe, tokenise

ROW = {
    "mwe": "red apple",
    "previous": "a red apple .",
    "target": "we saw red and apple .",
    "next": "then left .",
    "spans": [[7, 10], [15, 20]],
}


@pytest.fixture(scope="module")
def tokenizer(backbones):
    return Backbone.pin(backbones("bert")).tokenizer()


def encode(tokenizer, row=ROW, **changes):
    fields = dict.fromkeys(["context", "expression", "alone", "markers"], False)
    table = tokenise(
        pa.Table.from_pylist([row]), tokenizer, Recipe(**fields | {"max_length": 64} | changes)
    )
    return table, np.array(tokenizer.convert_ids_to_tokens(table[:, ID].tolist()))


def test_span_is_the_one_in_the_target_not_in_the_context_or_second_segment(tokenizer):
    table, words = encode(tokenizer, context=True, expression=True)
    expected = "<s> a red apple . we saw red and apple . then left . </s> red apple </s>"
    assert " ".join(words) == expected
    assert np.flatnonzero(table[:, FLAGS] & SPAN).tolist() == [7, 9]
    assert table[:, TYPE].tolist() == [0] * 15 + [1] * 3


def test_markers_go_round_each_piece_and_are_not_pooled(tokenizer):
    table, words = encode(tokenizer, markers=True)
    assert " ".join(words) == "<s> we saw [ red ] and [ apple ] . </s>"
    assert words[table[:, FLAGS] & SPAN > 0].tolist() == ["red", "apple"]


def test_expression_alone_is_a_sequence_of_its_own(tokenizer):
    table, words = encode(tokenizer, alone=True)
    assert table[-4:, POSITION].tolist() == [0, 1, 2, 3]
    assert words[table[:, FLAGS] & ALONE > 0].tolist() == ["red", "apple"]


def test_row_with_no_span_has_its_sentence_and_no_context(tokenizer):
    table, words = encode(tokenizer, ROW | {"spans": []}, context=True)
    assert " ".join(words[table[:, FLAGS] & SPAN > 0]) == ROW["target"]


def test_special_token_in_a_sentence_stays_text(tokenizer):
    _, words = encode(tokenizer, ROW | {"target": "we saw red </s> apple"})
    assert words.tolist().count("</s>") == 1


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    sizes=st.tuples(*[st.integers(0, 30)] * 5),
    max_length=st.integers(16, 48),
    markers=st.booleans(),
    expression=st.booleans(),
)
def test_truncation_cuts_context_first_and_never_the_span(
    tokenizer, sizes, max_length, markers, expression
):
    previous, left, gap, right, following = sizes
    target = "we " * left + "red " + "we " * gap + "apple" + " we" * right
    spans = [[target.index(word), target.index(word) + len(word)] for word in ("red", "apple")]
    row = ROW | {"previous": "moon " * previous, "next": "moon " * following}
    row |= {"target": target, "spans": spans}
    recipe = {"context": True, "markers": markers, "expression": expression}
    table, words = encode(tokenizer, row, max_length=max_length, **recipe)

    fixed = 4 + 3 * expression + markers * (4 if gap else 2)
    assert len(words) == min(max_length, fixed + sum(sizes))
    assert words[table[:, FLAGS] & SPAN > 0].tolist() == ["red", "apple"]
    assert words.tolist().count("we") == min(left + gap + right, max_length - fixed)
