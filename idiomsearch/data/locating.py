"""Find an expression in a sentence."""

from idiomsearch.data.words import WORD, fold, lemma, lemmatiser_for

Spans = list[list[int]]


def locate(mwe: str, sentence: str, language: str = "") -> Spans:
    """The `[start, end)` ranges of the expression's pieces, or none if it isn't there."""
    lemmatiser = lemmatiser_for(language or "en")
    wanted, words = WORD.findall(mwe), list(WORD.finditer(sentence))
    for same in (
        lambda a, b: fold(a) == fold(b),
        lambda a, b: lemma(a, lemmatiser) == lemma(b, lemmatiser) or fold(a)[:-1] in fold(b),
    ):
        for i in range(len(words) - len(wanted) + 1):
            if wanted and all(same(a, words[i + k][0]) for k, a in enumerate(wanted)):
                return [[words[i].start(), words[i + len(wanted) - 1].end()]]
    return []
