"""Which of a batch's files a study already holds. A photograph is known by its content, not by its name or date."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.core.text import storable
from fundus_demo.files.archives import stamp_of
from fundus_demo.files.inputs import InputFile
from fundus_demo.study.entries import EVERYTHING, Entry
from fundus_demo.study.store import places
from fundus_demo.study.study import Study, numbered


class Planned(NamedTuple):
    """`name` is the row's, and `held` the row that is there already."""

    file: InputFile
    name: str
    place: bytes
    key: str | None
    held: Entry | None


@dataclass
class Plan:
    finished: list[Planned] = field(default_factory=list)
    unreachable: list[Planned] = field(default_factory=list)  # finished earlier, but unreadable now
    to_do: list[Planned] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of all three, in the batch's order
    unlisted: list[Entry] = field(default_factory=list)
    superseded: set[bytes] = field(default_factory=set)  # the places of the sheets that this one stands in for

    @property
    def clashes(self) -> list[str]:
        """The names under which the study holds the result of another picture."""
        return [step.name for step in self.to_do if step.held and step.held.key not in (None, step.key)]


def make_plan(study: Study, files: list[InputFile], sheet: bytes | None = None) -> Plan:
    """A sheet stands in for every earlier list that shares a file with it, and what only those had is unlisted."""
    rows = study.entries(EVERYTHING)
    with study.reading() as stored:
        unread, sheets = stored.turned_but_unread(), stored.sheets()
        is_new = not (rows or stored.decisions or stored.former_keys())  # then no file need be read beforehand
    keys = [(None, 0)] * len(files) if is_new else map_in_order(places.key_and_size, files, usable_cores())
    steps = [
        Planned(file, storable(file.name), places.stored(study.home, file.path), key, None)
        for file, (key, _) in zip(files, keys, strict=True)
    ]
    plan, names = Plan(), {row.name: row for row in rows}
    if sheet:
        given = {step.place for step in steps} | {(step.name, step.key) for step in steps}
        shared = (row for row in rows if row.place in given or (row.name, row.key) in given)
        plan.superseded = {sheet, *(sheets.get(row.name, b"") for row in shared)}
    free, ours = {row.id for row in rows}, {row.id for row in rows if sheets.get(row.name, b"") in plan.superseded}

    # The same file, then one whose folder has moved, then one that was moved or renamed by itself.
    for identity, must_be_gone in (
        (attrgetter("key", "place"), False),
        (attrgetter("key", "name"), False),
        (attrgetter("key"), True),
    ):
        candidates = defaultdict[object, deque[Entry]](deque)
        for row in rows:
            if row.key and row.id in free and not (must_be_gone and row.id not in ours and _is_there(study, row)):
                candidates[identity(row)].append(row)
        for number, step in enumerate(steps):
            if not step.held and (same := candidates.get(identity(step))):
                free.remove(same[0].id)
                steps[number] = step._replace(held=same.popleft())

    by_place, taken = {row.place: row for row in rows}, {*names, *(step.name for step in steps)}
    sorted_out: list[tuple[list[Planned], Planned, str]] = []
    for step in steps:
        if step.held:
            renamed = step.held.name.rpartition("/")[2] != step.name.rpartition("/")[2] and step.name not in names
            kind = plan.to_do if step.held.key in unread else plan.finished
            sorted_out.append((kind, step, step.name if renamed else step.held.name))
            continue
        here, namesake = by_place.get(step.place), names.get(step.name)
        held = next((row for row in (here, namesake) if row and row.id in free), None)
        unreachable = held and held.key and not step.key
        if held and (held is here or not unreachable):  # an unreadable file never takes the place of another's result
            free.remove(held.id)
            sorted_out.append((plan.unreachable if unreachable else plan.to_do, step._replace(held=held), held.name))
            continue
        taken.add(name := next(name for name in numbered(step.name) if name not in taken) if namesake else step.name)
        sorted_out.append((plan.to_do, step, name))

    plan.unlisted = [row for row in rows if row.id in free and row.id in ours]
    others = {row.name for row in rows if row.id in free and row.id not in ours}
    for kind, step, name in sorted_out:
        kind.append(step if sheet and step.name not in others else step._replace(name=name))
        plan.names.append(kind[-1].name)
    return plan


def _is_there(study: Study, row: Entry) -> bool:
    path = places.found(study.home, row.place)
    return bool(path and stamp_of(path))
