"""Inflected and split expressions in scripts without spaces: Chinese, Japanese, Thai and others."""

import functools
from itertools import combinations, pairwise

import regex

from idiomsearch.data.words import UNSPACED, WORD

_GAP = r"(?:\w{1,8}?|、)"  # no other punctuation, so the pieces stay in one clause
_PARTICLE = "[をがはのもにへ]"
# The kana that ends a Japanese verb, then those that replace it before an ending.
_STEMS = ["うわいえおっ", "くかきけこいっ", "ぐがぎげごい", "すさしせそ", "つたちてとっ"]
_STEMS += ["ぬなにねのん", "ぶばびべぼん", "むまみめもん", "るらりれろっ"]
_NOT = "(?:[な無](?:かった|ければ|くて|[いくきしさ])|(?:あり|ござい)?ません(?:でした)?|[ずぬ])"
_ENDING = f"(?:[らさ]?[れせ]る?){{0,2}}(?:{_NOT}|ま(?:す|し[たて]|しょう)|たい|よ?う|[たてだでば])?"
_IRREGULAR = {"す": "す[るれ]|[さしせ]", "く": "く[るれ]|[きこ]|来る?", "あ": "あ[るりれっ]"}
_ADVERB = "全く|まったく|全然|あまり|ほとんど|まるで|少しも|とても"
_SCRIPT = regex.compile(f"[{UNSPACED}]")
_HAN = regex.compile(r"[\p{Han}\p{Katakana}]")
_WITH_ITS_KANA = regex.compile(r"[\p{Han}\p{Katakana}]\p{Hiragana}")
_MOST_CHARACTERS = 16


def is_unspaced(mwe: str) -> bool:
    return bool(_SCRIPT.search(mwe))


def find_unspaced(mwe: str, sentence: str) -> list[list[int]]:
    """The expression in the fewest pieces, at most three, and with the least between them."""
    skipped = rf'[\s"\p{{Ps}}\p{{Pe}}\p{{Pi}}\p{{Pf}}{regex.escape(WORD.sub("", mwe))}]'
    kept = [i for i, letter in enumerate(sentence) if not regex.match(skipped, letter)]
    text = "".join(sentence[i] for i in kept)
    for patterns in _patterns(mwe):
        if matches := [m for pattern in patterns for m in pattern.finditer(text, overlapped=True)]:
            best = min(matches, key=lambda m: (len(m[0]) - sum(map(len, m.groups())), m.start()))
            return [[kept[start], kept[end - 1] + 1] for start, end in best.regs[1:]]
    return []


def _units(letters: list[str]) -> list[str]:
    """A pattern for each letter, which allows what varies in Japanese."""
    units, text = list(map(regex.escape, letters)), "".join(letter[0] for letter in letters)
    if len(text) < 3:
        return units
    if text.endswith("ない"):  # 上がらない, 上がりません
        units[-3] = next((f"[{row[1:3]}]" for row in _STEMS if row[1] == text[-3]), units[-3])
    for i in range(1, len(text) - 1):
        if _HAN.match(text[i - 1]) and regex.match(_PARTICLE, text[i]):  # 顔が広い, 顔の広い
            units[i] = rf"(?:{_PARTICLE}|{units[i]}|(?!\p{{Han}})|(?={units[i + 1]}))"
        elif regex.match(r"\p{Han}[いきしちみりっえけめれ]\p{Han}", text[i - 1 :]):
            units[i] += "?"  # okurigana may be left out: 取り越し苦労, 取越苦労
    if text.endswith("ない"):  # only an adverb may part it: 目がない is not in 目が見えない
        units[-2:] = [f"(?<={''.join(units[-4:-2])}|{_ADVERB}){_PARTICLE}?", _NOT]
    elif text.endswith("い"):
        units[-1] = f"(?:く(?:て|{_NOT})?|かった|ければ|そう|[いきさ]|(?=すぎ))"
    elif regex.search("する$|[にがて]くる$|[がもの]ある$", text):
        absent = f"|(?<={_PARTICLE})(?={_NOT})" if text[-2] == "あ" else ""  # ある, ない
        units[-2:] = [f"(?:{_IRREGULAR[text[-2]]}{absent})", _ENDING]
    elif stems := next((row for row in _STEMS if row[0] == text[-1]), ""):
        bare = r"|(?!\p{Han})" if text[-1] == "る" else ""  # 立てる, 立てた
        units[-1] = f"(?:[{stems}]{bare}){_ENDING}"
    return units


@functools.lru_cache(maxsize=1024)
def _patterns(mwe: str) -> list[list[regex.Pattern]]:
    """In one piece; in two; in two with the object first (鱿鱼被炒); in three."""
    letters = WORD.findall(mwe)
    if not 1 < len(letters) <= _MOST_CHARACTERS:
        return []
    units = _units(letters)

    def cut(*places: int) -> list[str]:
        """The pieces, or none if one is too slight: a letter that is no word, or only an ending."""
        edges = list(pairwise((0, *places, len(units))))
        if any(end - start < 2 and not _HAN.match(letters[start]) for start, end in edges):
            return []
        return [f"({''.join(units[start:end])})" for start, end in edges]

    inner = [i for i, (a, b) in enumerate(pairwise(letters), 1) if not _WITH_ITS_KANA.match(a + b)]
    halves = [cut(place) for place in inner]
    thirds = [cut(*places) for places in combinations(inner, 2)]
    turned = [pieces[::-1] for pieces in halves]
    kinds = (_GAP, [cut()]), (_GAP, halves), (r"\w{0,8}?", turned), (_GAP, thirds)
    return [[regex.compile(gap.join(pieces)) for pieces in ways if pieces] for gap, ways in kinds]
