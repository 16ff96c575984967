"""Files that are made from the study when they are asked for, and named after their photographs."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import RESULTS, is_picture
from fundus_demo.present.report import write_report
from fundus_demo.study import exports
from fundus_demo.study.decided.corrections import write_corrections
from fundus_demo.study.study import Study
from fundus_demo.ui.desks import AtDesk, Place

router = APIRouter(prefix="/download")


def attachment(name: str, write: Callable[[Path], object]) -> Response:
    """A download that `write` makes. It has no address of its own, and is deleted once it is sent."""
    folder = Path(tempfile.mkdtemp())
    try:
        write(folder / "download")
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(
        folder / "download",
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"},
        media_type="application/octet-stream",
        background=BackgroundTask(shutil.rmtree, folder, ignore_errors=True),
    )


def stem(name: str) -> str:
    """A photograph's name as the start of a download's. Its folders stay, since they may be all that tells it apart."""
    return name.removesuffix(PurePosixPath(name).suffix if is_picture(name) else "").replace("/", "_")


@router.get("/report")
def report(desk: AtDesk, id: int) -> Response:
    return _report(desk.study, [id])


@router.get("/both")
def both(desk: AtDesk) -> Response:
    numbers = [entry.id for place in ("first", "second") for entry in desk.entries(place)]
    if len(numbers) != 2:
        raise FundusError("A report of both eyes takes two photographs.")
    return _report(desk.study, numbers)


@router.get("/masks")
def masks(desk: AtDesk, id: int) -> Response:
    name = f"{stem(desk.study.entry(id).name)} masks.zip"
    return attachment(name, lambda path: exports.write_zip(desk.study, path, ids=[id]))


@router.get("/corrections")
def corrections(desk: AtDesk) -> Response:
    return attachment("corrections.zip", lambda path: write_corrections(desk.study, path))


@router.get("/results")
def results(desk: AtDesk, place: Place | None = None) -> Response:
    return attachment(RESULTS, lambda path: path.write_bytes(exports.results_csv(desk.study, group=place)))


@router.get("/eyes")
def eyes(desk: AtDesk) -> Response:
    return attachment("eyes.csv", lambda path: path.write_bytes(exports.eyes_csv(desk.study) or b""))


@router.get("/summary")
def summary(desk: AtDesk, place: Place | None = None) -> Response:
    return attachment("summary.html", lambda path: path.write_bytes(exports.summary_html(desk.study, group=place)))


@router.get("/everything")
def everything(desk: AtDesk, place: Place) -> Response:
    return attachment("results.zip", lambda path: exports.write_zip(desk.study, path, group=place))


def _report(study: Study, numbers: list[int]) -> Response:
    cases = [study.exhibit(number) for number in numbers]
    name = f"{' and '.join(stem(case.name) for case in cases)} report.pdf"
    return attachment(name, lambda path: write_report(cases, study.release, path))
