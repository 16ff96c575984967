"""The page's layout and events."""

import tempfile
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from fundus_demo import drawing
from fundus_demo.analysis import Analysis
from fundus_demo.analyzer import Analyzer
from fundus_demo.errors import ImageError
from fundus_demo.images import read_image, write_image
from fundus_demo.quality import MODEL_TITLES
from fundus_demo.ui import text

EXAMPLE = Path(__file__).with_name("example.jpg")
SWEEP_EVERY_SECONDS, KEEP_FILES_SECONDS = 600, 1800
MAX_WAITING = 64
CSS = f"""
.gradio-container {{ max-width: 1100px !important; width: 100% !important; margin: auto; }}
#headline h2 {{ font-size: 2.4rem; margin: 0; }}
.review {{ border-left: 4px solid orange; padding-left: 0.6em; }}
.key {{ display: inline-block; width: 1.2em; height: 0.3em; margin-right: 0.4em; vertical-align: middle; }}
.key.disc {{ background: rgb{drawing.DISC_COLOUR}; }}
.key.cup {{ background: rgb{drawing.CUP_COLOUR}; }}
"""


def build_page(analyzer: Analyzer) -> gr.Blocks:
    sweep = SWEEP_EVERY_SECONDS, KEEP_FILES_SECONDS
    with gr.Blocks(title="fundus-demo", analytics_enabled=False, delete_cache=sweep) as page:
        gr.HTML(text.header())
        with gr.Row():
            with gr.Column():
                # A file, not an image: gr.Image opens uploads itself, and fails without saying why.
                upload = gr.File(label="Fundus photograph", height=150, elem_id="upload")
                example = gr.Button("Try the example", icon=EXAMPLE)
                example.keep_in_cache.update(example.temp_files)  # or the sweep takes its icon
                headline = gr.HTML(text.PROMPT, elem_id="headline")
            with gr.Column():
                photograph = _picture("photograph", "Photograph and ROI", height=360)
        captions, close_ups = {}, {}
        with gr.Column(visible=False) as results:
            with gr.Row():
                for name, title in MODEL_TITLES.items():
                    with gr.Column():
                        captions[name] = gr.HTML(elem_id=f"{name}-caption")
                        close_ups[name] = _picture(name, f"{title} outlines")
            masks = gr.File(label="Masks: 0 cup, 128 rim, 255 outside", interactive=False, elem_id="masks")
        gr.HTML(text.model(analyzer.release), elem_id="model")
        blank = {results: gr.Column(visible=False), headline: text.PROMPT}
        blank |= dict.fromkeys([photograph, masks, *captions.values(), *close_ups.values()])

        def show(path: str | None) -> dict[Any, Any]:
            if path is None:
                return blank
            try:
                pixels = read_image(path)
            except ImageError as error:
                return blank | {headline: text.no_reading(str(error))}
            analysis = analyzer.analyze(pixels)
            shown: dict[Any, Any] = {headline: text.headline(analysis)}
            shown[photograph] = drawing.photograph_with_roi(pixels, analysis)
            if analysis.status != "declined":
                shown[results] = gr.Column(visible=True)
                shown[masks] = _save_masks(analysis, Path(path).stem, masks.GRADIO_CACHE)
                for name, title in MODEL_TITLES.items():
                    shown[captions[name]] = text.caption(title, analysis.segmentations[name])
                    shown[close_ups[name]] = drawing.close_up(pixels, analysis, analysis.segmentations[name])
            return blank | shown

        def analyze(path: str | None) -> dict[str, Any]:
            """Measure one fundus photograph; the answer has the columns of results.csv."""
            try:
                return analyzer.analyze(path or b"").to_dict()
            except ImageError as error:
                raise gr.Error(escape(str(error)), print_exception=False) from error

        upload.change(show, upload, list(blank), api_visibility="private", trigger_mode="always_last")
        example.click(lambda: str(EXAMPLE), None, upload, api_visibility="private")
        gr.Button(visible=False).click(analyze, upload, gr.JSON(visible=False), api_name="analyze")
    return page.queue(max_size=MAX_WAITING, default_concurrency_limit=2)


def _picture(name: str, label: str, height: int | None = None) -> gr.Image:
    buttons: list[Any] = ["download", "fullscreen"]
    return gr.Image(label=label, format="jpeg", height=height, interactive=False, buttons=buttons, elem_id=name)


def _save_masks(analysis: Analysis, stem: str, cache: str) -> list[str]:
    """Inside Gradio's cache, so that they are swept with the upload."""
    folder = Path(tempfile.mkdtemp(dir=cache))
    found = {folder / f"{stem[:50]}.{name}.png": model for name, model in analysis.segmentations.items() if model.disc}
    for path, model in found.items():
        write_image(path, model.mask())
    return list(map(str, found))
