"""The flow of exclusions. Each photograph, eye and person is counted once, so every step adds up."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from fundus_demo.study.cohort.eyes import Eyes
from fundus_demo.study.cohort.people import People
from fundus_demo.study.entries import Entry

# In the order in which they befall a photograph.
EXCLUDED = ("error", "declined", "rejected")
KEPT = ("ok", "review", "accepted", "corrected", "drawn")


class Stage(NamedTuple):
    """How many were left out for each reason, and the kinds of those that remain."""

    name: str
    left_out: dict[str, int]
    kept: dict[str, int]

    @property
    def before(self) -> int:
        return sum(self.left_out.values()) + self.after

    @property
    def after(self) -> int:
        return sum(self.kept.values())


def flow_of(entries: list[Entry], eyes: Eyes, people: People) -> list[Stage]:
    """The photographs' steps, and then, where people are known, the eyes' and the people's."""
    steps = [_step("photographs", (entry.fate for entry in entries), EXCLUDED, KEPT)]
    if not people:
        return steps
    used = {visit.best.id for visit in eyes.values()}
    placed = {capture.id for visit in eyes.values() for capture in visit.captures}
    uses = (
        entry.fate if entry.id in used else "spare" if entry.id in placed else "no_eye" if entry.person else "no_person"
        for entry in entries
        if entry.usable
    )
    # An eye is left out for the reason of the photograph that got furthest.
    furthest: dict[tuple[str, str], int] = {}
    for sitting, visit in eyes.items():
        reached = len(EXCLUDED) if visit.best.usable else max(EXCLUDED.index(each.fate) for each in visit.captures)
        furthest[sitting[:2]] = max(reached, furthest.get(sitting[:2], 0))
    read = Counter(person for (person, _), reached in furthest.items() if reached == len(EXCLUDED))
    kinds = "neither_eye", "one_eye", "both_eyes"
    return [
        *steps,
        _step("readings", uses, ("no_person", "no_eye", "spare"), KEPT),
        _step("eyes", ((*EXCLUDED, "read")[reached] for reached in furthest.values()), EXCLUDED, ("read",)),
        _step("people", (kinds[read[person]] for person in {each[0] for each in people}), kinds[:1], kinds[:0:-1]),
    ]


def _step(name: str, fates: Iterable[str], *kinds: tuple[str, ...]) -> Stage:
    counts = Counter(fates)
    return Stage(name, *({fate: counts[fate] for fate in each if counts[fate]} for each in kinds))
