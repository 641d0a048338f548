"""Which installed font has a character, for LaTeX and for figures."""

import functools
import unicodedata
from contextlib import suppress
from typing import Any, NamedTuple

from idiomsearch.errors import logger


class Font(NamedTuple):
    family: str
    file: str


@functools.cache
def font_for(character: str) -> Font | None:
    for face in _faces():
        if face.get_char_index(ord(character)):
            return Font(face.family_name, str(face.fname))
    return None


def warn_of_missing_fonts(text: str) -> None:
    """`text` has the characters that need a font of their own."""
    missing = {
        unicodedata.name(character, "?").split()[0]: character
        for character in sorted(set(text), reverse=True)
        if unicodedata.category(character)[0] not in "CZ" and not font_for(character)
    }
    if missing:
        examples = ", ".join(f"{c} ({unicodedata.name(c, 'unnamed')})" for c in missing.values())
        logger.warning(
            f"No font on this machine has {examples}, so LaTeX shows code points there, and "
            "figures show boxes. Install the Noto font of that script, such as Noto Sans CJK "
            "or Noto Sans Hebrew, and write the report again."
        )


@functools.cache
def _faces() -> list[Any]:
    """Upright ones. Noto is first, as Overleaf has it too. Matplotlib's own list may be stale."""
    from matplotlib import font_manager, ft2font

    faces = []
    for file in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):
            if (face := ft2font.FT2Font(file)).style_name in ("Regular", "Book", "Medium", "Roman"):
                faces.append(face)

    def order(face: Any) -> tuple[bool, bool, bool, int, str]:
        name, is_medium = face.family_name, face.style_name == "Medium"
        return not name.startswith("Noto Sans"), "Mono" in name, is_medium, len(name), name

    return sorted((face for face in faces if face.scalable), key=order)
