"""Articles, short prepositions and pronouns, which a sentence may also have by chance."""

from idiomsearch.data.spans.korean import is_korean
from idiomsearch.data.words import fold


def _words(text: str) -> frozenset[str]:
    return frozenset(map(fold, text.split()))


_IBERIAN = "a o e as os ao aos de do da dos das em en no na nos nas um un uma com con por que se "
_BY_LEMMATISER = {
    "en": "a an the of in on at to up by for off out and or nor but not no as so if it its is be "
    "am are was do my me we us he him his her she you our all any too s t",
    "de": "der die das den dem des ein an am ans auf aus bei bis für in im ins mit ob um ums von "
    "vom vor zu zum zur ab und wie als es er sie ihm ihn ist so "
    "eine einen einem einer sich",
    "nl": "de het een aan bij in met na om op te tot uit van af en of als er is zo ze je z n zich",
    "pt": _IBERIAN + "uns num sem sob ou não lhe seu sua me te",
    "gl": _IBERIAN + "uns nun sen co coa ou non lle seu súa me te",
    "es": "el la lo los las un una a al de del en con por sin y e o ni no que se le su sus me te",
    "ca": "el la l els les un una a al als de d del en amb per pel i o ni no que es se s hi ho li",
    "it": "il lo la l i gli le un uno una a ad al ai di d del dei da dal dai in nel nei su sul sui "
    "con col per tra fra e ed o non che si ci ne se mi ti suo sua",
    "fr": "le la l les un une de d du des à au aux en sur par et ou ne n pas que qu se s y son sa "
    "ses ce il",
}
_WORDS = {code: _words(text) for code, text in _BY_LEMMATISER.items()}

PARTICLES = _words(
    "about across after against along around away back before behind between down from into "
    "over through together until with within without"
)
_EVERYDAY = PARTICLES | _words(
    "i d ll m re ve again ago even ever far here how just least less like long many more most "
    "much never now once one only other own same since some still such than that then there "
    "these they them this those though very way well what when where which while who why yet "
    "also can could may might must shall should will would have get go come make take give put "
    "keep let look see say tell think know want use work try turn find call good great big "
    "little old new first last next right sure time day year thing people man woman place part "
    "point end course case fact order kind sort lot bit"
)

POSSESSIVES = _words("my your his her its our their")
OBJECTS = _words("me you him her it us them this that")

CONTRACTIONS = {
    "in": "im ins nel nei nella nelle nello negli nell",
    "an": "am ans",
    "auf": "aufs",
    "bei": "beim",
    "von": "vom",
    "zu": "zum zur",
    "a": "ao aos al als ai alla alle allo agli au aux",
    "de": "do da dos das del dels du des",
    "di": "del dei della delle dello degli dell",
    "em": "no na nos nas num numa",
    "por": "pelo pela pelos pelas polo pola",
    "su": "sul sui sulla sulle sullo sugli sull",
}
"""A preposition, and the words that join it with an article."""


def is_function_word(word: str, lemmatiser: str | None) -> bool:
    """In a language with no list here, any word of one or two letters counts as one."""
    if lemmatiser in _WORDS:
        return fold(word) in _WORDS[lemmatiser]
    return len(word) < 3 and not is_korean(word)


def is_everyday_word(word: str, lemmatiser: str | None) -> bool:
    """A function word, or another English one so common that a phrase of them says little."""
    return is_function_word(word, lemmatiser) or (lemmatiser == "en" and word in _EVERYDAY)
