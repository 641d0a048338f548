"""NEAMER's rule-based locality features: what stands at and round the expression.

See Oh, "NEAMER: Named Entity Augmented Multi-word Expression Recognizer", section 2.3.
"""

import re

from idiomsearch.data.examples import FEATURES
from idiomsearch.data.words import WORD

_A = {"EN": "a an", "PT": "um uma", "GL": "un unha"}
_BE = {
    "EN": "be am is are was were been being",
    "PT": "ser sou é és somos são era eram fui foi foram será serão seria seja sendo sido",
    "GL": "ser son é es somos era eran fun foi foron será serán sería sexa sendo sido",
}
_QUOTES = "\"'“”‘’«»‹›„‚"
_CLOSING_QUOTE = re.compile(rf",?[{_QUOTES}]")


def locality_features(target: str, spans: list[list[int]], language: str) -> dict[str, bool]:
    """All features but `entity`. They are false if the expression wasn't found.

    Pieces count as one stretch from the first to the last. As in the paper, `the` is the English
    word alone. `be_a` knows English, Portuguese and Galician; no language counts as English.
    """
    if not spans:
        return {name: False for name in FEATURES if name != "entity"}
    code = language.partition("-")[0] or "EN"
    start, end = spans[0][0], spans[-1][1]
    before, after = target[max(0, start - 60) : start], target[end : end + 3]
    words = WORD.findall(target[start:end]) or [""]
    verb, article = ["", "", *before.lower().split()][-2:]
    return {
        "capitalised": words[0][:1].isupper() and words[-1][:1].isupper(),
        "be_a": verb in _BE.get(code, "").split() and article in _A.get(code, "").split(),
        "the": article == "the",
        "quotation": before.endswith(tuple(_QUOTES)) and bool(_CLOSING_QUOTE.match(after)),
        "parenthesis": before.endswith("(") and after.startswith(")"),
    }
