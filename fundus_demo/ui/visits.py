"""A visitor's photographs of one eye: their dates, their order, and their comparison."""

import datetime
import json
import re
from contextlib import suppress
from functools import lru_cache
from html import escape

from pydantic import BaseModel

from fundus_demo.core.errors import FundusError
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.present.visits.report import write_series_report
from fundus_demo.present.visits.series import MAX_VISITS, Series, Shot, check_date
from fundus_demo.study.cohort.comparisons import series_of
from fundus_demo.study.cohort.eyes import visits_of
from fundus_demo.study.entries import Entry
from fundus_demo.study.study import Study
from fundus_demo.ui.deciding import Id, Short, Subject
from fundus_demo.ui.desks import Desk, Seat
from fundus_demo.ui.downloads import Download, stem
from fundus_demo.ui.views import Json

PLACE = "visits"
# Whole, and the year first: 03 01 24 is three dates, and 2021-03-1 is half of one.
DATE = re.compile(r"(\d{4})[-/. ]?(\d\d)[-/. ]?(\d\d)")
ORDER_UNKNOWN = "The dates do not give the order. Type them, or put the earliest photograph first and confirm it."

Dated = list[tuple[Entry, datetime.date | None]]


class Arrangement(BaseModel):
    """A typed date, of which a blank goes back to the file's own; or the ids in an order that is vouched for."""

    date: Short | None = None
    order: list[Id] | None = None


def arrange(seat: Seat, action: Short, subject: Subject, change: Arrangement) -> None:
    desk = seat.desk
    with desk.lock:
        entry = subject.entry(desk.study)
        if change.order is not None:
            if sorted(change.order) != sorted(each.id for each in desk.entries(PLACE)):
                raise FundusError("The order was not saved, because the photographs changed meanwhile.")
            desk.order = change.order
        elif change.date and change.date.strip():
            desk.dates[entry.id] = _typed_date(change.date)
        else:
            desk.dates.pop(entry.id, None)


def visits(seat: Seat) -> Json:
    """The list, and a version that changes whenever the comparison would."""
    desk = seat.desk
    dated = _in_order(desk)
    ids, days = [entry.id for entry, _ in dated], [day for entry, day in dated if _counts(entry)]
    movable = not _dates_give_order(days)
    html = "".join(_row(desk, ids, entry, day, movable) for entry, day in dated)
    if movable and len(days) > 1 and not _is_ordered(desk):
        confirm = f'<button id="order-confirmed" data-order="{ids}">This order is right</button>'
        html += (
            f'<li class="row" {_subject(dated[0][0])}><span class="review name">{ORDER_UNKNOWN}</span>{confirm}</li>'
        )
    return {"html": f"<ul>{html}</ul>" * bool(dated), "version": str(hash(_state(desk, dated)))}


def series(desk: Desk) -> Series | str:
    """Or else what to do to get one."""
    dated = _in_order(desk)
    count = sum(_counts(entry) for entry, _ in dated)
    if count > MAX_VISITS:
        return f"Remove {count - MAX_VISITS} to compare the rest."
    return _compared(desk, _state(desk, dated)) if count > 1 else "Add another photograph of this eye." * bool(dated)


def history(study: Study, entry: Entry) -> Series | str:
    """The visits that eyes.csv has of this photograph's eye."""
    captures = visits_of(study, entry.id)
    if len({(capture.date, capture.visit) for capture in captures} - {(None, None)}) < 2:
        return "The study has no two visits of this eye."
    return series_of(study, captures)


def report(desk: Desk) -> Download:
    if isinstance(found := series(desk), str):
        raise FundusError(found or "Add two photographs of one eye first.")
    name = f"{stem(found.baseline.shot.name)} visits.pdf"
    return Download(name, lambda path: write_series_report(found, desk.study.release, path))


# Whether the order is vouched for, and each photograph's id, date, and all else that is known of it.
State = tuple[bool, tuple[tuple[int, datetime.date | None, str], ...]]


def _state(desk: Desk, dated: Dated) -> State:
    return _is_ordered(desk), tuple((entry.id, day, repr(entry)) for entry, day in dated)


@lru_cache(maxsize=2)
def _compared(desk: Desk, state: State) -> Series:
    """Kept, so that choosing another visit aligns nothing again."""
    study, (ordered, listed) = desk.study, state

    def shot(entry: Entry, day: datetime.date | None) -> Shot:
        analysis = study.analysis(entry.id) if entry.key else Analysis.unreadable(entry.reason or "")
        if not _counts(entry):
            return Shot.unseen(entry.name, str(day) if day else None, analysis)
        return Shot.of(entry.name, day, study.pixels(entry.id), analysis)

    return Series.of((shot(study.entry(number), day) for number, day, _ in listed), study.release.config.noise, ordered)


def _typed_date(typed: str) -> datetime.date:
    if match := DATE.fullmatch(typed.strip()):
        with suppress(ValueError):
            return check_date(datetime.date(*map(int, match.groups())))
    raise FundusError(f"{typed!r} was not taken as a date. Write the year, month and day, such as 2024-03-01.")


def _counts(entry: Entry) -> bool:
    return entry.status != "error" and entry.verdict != "rejected"


def _is_ordered(desk: Desk) -> bool:
    return bool(desk.order) and {entry.id for entry in desk.entries(PLACE) if _counts(entry)} <= set(desk.order)


def _dates_give_order(days: list[datetime.date | None]) -> bool:
    """One date on every photograph is that of a scan or an export."""
    return all(days) and len(set(days)) > 1


def _in_order(desk: Desk) -> Dated:
    """As they are compared: the dated ones by date, in the places that the others leave."""
    places = {number: place for place, number in enumerate(desk.order)}
    entries = sorted(desk.entries(PLACE), key=lambda entry: places.get(entry.id, len(places)))
    days = {entry.id: desk.dates.get(entry.id) or desk.date_in(entry) for entry in entries}
    by_date = iter(sorted((entry for entry in entries if days[entry.id]), key=lambda entry: str(days[entry.id])))
    return [(entry, days[entry.id]) for entry in (next(by_date) if days[each.id] else each for each in entries)]


def _subject(entry: Entry) -> str:
    return f'data-subject="{escape(json.dumps({"id": entry.id, "key": entry.key, "name": entry.name}))}"'


def _row(desk: Desk, ids: list[int], entry: Entry, day: datetime.date | None, movable: bool) -> str:
    name, at = escape(entry.name), ids.index(entry.id)

    def button(words: str, label: str, does: str) -> str:
        return f'<button id="visit-{entry.id}-{label.split()[-1]}" aria-label="{label}: {name}" {does}>{words}</button>'

    def swap(other: int) -> str:
        order = [ids[other] if place == at else entry.id if place == other else ids[place] for place in range(len(ids))]
        return f'data-order="{order}"'

    source = "Date as typed" if entry.id in desk.dates else "Date from the file" if day else "No date in the file"
    note = entry.reason if entry.status == "error" else "Rejected, so left out" if not _counts(entry) else source
    controls = [
        f'<input type="text" id="visit-{entry.id}-date" aria-label="Date of {name}" placeholder="YYYY-MM-DD" '
        f'value="{day or ""}" size="10" autocomplete="off">',
        button("↑", "Move earlier", swap(at - 1) if at else 'aria-disabled="true"') * movable,
        button("↓", "Move later", swap(at + 1) if ids[at + 1 :] else 'aria-disabled="true"') * movable,
        button("Correct", "Correct", 'data-does="open"'),
    ]
    about = f'<span class="name">{name}</span><span class="quiet note">{escape(note or "")}</span>'
    remove = button("Remove", "Remove", 'data-does="remove"')
    return f'<li class="row" {_subject(entry)}>{about}{"".join(controls) * bool(entry.key)}{remove}</li>'
