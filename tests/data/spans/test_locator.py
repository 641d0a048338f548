import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idiomsearch.data.spans.locator import count_occurrences, locate
from tests.data.helpers import pieces


@pytest.mark.parametrize(
    ("language", "mwe", "sentence", "expected"),
    [
        ("EN", "night owl", "A true NIGHT-OWL, he is.", ["NIGHT-OWL"]),
        ("EN", "night owl", "We are nightowls.", ["nightowls"]),
        ("EN", "night owl", "A ni\xadght\u200b owl.", ["ni\xadght\u200b owl"]),
        ("EN", "night owl", "Tag it #nightowlclub", ["nightowl"]),
        ("EN", "bookworm", "Two book worms met.", ["book worms"]),
        ("EN", "big fish", "Big fishing boats catch big fish.", ["big fish"]),
        ("EN", "take the cake", "That really took the cake.", ["took the cake"]),
        ("EN", "break the ice", "A joke broke the ice.", ["broke the ice"]),
        ("EN", "rise to the bait", "He rose to the bait.", ["rose to the bait"]),
        ("EN", "pull strings", "She pulled a few strings.", ["pulled", "strings"]),
        ("EN", "spill the beans", "The beans were spilled, the end.", ["The beans", "spilled"]),
        ("EN", "lose one's head", "Ann lost her head.", ["lost her head"]),
        ("EN", "pull someone’s leg", "I was pulling Tom's leg.", ["pulling Tom's leg"]),
        ("EN", "give [sb] the boot", "They gave him the boot.", ["gave him the boot"]),
        ("GL", "luz verde", "Hai luces verdes.", ["luces verdes"]),
        ("GL", "man dereita", "İİ ß a súa MAN DEREITA", ["MAN DEREITA"]),
        ("ZH", "画蛇添足", "这是画蛇添足了。", ["画蛇添足"]),
        ("XX", "kupiga chuku", "Alisema kupigana chuku.", ["kupigana chuku"]),
        (
            "",
            "tagliare la corda",
            "Ieri sera i due hanno tagliato la corda.",
            ["tagliato la corda"],
        ),
        ("EN", "kick the bucket", "He kicked the ball.", []),
        ("EN", "black sheep", "A blue sheep.", []),
        ("EN", "red tape", "He ordered tapestries.", []),
        ("EN", "...", "Well...", []),
        ("EN", "cold feet", "", []),
    ],
)
def test_expression_is_located_or_reported_absent(language, mwe, sentence, expected):
    assert pieces(sentence, locate(mwe, sentence, language)) == expected


def test_first_of_several_occurrences_is_taken():
    sentence = "Top dog or top-dog?"
    assert locate("top dog", sentence, "EN") == [[0, 7]]
    assert count_occurrences("top dog", sentence) == 2


FILLER = st.lists(st.sampled_from(["we", "İ", "saw,", "😀", "straße", "“so”", "\n"]), max_size=5)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(FILLER, FILLER, FILLER, st.sampled_from(["pull", "PULLED", "Pulling"]), st.booleans())
def test_planted_words_are_found_and_nothing_else(before, between, after, verb, swapped):
    planted = ["strings", verb] if swapped else [verb, "strings"]
    sentence = " ".join([*before, planted[0], *between, planted[1], *after])
    found = " ".join(pieces(sentence, locate("pull strings", sentence, "EN"))).split()
    assert [word for word in found if word != "😀"] == planted


TEXT = st.text(alphabet="abß İ\u0301'-[]字\u200b\xad", max_size=20)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(TEXT, TEXT)
def test_spans_are_ordered_apart_and_inside_the_sentence(mwe, sentence):
    edges = [edge for span in locate(mwe, sentence, "EN") for edge in span]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(sentence) for edge in edges)
