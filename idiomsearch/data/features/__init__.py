"""NEAMER's locality features: yes-or-no facts about the expression and the words round it.

See Oh, "NEAMER: Named Entity Augmented Multi-word Expression Recognizer", section 2.3. The
parameter `feature_NAME` has the module `NAME` here, with a function `holds(before, mwe, after,
language)`. Only `entity` has none: it needs a model, and is filled in by `models/ner/tagger.py`.
"""

import functools
import importlib

from idiomsearch.config.configuration import FEATURES

_NEARBY_CHARACTERS = 60
_module = functools.cache(lambda name: importlib.import_module(f"{__name__}.{name}"))


def locality_features(target: str, spans: list[list[int]], language: str) -> dict[str, bool]:
    """All are false if the expression wasn't found. A split one counts from first piece to last."""
    start, end = (spans[0][0], spans[-1][1]) if spans else (0, 0)
    before, after = target[:start][-_NEARBY_CHARACTERS:], target[end : end + _NEARBY_CHARACTERS]
    return {
        name: bool(spans) and _module(name).holds(before, target[start:end], after, language)
        for name in FEATURES
        if name != "entity"
    }
