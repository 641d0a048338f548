"""A form of "be" and an indefinite article come just before. No language counts as English."""

_A = {"EN": "a an", "PT": "um uma", "GL": "un unha"}
_BE = {
    "EN": "be am is are was were been being",
    "PT": "ser sou é és somos são era eram fui foi foram será serão seria seja sendo sido",
    "GL": "ser son é es somos era eran fun foi foron será serán sería sexa sendo sido",
}


def holds(before: str, mwe: str, after: str, language: str) -> bool:
    code = language.partition("-")[0] or "EN"
    verb, article = ["", "", *before.lower().split()][-2:]
    return verb in _BE.get(code, "").split() and article in _A.get(code, "").split()
