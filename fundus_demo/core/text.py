"""Names and other text that came from outside."""

import unicodedata


def storable(text: str) -> str:
    """A file's name may hold bytes that are not text; they are spelled out."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", storable(text)).casefold()
