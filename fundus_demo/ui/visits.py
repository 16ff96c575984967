"""The Visits tab: a visitor's photographs of one eye, their dates, and their comparison."""

import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from pydantic import TypeAdapter

from fundus_demo.files.dates import read_date
from fundus_demo.present.visits.report import write_series_report
from fundus_demo.present.visits.series import EARLIEST_DATE, MAX_VISITS, Series, Shot, check_count, check_date
from fundus_demo.study.cohort.comparisons import series_of
from fundus_demo.study.cohort.eyes import visits_of
from fundus_demo.study.entries import Entry
from fundus_demo.ui import text, visits_view
from fundus_demo.ui.desks import AtDesk, Desk
from fundus_demo.ui.downloads import attachment, stem

PLACE = "visits"
TYPED_FILE, Typed = "visit-dates.json", TypeAdapter(dict[str, datetime.date])
HTML = f"""<fundus-visits>
  <fundus-drop place="{PLACE}" multiple label="2 to {MAX_VISITS} photographs of one eye, from different visits">
    <button class="plain remove">Remove all</button>
  </fundus-drop>
  <ul></ul>
  <template><li class="row">
    <span class="name"></span><span class="quiet note"></span>
    <input type="date" min="{EARLIEST_DATE}" max="9999-12-31">
    <button class="plain open">Correct</button><button class="plain drop">Remove</button>
  </li></template>
  <fundus-photograph></fundus-photograph>
  <div class="result"></div>
  <button class="plain report" hidden>Download the report of the visits</button>
</fundus-visits>"""

# For the review screen, after its <fundus-review>.
HISTORY = "<fundus-history hidden><details><summary>This eye over time</summary><div></div></details></fundus-history>"

router = APIRouter(prefix="/visits")


@router.get("")
def visits(desk: AtDesk) -> dict[str, Any]:
    entries = desk.entries(PLACE)
    typed = _typed_dates(desk)
    listed = []
    for entry in entries:
        day = _date_of(desk, entry, typed)
        source = "Date as typed" if entry.key in typed else "Date from the file" if day else "No date in the file"
        listed.append({"id": entry.id, "name": entry.name, "date": day, "note": _why_left_out(entry) or source})
    count = len(_usable(entries))
    if 2 <= count <= MAX_VISITS:
        return {"photographs": listed, "html": visits_view.html(_series(desk)), "compared": True}
    advice = "Add another photograph of this eye." if count < 2 else f"Remove {count - MAX_VISITS} to compare the rest."
    return {"photographs": listed, "html": text.paragraphs([advice] * bool(entries)), "compared": False}


@router.post("/date")
def set_date(desk: AtDesk, id: int, date: Annotated[datetime.date | None, Body(embed=True)] = None) -> None:
    """None goes back to the file's own."""
    _typed_dates(desk, {desk.study.entry(id).key or "": date and check_date(date)})


@router.get("/report")
def report(desk: AtDesk) -> Response:
    series = _series(desk)
    name = f"{stem(series.baseline.shot.name)} visits.pdf"
    return attachment(name, lambda path: write_series_report(series, desk.study.release, path))


@router.get("/history")
def history(desk: AtDesk, id: int) -> str:
    """The visits that eyes.csv has of this photograph's eye."""
    captures = visits_of(desk.study, id)
    if len({capture.date for capture in captures} - {None}) < 2:
        return text.paragraphs(["The study has no two dated visits of this eye."])
    return visits_view.html(series_of(desk.study, captures))


def _why_left_out(entry: Entry) -> str | None:
    if entry.status == "error":
        return entry.reason
    return "Rejected, so left out" if entry.verdict == "rejected" else None


def _usable(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not _why_left_out(entry)]


def _series(desk: Desk) -> Series:
    entries, typed = _usable(desk.entries(PLACE)), _typed_dates(desk)
    check_count(len(entries))
    shots = (_shot(desk, entry.id, _date_of(desk, entry, typed)) for entry in entries)
    return Series.of(shots, desk.study.release.config.noise)


def _shot(desk: Desk, number: int, date: datetime.date | str | None) -> Shot:
    case = desk.study.exhibit(number)
    return Shot.of(case.name, date, case.pixels, case.analysis)


def _date_of(desk: Desk, entry: Entry, typed: dict[str, datetime.date]) -> datetime.date | None:
    return typed.get(entry.key) or read_date(desk.upload_of(entry)) if entry.key else None


def _typed_dates(desk: Desk, changes: dict[str, datetime.date | None] | None = None) -> dict[str, datetime.date]:
    """By the picture's content, after any changes. The date of a photograph that was removed is forgotten."""
    path = desk.folder / TYPED_FILE
    with desk.lock:
        stored = Typed.validate_json(path.read_bytes()) if path.exists() else {}
        listed = {entry.key for entry in desk.entries(PLACE) if entry.key}
        typed = {key: day for key, day in {**stored, **(changes or {})}.items() if day and key in listed}
        if typed != stored:
            path.write_bytes(Typed.dump_json(typed))
    return typed
