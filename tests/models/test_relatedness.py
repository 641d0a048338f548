import numpy as np
import pytest
import torch
from scipy.spatial.distance import cosine

from idiomsearch.data.builder import make_examples
from idiomsearch.data.numbers import relatedness_column, with_column
from idiomsearch.models.backbone import Backbone
from idiomsearch.training.relatedness_stage import with_relatedness

COLUMN = relatedness_column("tiny")


def related(examples, backbone, statistics=None):
    return with_relatedness(examples, "tiny", Backbone.pin(backbone), statistics, {"GL": "PT"}, 0)


def stock_vectors(backbone, row):
    """The tiny tokenizer has a token for each word, and the tiny expressions have two words."""
    model, tokenizer = Backbone.pin(backbone).model(), Backbone.pin(backbone).tokenizer()

    def encode(text):
        with torch.no_grad():
            return model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].numpy()

    [[start, end]], target = row["spans"], row["target"]
    at, (first, last) = 1 + len(target[:start].split()), row["mwe"].split()
    plain, masked = encode(target), encode(f"{target[:start]}unknownword{target[end:]}")
    return {
        "sentence": plain.mean(0),
        "span": plain[at : at + 2].mean(0),
        "first here": plain[at],
        "last here": plain[at + 1],
        "masked": masked.mean(0),
        "mask": masked[at],
        "expression": encode(row["mwe"]).mean(0),
        "first": encode(first).mean(0),
        "last": encode(last).mean(0),
    }


@pytest.mark.parametrize("family", ["xlm-roberta", "distilbert"])
def test_cosines_are_those_of_the_stock_model(family, backbones, tiny_examples):
    backbone, rows = backbones(family), tiny_examples.to_pylist()
    row = next(row for row in rows if row["language"] == "GL")
    known = [stock_vectors(backbone, r) for r in rows[:96] if r["language"] == "PT"]
    even = {
        name: (vector - np.mean(seen := [k[name] for k in known], 0)) / np.std(seen, 0)
        for name, vector in stock_vectors(backbone, row).items()
    }

    def between(one, other):
        return 1 - cosine(even[one], even[other])

    expected = [
        between("first", "last"),
        *sorted([between("expression", "first"), between("expression", "last")]),
        between("first here", "last here"),
        *sorted([between("first here", "first"), between("last here", "last")]),
        between("span", "expression"),
        between("span", "sentence"),
        *sorted([between("masked", "first"), between("masked", "last")]),
        between("masked", "expression"),
        between("masked", "sentence"),
        between("mask", "expression"),
        between("mask", "span"),
    ]
    found = related(tiny_examples, backbone)[0][COLUMN][rows.index(row)].as_py()
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_row_needs_no_other_row_that_is_predicted(backbone, tiny_examples):
    together, statistics = related(tiny_examples, backbone)
    without_the_others = related(tiny_examples.take([*range(96), 140]), backbone)[0]
    alone = related(tiny_examples.slice(140, 1), backbone, statistics)[0]
    for found in (without_the_others[COLUMN][-1], alone[COLUMN][0]):
        assert found.as_py() == pytest.approx(together[COLUMN][140].as_py(), abs=1e-5)


def test_only_rows_without_cosines_get_them(backbone, tiny_examples):
    whole, statistics = related(tiny_examples, backbone)
    partial = with_column(whole, COLUMN, [[[0.5] * 14] * 147 + [None]])
    found = related(partial, backbone, statistics)[0][COLUMN].to_pylist()
    assert found[:147] == [[0.5] * 14] * 147
    assert found[147] == pytest.approx(whole[COLUMN][147].as_py(), abs=1e-5)


def test_odd_rows_get_finite_cosines(backbone, tiny_examples):
    rows = [
        {"mwe": "stone", "target": "we saw a stone"},
        {"mwe": "red stone", "target": "nothing to find here"},
        {"mwe": "red stone", "target": ""},
        {"mwe": "", "target": "we saw"},
        {"mwe": "...", "target": "... then", "spans": [[0, 3]]},
        {"mwe": "red stone", "target": "red and then stone", "spans": [[0, 3], [13, 18]]},
        {"mwe": "red stone", "target": "we saw " * 200 + "red stone", "language": "XX"},
    ]
    found = related(make_examples(rows), backbone, related(tiny_examples, backbone)[1])[0]
    assert (np.abs(found[COLUMN].to_pylist()) <= 1 + 1e-6).all()
