"""The page for visitors, tab by tab."""

import json
import os
from html import escape
from typing import Any

import gradio as gr

from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.canvas import outlined
from fundus_demo.present import wording
from fundus_demo.present.visits.series import MAX_VISITS
from fundus_demo.release.config import MODEL_TITLES
from fundus_demo.ui import downloads, endpoints, parts, review, text, visits
from fundus_demo.ui.desks import Seat, Visitors
from fundus_demo.ui.parts import Drop, Line, case, element, script, words
from fundus_demo.ui.series import SeriesView
from fundus_demo.ui.storage import KEEP_SECONDS, UPLOAD_MEGABYTES
from fundus_demo.ui.uploads import MAX_FILES

MAX_WAITING = 64
HEADER = (
    "<h1>Optic disc and cup</h1>"
    f"<p>{wording.RESEARCH_USE}: it measures the vertical cup-to-disc ratio (vCDR) in a fundus photograph.</p>"
)
ON_A_SPACE = (
    '<p class="review" id="privacy"><b>Your photograph is sent to the Hugging Face server that runs this Space,</b> '
    "which deletes it within an hour of your leaving. Upload nothing that identifies a patient.</p>"
)
KEPT = (
    f"Your photographs and corrections are kept while this page is open, and for {KEEP_SECONDS // 60} minutes after, "
    "unless the server stops. Download what you need."
)


def visitors_page(analyzer: Analyzer, megabytes: float = UPLOAD_MEGABYTES) -> gr.Blocks:
    """Launch it, or mount it. All visitors' uploads may take `megabytes` between them.

    Example:
        >>> demo = visitors_page(Analyzer.from_pretrained("you/fundus"))
        >>> demo.launch(auth=("ada", "her password"))
    """
    visitors = Visitors(analyzer, megabytes)
    with parts.blocks() as demo:
        line = Line(visitors)
        words(HEADER + ON_A_SPACE * bool(os.environ.get("SPACE_ID")))
        with gr.Tabs(overflow_behavior="wrap", elem_id="tabs") as tabs:
            for name, (title, fill) in TABS.items():
                with gr.Tab(title, id=name, elem_id=name) as tab:
                    fill(line)
                script(tab.select, f"() => fundus.keep('fundus tab', '{name}')")
        opened = json.dumps({name: gr.update(selected=name) for name in TABS})
        reopen = f"({opened})[fundus.lastTab] ?? {json.dumps(gr.skip())}"
        script(demo.load, f"() => customElements.whenDefined('fundus-desk').then(() => {reopen})", None, tabs)

        with gr.Row(elem_id="footer"):
            words(text.paragraphs([KEPT], "quiet"))
            line.download("Download corrections", downloads.corrections)
            delete = parts.button("Delete them now")
        script(delete.click, f"async () => (await fundus.remove({{}}), {[''] * len(line.notes)})", None, line.notes)
        words(f'<p class="quiet" id="model">{escape(wording.model(analyzer.release))}</p>')
        endpoints.add(analyzer)
    return demo.queue(max_size=MAX_WAITING, default_concurrency_limit=2)


def one_eye(line: Line) -> None:
    """The reading, and under it YOLOv8 beside the U-Net."""
    drop = Drop(line, "one", "Colour fundus photograph", example=True)
    with case(line, "one", 'place="one"') as photograph, gr.Row(elem_id="models"):
        with gr.Column(elem_id="yolo", min_width=230):
            yolo_caption, yolo = words(), parts.image("YOLOv8's outlines")
        with gr.Column(elem_id="unet", min_width=230):
            unet_caption, unet = words(), parts.image("The U-Net's outlines")

    drop.feeds(photograph, drop.example.load_input_event.then)
    line.on(photograph.select, each_model, [], [yolo_caption, yolo, unet_caption, unet], trigger_mode="always_last")


def each_model(seat: Seat) -> list[Any]:
    """A caption and a picture for YOLOv8, and then for the U-Net."""
    readings = [seat.study.exhibit(entry.id) for entry in seat.desk.entries("one") if entry.vcdr_model is not None]
    if not readings or not (close_up := readings[0].close_up):
        return ["", None, "", None]
    shown: list[Any] = []
    for name, title in MODEL_TITLES.items():
        found = readings[0].analysis.segmentations[name]
        shown += [text.model_caption(title, found), parts.inline(outlined(close_up, found))]
    return shown


def both_eyes(line: Line) -> None:
    with gr.Row():
        drops = []
        for place in ("first", "second"):
            with gr.Column(min_width=340):
                drops.append(Drop(line, place, f"{place.title()} eye"))
    with gr.Row(elem_id="comparison"):
        comparison = words()
        line.download("Download the report of both eyes", downloads.both)
    with gr.Row(elem_id="eyes"):
        for drop in drops:
            with gr.Column(min_width=340), case(line, drop.place, f'place="{drop.place}"') as photograph:
                drop.feeds(photograph)
            line.on(photograph.change, compare, [], comparison, trigger_mode="always_last", show_progress="hidden")


def compare(seat: Seat) -> str:
    pair = [entry for place in ("first", "second") for entry in seat.desk.entries(place) if entry.key]
    return text.comparison(*(seat.study.analysis(entry.id) for entry in pair)) if len(pair) == 2 else ""


def one_eye_over_time(line: Line) -> None:
    Drop(line, "visits", f"2 to {MAX_VISITS} photographs of one eye, from different visits").fills_a_list()
    series = SeriesView(line, lambda seat, _: visits.series(seat.desk))
    listed = element("fundus-visits")
    with case(line, "visits"):
        pass
    series.add_details()
    with gr.Row(elem_classes="series-report"):
        line.download("Download the report of the visits", visits.report)
    series.follows(listed.change)


def many_photographs(line: Line) -> None:
    Drop(line, "many", f"Up to {MAX_FILES} photographs: files, folders or zips").fills_a_list()
    review.screen(line, "many")


TABS = {
    "one": ("One eye", one_eye),
    "both": ("Both eyes", both_eyes),
    "visits": ("Visits", one_eye_over_time),
    "many": ("Many photographs", many_photographs),
}
