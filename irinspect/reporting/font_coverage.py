"""The fonts of PDF reports: the packaged ones, and the system's for the scripts that those lack."""

import shutil
import unicodedata
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import typst

PACKAGED_FAMILIES = ("DejaVu Sans", "WenQuanYi Micro Hei")
_FONT_DIRECTORY = Path(__file__).parent / "fonts"
PACKAGED_FONT_PATH = _FONT_DIRECTORY / "wqy-microhei.ttc"
"""A font with Latin, Greek, Cyrillic and CJK characters."""
_DEJAVU_PATHS = [f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{suffix}.ttf" for suffix in ("", "-Bold")]
_LAST_LATIN_CHARACTER = "\u017f"  # DejaVu Sans has every character up to here


class FontSelection(NamedTuple):
    """The font families to try, in order, and the characters that none of them has."""

    families: list[str]
    missing_characters: set[str]


def load_fonts(temporary_directory: Path) -> typst.Fonts:
    """Return the packaged fonts and the system's.

    DejaVu Sans is copied from matplotlib into `temporary_directory`, because matplotlib's own directory also has the
    Last Resort font, which draws a placeholder for every character.
    """
    import typst

    for path in _DEJAVU_PATHS:
        shutil.copy(str(distribution("matplotlib").locate_file(path)), temporary_directory)
    return typst.Fonts(include_embedded_fonts=False, font_paths=[str(_FONT_DIRECTORY), str(temporary_directory)])


def select_fonts(fonts: typst.Fonts, characters: Iterable[str]) -> FontSelection:
    """Select the families that are needed to draw some text.

    Args:
        fonts: The result of `load_fonts`.
        characters: The characters of the text.

    Returns:
        `PACKAGED_FAMILIES`, then each system family that adds a glyph; and the characters that still have none.
    """
    families = list(PACKAGED_FAMILIES)
    missing_characters = set(filter(_needs_glyph_lookup, set(characters)))
    faces = sorted(fonts.fonts(), key=lambda face: (face.family not in families, face.family, abs(face.weight - 400)))
    for face in faces:
        if not missing_characters:
            break
        if face.path is None or "lastresort" in face.family.lower().replace(" ", ""):
            continue
        if covered_characters := _find_covered_characters(face.path, face.index, missing_characters):
            missing_characters -= covered_characters
            families.append(face.family)
    return FontSelection(list(dict.fromkeys(families)), missing_characters)


def _needs_glyph_lookup(character: str) -> bool:
    is_invisible = unicodedata.category(character) in ("Cf", "Cs", "Zs", "Zl", "Zp")
    is_invisible |= unicodedata.name(character, "").startswith("VARIATION SELECTOR")
    return character > _LAST_LATIN_CHARACTER and not is_invisible


def _find_covered_characters(path: str, face_index: int, characters: set[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path, face_index=face_index)
    except OSError, RuntimeError:  # a system font that FreeType cannot open
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
