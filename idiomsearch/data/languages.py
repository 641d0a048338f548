"""One code for each language."""

import regex

from idiomsearch.data.words import fold

_NAMES = {
    "EN": "english eng ingles",
    "PT": "portuguese por portugues",
    "GL": "galician glg galego",
    "ES": "spanish spa espanol",
    "IT": "italian ita italiano",
    "FR": "french fra fre francais",
    "DE": "german deu ger deutsch",
    "NL": "dutch nld nederlands",
    "TR": "turkish tur turkce",
    "RU": "russian rus",
}
_CODES = {name: code for code, names in _NAMES.items() for name in names.split()}


def language_code(name: str) -> str:
    """`EN` for `en`, `eng` or `English`; `PT-BR` for `pt_BR`; anything else in upper case."""
    key = " ".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", fold(name))) or name.strip()
    return _CODES.get(key, key.upper().replace(" ", "-"))
