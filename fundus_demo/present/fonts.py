"""Which fonts a text needs in a PDF. Kurinto Sans, from `weblate-fonts`, has nearly every script in use."""

import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

from fontTools.ttLib import TTFont

# The first has every script but Chinese, Japanese and Korean.
FAMILIES = ("KurintoSans", "KurintoSansSC", "KurintoSansJP", "KurintoSansKR", "KurintoSansTC")
JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling


def font_file(family: str, bold: bool = False) -> Path:
    name = f"{family}-{'Bd' if bold else 'Rg'}.ttf"
    return Path(str(files("weblate_fonts") / "static" / "weblate_fonts" / "kurinto" / "ttf" / name))


def printable(words: str) -> str:
    """On one line, with accents composed. Control characters, and letters that no font has, become their codes."""
    letters = unicodedata.normalize("NFC", " ".join(words.split()))
    return "".join(letter if _can_print(letter) else letter.encode("unicode_escape").decode() for letter in letters)


def is_latin(words: str) -> bool:
    """Whether the fonts that every PDF viewer has will do."""
    return all(ord(letter) < 256 for letter in words)


def families_for(words: str) -> list[str]:
    """The first of FAMILIES, and whichever others a printable text needs."""
    needed = {_family_of(letter) for letter in words}
    return [family for family in FAMILIES if family in needed or family == FAMILIES[0]]


def _can_print(letter: str) -> bool:
    return letter in JOINERS or (letter.isprintable() and (is_latin(letter) or _family_of(letter) is not None))


def _family_of(letter: str) -> str | None:
    return next((family for family in FAMILIES if ord(letter) in _code_points(family)), None)


@cache
def _code_points(family: str) -> frozenset[int]:
    with TTFont(font_file(family), lazy=True) as font:
        return frozenset(font.getBestCmap())
