import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idiomsearch.data.spans import locator
from idiomsearch.data.spans.locator import count_occurrences, locate
from idiomsearch.data.words import fold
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
        ("DE", "auf Eis legen", "Wir legen den Plan auf Eis.", ["legen", "auf Eis"]),
        ("DE", "an hut stecken", "Steck dir das an den Hut.", ["Steck", "an", "Hut"]),
        (
            "DE",
            "zu Sprache bringen",
            "Zu Hause wird es zur Sprache gebracht.",
            ["zur Sprache gebracht"],
        ),
        ("DE", "den Atem anhalten", "Sie hielt kurz den Atem an.", ["hielt", "den Atem an"]),
        ("DE", "ins Gras beißen", "Er hat ins Gras gebissen.", ["ins Gras gebissen"]),
        ("NL", "door de mand vallen", "Hij is door de mand gevallen.", ["door de mand gevallen"]),
        ("NL", "op de kop tikken", "Zij tikte een fiets op de kop.", ["tikte", "op de kop"]),
        ("PT", "pôr em linha", "Em casa, ela quis pôr na linha o filho.", ["pôr na linha"]),
        ("EN", "in deep water", "In May the firm was near deep water.", ["deep water"]),
        ("EN", "big fish", "It is big. Fish fear it, as two big fishes do.", ["big fishes"]),
        ("EN", "big fish", "It is big. Fish fear it.", ["big. Fish"]),
        ("EN", "Mr. Right", "She met Mr. Right, not Mr Right.", ["Mr. Right"]),
        ("ZH", "吃醋", "她还在吃你的醋。", ["吃", "醋"]),
        ("ZH", "开夜车", "他昨天开了一个夜车。", ["开", "夜车"]),
        ("ZH", "拍马屁", "这个马屁拍得不好。", ["马屁", "拍"]),
        ("ZH", "吃醋", "他吃了饭，然后去买醋。", []),
        ("JA", "顔が広い", "顔の広い人だ。", ["顔の広い"]),
        ("JA", "手を焼く", "先生も手をずいぶん焼いた。", ["手を", "焼いた"]),
        ("JA", "気がする", "そんな気がした。", ["気がした"]),
        ("JA", "腹をくくる", "やっと腹をくくった。", ["腹をくくった"]),
        ("JA", "足を洗う", "手を洗った。", []),
        ("KO", "손이 크다", "어머니는 손이 정말 커요.", ["손이", "커요"]),
        ("KO", "입이 무겁다", "그는 입도 무거워서 믿을 만하다.", ["입도 무거워서"]),
        ("KO", "미역국을 먹다", "시험에서 미역국 먹었어.", ["미역국 먹었어"]),
        ("KO", "발이 넓다", "방이 넓어요.", []),
        ("TH", "หัวเสีย", "เขาหัวไม่เสียเลย", ["หัว", "เสีย"]),
        ("TR", "kafayı yemek", "Gürültüden sonunda kafayı yedi.", ["kafayı yedi"]),
        ("TR", "kafayı yemek", "Beklerken kafayı yediğimi sandım.", ["kafayı yediğimi"]),
        ("", "kafayı yemek", "Bu gidişle kafayı yiyeceğim.", ["kafayı yiyeceğim"]),
        ("TR", "kafayı yemek", "KAFAYI YİYORUM!", ["KAFAYI YİYORUM"]),
        ("TR", "kafayı yemek", "Sakın kafayı yeme.", ["kafayı yeme"]),
        ("TR", "kafayı yemek", "Kafayı yeni yastığa koydu.", []),
        ("TR", "kafayı yemek", "Kafayı yere vurdu.", []),
        ("TR", "göz atmak", "Rapora bir göz atabilir misin?", ["göz atabilir"]),
        ("TR", "göze almak", "Bunu göze alamadıklarını söyledi.", ["göze alamadıklarını"]),
        ("TR", "pes etmek", "Asla pes etmez.", ["pes etmez"]),
        ("TR", "etekleri zil çalmak", "Etekleri zil çalıyordu.", ["Etekleri zil çalıyordu"]),
        ("TR", "kulak asmak", "Kimseye kulak asmazdı.", ["kulak asmazdı"]),
        ("TR", "kulak asmak", "Kulak askerde de ağrır.", []),
        ("AZ", "baş çəkmək", "Dünən nənəmə baş çəkdim.", ["baş çəkdim"]),
        ("AZ", "dilə tutmaq", "Onu dilə tuturdular.", ["dilə tuturdular"]),
        (
            "FI",
            "heittää lusikka nurkkaan",
            "Hän heitti lusikan nurkkaan.",
            ["heitti lusikan nurkkaan"],
        ),
        ("HU", "kosarat ad", "Tegnap kosarat adtak neki.", ["kosarat adtak"]),
        ("JA", "目がない", "祖母は甘い物に目がありません。", ["目がありません"]),
        ("JA", "目がない", "昔は酒に目がありませんでした。", ["目がありませんでした"]),
        ("JA", "目がない", "甘い物には目が無かった。", ["目が無かった"]),
        ("JA", "目がない", "猫には目が全くない。", ["目が", "ない"]),
        ("JA", "目がない", "暗くて目が見えない。", []),
        ("JA", "目がない", "朝から目が痛い。", []),
        ("JA", "目がない", "目がなかなか覚めません。", []),
        ("JA", "目がない", "家に目薬がない。", []),
        ("JA", "頭が上がらない", "妻には頭が上がりません。", ["頭が上がりません"]),
        ("JA", "歯が立たない", "まるで歯が立たず、負けた。", ["歯が立たず"]),
        ("JA", "手に負えない", "もう手に負えませんでした。", ["手に負えませんでした"]),
        ("JA", "仕方ない", "それは仕方がなかった。", ["仕方がなかった"]),
        ("JA", "気がある", "彼には気がありません。", ["気がありません"]),
        ("JA", "気がある", "彼には気がなかった。", ["気がなかった"]),
        ("JA", "顔が広い", "私は顔が広くありません。", ["顔が広くありません"]),
        ("JA", "足を洗う", "まだ足を洗いませんでした。", ["足を洗いませんでした"]),
        ("JA", "足を洗う", "彼 は 足 を 洗っ た 。", ["足 を 洗っ た"]),
        ("JA", "足を洗う", "足を洗面器に入れた。", []),
        ("JA", "手を焼く", "その子には手を焼かされた。", ["手を焼かされた"]),
        ("JA", "手を焼く", "古い手紙を焼いた。", []),
        ("JA", "腹を立てる", "すぐ腹を立てました。", ["腹を立てました"]),
        ("JA", "頭にくる", "本当に頭にきた。", ["頭にきた"]),
        ("JA", "取り越し苦労", "それは取越苦労だ。", ["取越苦労"]),
        ("ZH", "一模一样", "这是一种花样。", []),
        ("ZH", "给[某人]穿小鞋", "老板给他穿了小鞋。", ["给", "穿", "小鞋"]),
        ("ZH", "不入虎穴，焉得虎子", "不入虎穴，安得虎子。", ["不入虎穴，安得虎子"]),
        ("EN", "kick the bucket", "He kicked the ball.", []),
        ("EN", "made it", "It may snow on the pass tonight.", []),
        ("EN", "made it", "The goat was loud and it made a mess.", []),
        ("EN", "on the back of", "The rest of us went on.", []),
        ("EN", "into thin air", "Put this into a jar.", []),
        ("EN", "under fire", "She was the first to go under.", []),
        ("EN", "in the running", "He kept running into the wall.", []),
        ("EN", "think twice", "She thought twice.", ["thought twice"]),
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


@pytest.mark.parametrize("unit", ["top dog ", "top dogs ", "top. dog. "])
def test_work_is_linear_in_the_repeats(monkeypatch, unit):
    def words_read(repeats):
        calls = []
        monkeypatch.setattr(locator, "fold", lambda word: calls.append(word) or fold(word))
        locate("top dog", unit * repeats, "EN")
        assert count_occurrences("top dog", unit * repeats) == repeats * ("dogs" not in unit)
        return len(calls)

    assert words_read(1000) < 11 * words_read(100)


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


KANA = st.text(alphabet="目上がのにあるないませんすくたり 、「", max_size=8)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(KANA, KANA, st.sampled_from(["", "ない", "がある", "にくる", "する", "る", "い"]))
def test_japanese_spans_are_never_empty(start, sentence, ending):
    sentence = start + sentence
    assert all(pieces(sentence, locate(start + ending, sentence, "JA")))
