"""Which of a column's ids are one person. Whatever could be read two ways is told."""

import unicodedata
from collections import defaultdict

from fundus_demo.files.sheets.typed import is_blank, plain

# People are called Na, Nan and Nat, so these mean nobody only as programs spell them.
AS_PROGRAMS_SPELL = {"na": ("NA",), "nan": ("NaN", "nan"), "nat": ("NaT",)}


def is_nobody(text: str) -> bool:
    return is_blank(text) and text in AS_PROGRAMS_SPELL.get(plain(text), (text,))


def people_in(column: list[str], zeros_may_be_hidden: bool = False) -> tuple[list[str | None], list[str]]:
    """Each cell's person, under one spelling, and notes for the user.

    Args:
        zeros_may_be_hidden: A workbook can show the number 7 as 007, which is then the same id as the text 007.

    Example:
        >>> people_in(["P1", "p1", "NA"])[0], people_in(["aB3x", "Ab3X"])[0]
        (['P1', 'P1', None], ['aB3x', 'Ab3X'])
    """
    ids = [text for text in dict.fromkeys(column) if not is_nobody(text)]
    case_tells = not all(map(_has_usual_case, ids))
    person: dict[str, str] = {}
    alike = defaultdict[str, list[str]](list)
    for text in ids:
        alike[plain(text).lstrip("0")].append(text)
    for spellings in alike.values():
        known: dict[str, str] = {}
        for text in sorted(spellings, key=lambda text: -len(text)):
            same = unicodedata.normalize("NFKC", text) if case_tells else plain(text)
            person[text] = known.setdefault(same.lstrip("0") if zeros_may_be_hidden and same.isdigit() else same, text)

    notes, doubtful = [], [spellings for spellings in alike.values() if spellings[1:]]
    for merged, taken_for in ((True, "one person"), (False, "different people")):
        if cases := [each for each in doubtful if (len({*map(person.get, each)}) == 1) == merged]:
            first, second, *_ = cases[0]
            more = f", and likewise {len(cases) - 1} more ids" if cases[1:] else ""
            notes.append(f"{first!r} and {second!r} are taken for {taken_for}{more}. If that is wrong, respell them.")
    if nobody := [text for text in column if text and text not in person]:
        notes.append(
            f"Without a person, because it is written as {nobody[0]!r} or the like: {len(nobody)} of the files."
        )
    return [person.get(text) for text in column], notes


def _has_usual_case(text: str) -> bool:
    """As people type a name or a code. Pseudonyms such as aB3x do not."""
    return text in (text.lower(), text.upper(), text.capitalize()) or (
        text.istitle() and not any(map(str.isdigit, text))
    )
