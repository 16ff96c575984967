"""The tab for many photographs. It runs the command line's batch."""

import csv
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import usable_cores
from fundus_demo.files.inputs import MASKS, RESULTS, SETTINGS, find_photographs
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.study.batch import Batch, summary
from fundus_demo.study.job import Options
from fundus_demo.study.results import as_cell
from fundus_demo.ui import downloads, text
from fundus_demo.ui.panel import PRIVATE, Panel, Updates
from fundus_demo.ui.storage import KEEP_SECONDS, expire_with, just_uploaded, new_place

MAX_FILES = 200
MAX_WORKERS = 4
STATUSES = ["review", "declined", "error", "ok"]
ORDERS: dict[str, Callable[[dict[str, str]], Any]] = {
    # Within a status, the widest interval first.
    "Doubtful first": lambda row: (
        STATUSES.index(row["status"]),
        float(row["vcdr_low"] or 0) - float(row["vcdr_high"] or 0),
    ),
    "Highest vCDR first": lambda row: -float(row["vcdr"] or 0),
    "By name": lambda row: row["file"].casefold(),
}
HEADS = ["File", "vCDR", "Status", "Interval", "Eye", "Reason"]


@dataclass(frozen=True)
class Finished:
    folder: Path
    paths: dict[str, Path]  # by the table's first cell


def add_many(analyzer: Analyzer, corrected: gr.State) -> None:
    finished = gr.State(time_to_live=KEEP_SECONDS)
    upload = gr.File(label=f"Up to {MAX_FILES} photographs", file_count="multiple", height=170, elem_id="many-upload")
    status = gr.HTML(elem_id="many-status", min_height=70)
    with gr.Column(visible=False) as results:
        order = gr.Radio(list(ORDERS), value=next(iter(ORDERS)), label="Sort")
        table = gr.Dataframe(
            headers=HEADS,
            interactive=False,
            max_height=360,
            wrap=True,
            buttons=[],
            elem_id="many-table",
        )
        with gr.Row():
            downloads.download_button("Download CSV", _table, [finished])
            downloads.download_button("Download CSV and masks", _table_and_masks, [finished])
    with gr.Column(elem_id="chosen"):
        name = gr.HTML()
        with gr.Row():
            with gr.Column():
                panel = Panel(analyzer, corrected)
            with gr.Column():
                panel.photograph.render()
        panel.add_details()

    def run(uploads: list[str] | None, progress: gr.Progress = gr.Progress()) -> Updates:  # noqa: B008 - Gradio's way
        blank = panel.open(None, None) | {finished: None, results: gr.Column(visible=False), status: "", name: ""}
        if not uploads:
            return blank
        if len(uploads) > MAX_FILES:
            refusal = f"That is {len(uploads)} files; the page takes {MAX_FILES}, and the command line any number."
            return blank | {status: text.paragraphs([refusal], "review")}
        paths, folder = list(map(just_uploaded, uploads)), new_place("results")
        batch = Batch(analyzer.release, Options(analyzer.roi, masks=True), paths)
        with downloads.errors_shown():
            statuses = batch.run(folder, min(usable_cores(), MAX_WORKERS), progress=progress.tqdm)
        return blank | {
            finished: Finished(folder, {as_cell(file.name): file.path for file in find_photographs(paths)}),
            results: gr.Column(visible=True),
            status: text.paragraphs([f"{summary(statuses)}. Choose a row to see it."]),
            table: _rows(folder, next(iter(ORDERS))),
            order: next(iter(ORDERS)),
        }

    def sort(done: Finished | None, by: str) -> list[list[Any]]:
        with downloads.errors_shown():
            return _rows(_folder(done), by)

    def choose(done: Finished | None, earlier: dict[Path, Exhibit] | None, cell: gr.SelectData) -> Updates:
        path = done.paths.get(cell.row_value[0]) if done else None
        if not path:
            raise gr.Error(downloads.EXPIRED, print_exception=False)
        return panel.open(path, earlier) | {name: text.paragraphs([path.name])}

    outputs = [*panel.outputs, finished, results, status, table, order, name]
    showing: dict[str, Any] = PRIVATE | {"show_progress": "full", "show_progress_on": status}
    upload.change(run, upload, outputs, concurrency_limit=1, **showing)
    order.input(sort, [finished, order], table, **PRIVATE)
    table.select(choose, [finished, corrected], [*panel.outputs, name], **PRIVATE)


def _rows(folder: Path, order: str) -> list[list[Any]]:
    with (folder / RESULTS).open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=ORDERS[order])
    return [
        [
            row["file"],
            _numbers(row["vcdr"]),
            row["status"],
            _numbers(row["vcdr_low"], row["vcdr_high"]),
            row["eye"],
            row["reason"],
        ]
        for row in rows
    ]


def _numbers(*cells: str) -> str:
    return " to ".join(RATIO.shown(float(cell)) for cell in cells if cell)


def _folder(done: Finished | None) -> Path:
    # The settings are written first, so they are swept first.
    if not (done and (done.folder / SETTINGS).exists()):
        raise FundusError(downloads.EXPIRED)
    return done.folder


def _table(done: Finished | None) -> str:
    return str(_folder(done) / RESULTS)


def _table_and_masks(done: Finished | None) -> str:
    folder = _folder(done)
    with zipfile.ZipFile(path := new_place("results.zip"), "w") as archive:
        for file in (folder / RESULTS, folder / SETTINGS, *filter(Path.is_file, (folder / MASKS).rglob("*"))):
            archive.write(file, file.relative_to(folder))
    return expire_with(folder / SETTINGS, path)
