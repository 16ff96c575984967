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


class Step(NamedTuple):
    """`name` is the row's, and `held` the row that is there already."""

    file: InputFile
    name: str
    place: bytes
    key: str | None
    held: Entry | None


@dataclass
class Plan:
    finished: list[Step] = field(default_factory=list)
    unreachable: list[Step] = field(default_factory=list)  # finished earlier, but unreadable now
    to_do: list[Step] = field(default_factory=list)

    @property
    def clashes(self) -> list[str]:
        """The names under which the study holds the result of another picture."""
        return [step.name for step in self.to_do if step.held and step.held.key not in (None, step.key)]


def make_plan(study: Study, files: list[InputFile], by_content: bool = False) -> Plan:
    """The files of an empty study are not read beforehand, unless `by_content` asks for their keys."""
    rows = study.entries(EVERYTHING)
    keys = map_in_order(places.key_and_size, files, usable_cores()) if rows or by_content else [(None, 0)] * len(files)
    steps = [
        Step(file, storable(file.name), places.stored(study.home, file.path), key, None)
        for file, (key, _) in zip(files, keys, strict=True)
    ]
    plan, names = Plan(), {row.name: row for row in rows}
    free = {row.id for row in rows}

    # The same file, then one whose folder has moved, then one that was moved or renamed by itself.
    for identity, must_be_gone in (
        (attrgetter("key", "place"), False),
        (attrgetter("key", "name"), False),
        (attrgetter("key"), True),
    ):
        candidates = defaultdict[object, deque[Entry]](deque)
        for row in rows:
            if row.key and row.id in free and not (must_be_gone and _is_there(study, row)):
                candidates[identity(row)].append(row)
        for number, step in enumerate(steps):
            if not step.held and (same := candidates.get(identity(step))):
                free.remove(same[0].id)
                steps[number] = step._replace(held=same.popleft())

    by_place, taken = {row.place: row for row in rows}, {*names, *(step.name for step in steps)}
    with study.reading() as stored:
        unread = stored.turned_but_unread()
    for step in steps:
        if step.held and step.held.key in unread:
            plan.to_do.append(step._replace(name=step.held.name))
            continue
        if step.held:
            renamed = step.held.name.rpartition("/")[2] != step.name.rpartition("/")[2] and step.name not in names
            plan.finished.append(step._replace(name=step.name if renamed else step.held.name))
            continue
        here, namesake = by_place.get(step.place), names.get(step.name)
        held = next((row for row in (here, namesake) if row and row.id in free), None)
        if held and held.key and not step.key:
            if held is here:
                free.remove(held.id)
                plan.unreachable.append(step._replace(name=held.name, held=held))
                continue
            held = None  # an unreadable file never takes the place of a result
        if held:
            free.remove(held.id)
            step = step._replace(name=held.name, held=held)
        elif namesake:
            step = step._replace(name=next(name for name in numbered(step.name) if name not in taken))
            taken.add(step.name)
        plan.to_do.append(step)
    return plan


def _is_there(study: Study, row: Entry) -> bool:
    path = places.found(study.home, row.place)
    return bool(path and stamp_of(path))
