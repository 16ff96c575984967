"""The page's layout: one photograph, both eyes, and many photographs."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present import drawing
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.ui import downloads, text
from fundus_demo.ui.many import add_many
from fundus_demo.ui.panel import PRIVATE, Panel, Updates
from fundus_demo.ui.storage import KEEP_SECONDS, just_uploaded

EXAMPLE = Path(__file__).with_name("example.jpg")
MAX_WAITING = 64
PROMPT = "<p>Upload a colour fundus photograph, or try the example.</p>"
COLOURS = f":root {{ --disc: rgb{drawing.DISC_COLOUR}; --cup: rgb{drawing.CUP_COLOUR}; }}\n"
CSS = COLOURS + Path(__file__).with_name("page.css").read_text(encoding="utf-8")


def build_page(analyzer: Analyzer) -> gr.Blocks:
    with gr.Blocks(title="fundus-demo", analytics_enabled=False) as page:
        gr.HTML(text.header())
        corrected = gr.State(time_to_live=KEEP_SECONDS)
        with gr.Tab("One eye", elem_id="one"):
            _add_one(analyzer, corrected)
        with gr.Tab("Both eyes", elem_id="both"):
            _add_both(analyzer, corrected)
        with gr.Tab("Many photographs", elem_id="many"):
            add_many(analyzer, corrected)
        gr.HTML(text.model(analyzer.release), elem_id="model")
    return page.queue(max_size=MAX_WAITING, default_concurrency_limit=2)


def _add_one(analyzer: Analyzer, corrected: gr.State) -> None:
    with gr.Row():
        with gr.Column():
            upload = _upload("Fundus photograph", "upload")
            example = gr.Button("Try the example")
            panel = Panel(analyzer, corrected, PROMPT)
        with gr.Column():
            panel.photograph.render()
    panel.add_details()
    _open_on_change(upload, panel)
    example.click(lambda: str(EXAMPLE), None, upload, **PRIVATE)

    def analyze(path: str | None) -> dict[str, Any]:
        """Measure one fundus photograph; the answer has the columns of results.csv."""
        with downloads.errors_shown():
            return analyzer.analyze(path or b"").to_dict()

    gr.Button(visible=False).click(analyze, upload, gr.JSON(visible=False), api_name="analyze")


def _add_both(analyzer: Analyzer, corrected: gr.State) -> None:
    with gr.Row(visible=False) as summary:
        comparison = gr.HTML(elem_id="comparison")
        beside = gr.Column()
    cases = []
    with gr.Row():
        for place in ("first", "second"):
            with gr.Column(elem_id=place):
                upload = _upload(f"{place.title()} eye", f"{place}-upload")
                panel = Panel(analyzer, corrected)
                panel.photograph.render()
                panel.add_details()
                _open_on_change(upload, panel)
                cases.append(panel.case)
    with beside:
        report = partial(downloads.report, analyzer.release)
        downloads.download_button("Download the report of both eyes", report, cases)

    def compare(first: Exhibit | None, second: Exhibit | None) -> Updates:
        words = text.comparison(first.analysis, second.analysis) if first and second else ""
        return {comparison: words, summary: gr.Row(visible=bool(words))}

    gr.on([case.change for case in cases], compare, cases, [comparison, summary], **PRIVATE)


def _upload(label: str, name: str) -> gr.File:
    # A file, not an image: gr.Image opens uploads itself, cannot read DICOM, and fails without saying why.
    return gr.File(label=label, height=150, elem_id=name)


def _open_on_change(upload: gr.File, panel: Panel) -> None:
    def open_upload(path: str | None, corrected: dict[Path, Exhibit] | None) -> Updates:
        return panel.open(just_uploaded(path) if path else None, corrected)

    upload.change(open_upload, [upload, panel.corrected], panel.outputs, **PRIVATE)
