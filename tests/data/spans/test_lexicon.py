import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idiomsearch.data.spans.lexicon import Lexicon
from tests.data.helpers import pieces


def found(entries, sentence, language="EN", **options):
    matches = Lexicon(entries, language, **options).find(sentence)
    return [" … ".join(pieces(sentence, match.spans)) for match in matches]


@pytest.mark.parametrize(
    ("language", "entry", "sentence", "expected"),
    [
        (
            "EN",
            "break the ice",
            "A joke BROKE the ice, and breaks the ice.",
            ["BROKE the ice", "breaks the ice"],
        ),
        ("EN", "a gold mine", "Two gold mines and a gold mine.", ["gold mines", "a gold mine"]),
        ("EN", "to lose one's head", "Ann lost her head.", ["lost her head"]),
        ("EN", "pull someone’s leg", "I was pulling Tom's leg.", ["pulling Tom's leg"]),
        (
            "EN",
            "give sb the boot",
            "They gave the old clerk the boot.",
            ["gave the old clerk the boot"],
        ),
        ("EN", "bear in mind", "Bear that in mind.", ["Bear … in mind"]),
        ("EN", "spill the beans", "He spilled the political beans.", ["spilled the … beans"]),
        ("EN", "(all) at sea", "At sea, we were all at sea.", ["At sea", "all at sea"]),
        ("EN", "blow a fuse/gasket", "Dad blew a gasket.", ["blew a gasket"]),
        ("EN", "night owl", "A true night-owl.", ["night-owl"]),
        ("EN", "break the ice", "The ice had been broken.", ["The ice … broken"]),
        ("EN", "break the ice", "The ice on the pond broke.", []),
        ("EN", "pull one's leg", "My leg was pulled.", ["My leg … pulled"]),
        ("EN", "take someone to task", "She was taken to task.", ["taken to task"]),
        ("EN", "the die is cast", "So the die was cast.", ["the die was cast"]),
        ("EN", "when push comes to shove", "When push came to shove.", ["When push came to shove"]),
        ("EN", "lose one's head", "They lost their heads.", ["lost their heads"]),
        ("EN", "play with fire", "You are playing with fire.", ["playing with fire"]),
        ("EN", "live a lie", "He was living a lie.", ["living a lie"]),
        ("EN", "cut corners", "No cutting corners.", ["cutting corners"]),
        ("EN", "24/7", "I have 7 cats, open 24/7.", ["24/7"]),
        ("EN", "red-handed", "Caught red\u2011handed.", ["red\u2011handed"]),
        ("EN", "red tape", "More red \u200btape, red *tape*.", ["red \u200btape", "red *tape"]),
        ("EN", "rat race", "The rating race.", []),
        ("EN", "hop the twig", "Hoping the twig holds, or hopping the twig.", ["hopping the twig"]),
        ("EN", "pin money", "He pined money away.", []),
        ("EN", "see red", "Plant the seed red side up.", []),
        ("EN", "on the rocks", "He sat on the rock.", []),
        ("EN", "at heart", "She won at hearts.", []),
        ("EN", "big fish", "It is big, fish are not.", []),
        ("EN", "cold feet", "My feet are cold.", []),
        ("EN", "have a ball", "Our keeper has the ball.", []),
        ("EN", "hands-on", "Put your hands on it.", []),
        ("DE", "auf Eis legen", "Wir legen den Plan auf Eis.", ["legen … auf Eis"]),
        ("DE", "ins Gras beißen", "Er hat ins Gras gebissen.", ["ins Gras gebissen"]),
        ("DE", "den Atem anhalten", "Sie hielt kurz den Atem an.", ["hielt … den Atem an"]),
        ("IT", "tagliare la corda", "Hanno tagliato subito la corda.", ["tagliato … la corda"]),
        ("PT", "efeito especial", "Os efeitos especiais.", ["efeitos especiais"]),
        ("TR", "kafayı yemek", "Sonunda kafayı yedi.", ["kafayı yedi"]),
        ("TR", "kafayı yemek", "Kafayı yere vurdu.", []),
        ("ZH", "一模一样", "这是一种花样，和那个一模一样。", ["一模一样"]),
        ("JA", "足を洗う", "やっと足を洗った。", ["足を洗った"]),
        ("JA", "足を洗う", "足を洗面器に入れた。", []),
    ],
)
def test_an_entry_is_found_only_in_forms_that_are_sure(language, entry, sentence, expected):
    assert found([entry], sentence, language) == expected


def test_of_overlapping_matches_the_longer_stays():
    entries = ["hot water", "in hot water", "water under the bridge", "cold feet"]
    assert found(entries, "In hot water with cold feet.") == ["In hot water", "cold feet"]


def test_weak_entries_are_left_out_and_named_unless_the_model_knows_them():
    entries, sentence = ["go to", "do it", "lemon", "red tape"], "Go to bed, or do it, lemon."
    assert found(entries, sentence) == [] and Lexicon(entries, "EN").left_out == entries[:3]
    assert found(entries, sentence, trusted={"do it"}) == ["do it"]
    assert found(["Do it"], sentence, trusted={"do it"}) == ["do it"]


def test_capitals_count_only_where_the_list_has_few():
    sentence = "A big apple in the Big Apple."
    assert found(["Big Apple", "red tape", "top dog"], sentence) == ["Big Apple"]
    assert found(["Big Apple", "Red Tape"], sentence) == ["big apple", "Big Apple"]
    assert found(["Big apple", "red tape", "top dog"], sentence) == ["big apple", "Big Apple"]


TEXT = st.lists(
    st.sampled_from(
        ["red", "tape", "one's", "sb", "(", ")", "/", "the", "目", "が", "る", "-", "!"]
    ),
    max_size=7,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(TEXT, TEXT, st.sampled_from(["EN", "DE", "JA"]))
def test_any_entry_gives_spans_in_order_within_the_sentence(entry, words, language):
    entry, sentence = " ".join(entry), " ".join([*words, *entry])
    for match in Lexicon([entry], language, {entry}).find(sentence):
        edges = [edge for span in match.spans for edge in span]
        assert edges == sorted(set(edges)) and 0 <= edges[0] < edges[-1] <= len(sentence)
