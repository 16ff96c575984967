"""Buttons that make a file when they are pressed, so that a download is never older than the page."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from fundus_demo.core.errors import FundusError
from fundus_demo.files.images import encode_image
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.present.report import write_report
from fundus_demo.release.config import Release
from fundus_demo.study.corrections import write_corrections
from fundus_demo.ui.storage import expire_with, new_place

EXPIRED = "Uploads are deleted within an hour; upload the photograph again."
SAVE = "file => { Object.assign(document.createElement('a'), {href: file.url, download: file.orig_name}).click() }"


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except FundusError as error:
        raise gr.Error(escape(str(error)), print_exception=False) from error


def download_button(label: str, make: Callable[..., str], inputs: list[Any]) -> None:
    def made(*values: Any) -> str:
        with errors_shown():
            return make(*values)

    button, file = gr.Button(label), gr.File(visible=False)
    button.click(made, inputs, file, api_visibility="private").success(None, file, js=SAVE, api_visibility="private")


def report(release: Release, *cases: Exhibit | None) -> str:
    kept = _still_kept(cases)
    write_report(kept, release, path := new_place("report.pdf"))
    return expire_with(_oldest(kept), path)


def masks(case: Exhibit | None) -> str:
    [kept] = _still_kept([case])
    with zipfile.ZipFile(path := new_place("masks.zip"), "w") as archive:
        for name, segmentation in kept.analysis.segmentations.items():
            if segmentation.disc:
                archive.writestr(f"{name}/{kept.name}.png", encode_image(segmentation.mask(), ".png"))
    return expire_with(kept.path, path)


def corrections(release: Release, corrected: dict[Path, Exhibit] | None) -> str:
    kept = [case for path, case in (corrected or {}).items() if path.exists()]
    if not kept:
        raise FundusError("Nothing has been corrected in the last hour.")
    if gone := len(corrected or {}) - len(kept):
        gr.Warning(f"{gone} corrected photographs are left out. {EXPIRED}")
    write_corrections(kept, release, path := new_place("corrections.zip"))
    return expire_with(_oldest(kept), path)


def _still_kept(cases: Sequence[Exhibit | None]) -> list[Exhibit]:
    if not all(case and case.path.exists() for case in cases):
        raise FundusError(f"A photograph is missing. {EXPIRED}")
    return list(filter(None, cases))


def _oldest(cases: list[Exhibit]) -> Path:
    return min((case.path for case in cases), key=lambda path: path.stat().st_mtime)
