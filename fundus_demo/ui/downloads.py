"""Files that are made from the study when they are asked for, and named after their photographs."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import RESULTS, is_picture
from fundus_demo.present.report import write_report
from fundus_demo.study import exports
from fundus_demo.study.decided.corrections import write_corrections
from fundus_demo.study.entries import Entry
from fundus_demo.ui.desks import Desk, Seat
from fundus_demo.ui.views import Json


class Download(NamedTuple):
    name: str
    write: Callable[[Path], object]

    def made(self, desk: Desk) -> Json:
        """As Gradio describes a file. Its address cannot be guessed, and it is deleted once it has been fetched."""
        desk.outgoing.mkdir(exist_ok=True)
        self.write(path := desk.outgoing / secrets.token_hex(16))
        return {"path": str(path), "orig_name": self.name, "meta": {"_type": "gradio.FileData"}}


def fetched(seat: Seat, path: str) -> None:
    with suppress(OSError):
        (seat.desk.outgoing / Path(path).name).unlink()


def stem(name: str) -> str:
    """A photograph's name as the start of a download's. Its folders stay, since they may be all that tells it apart."""
    return name.removesuffix(PurePosixPath(name).suffix if is_picture(name) else "").replace("/", "_")


def report(desk: Desk, *entries: Entry) -> Download:
    dates = (entry.date or desk.date_in(entry) for entry in entries)
    cases = [
        replace(desk.study.exhibit(each.id), date=str(day) if day else None)
        for each, day in zip(entries, dates, strict=True)
    ]
    name = f"{' and '.join(stem(case.name) for case in cases)} report.pdf"
    return Download(name, lambda path: write_report(cases, desk.study.release, path))


def both(desk: Desk) -> Download:
    if len(pair := desk.entries("first") + desk.entries("second")) != 2:
        raise FundusError("A report of both eyes takes two photographs.")
    return report(desk, *pair)


def masks(desk: Desk, entry: Entry) -> Download:
    return Download(f"{stem(entry.name)} masks.zip", lambda path: exports.write_zip(desk.study, path, ids=[entry.id]))


def corrections(desk: Desk) -> Download:
    return Download("corrections.zip", lambda path: write_corrections(desk.study, path))


def results(desk: Desk, place: str | None = None) -> Download:
    return _of_bytes(RESULTS, exports.results_csv(desk.study, group=place))


def eyes(desk: Desk) -> Download:
    return _of_bytes("eyes.csv", exports.eyes_csv(desk.study))


def people(desk: Desk) -> Download:
    return _of_bytes("people.csv", exports.people_csv(desk.study))


def summary(desk: Desk, place: str | None = None) -> Download:
    return _of_bytes("summary.html", exports.summary_html(desk.study, group=place))


def everything(desk: Desk, place: str | None = None) -> Download:
    return Download("results.zip", lambda path: exports.write_zip(desk.study, path, group=place))


def _of_bytes(name: str, data: bytes | None) -> Download:
    if data is None:
        raise FundusError(f"There is no {name}: no photograph's person and eye are known.")
    return Download(name, lambda path: path.write_bytes(data))
