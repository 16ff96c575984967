"""One photograph on the page: its reading, its measures, and the controls that change them."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from fundus_demo.core.errors import ImageError
from fundus_demo.core.photograph import Eye, is_positive
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.ui import downloads, editor, text
from fundus_demo.ui.storage import KEEP_SECONDS

Updates = dict[Any, Any]

PRIVATE: dict[str, Any] = {"api_visibility": "private", "trigger_mode": "always_last", "show_progress": "hidden"}
EYES = [("Automatic", "unknown"), ("Left", "left"), ("Right", "right")]
HOW_TO_CORRECT = (
    "<p>Drag an outline, or tab to a handle and press the arrow keys. Corrections download together, as a zip to train "
    "on. Download them soon: a photograph is deleted within an hour of its upload.</p>"
)


class Panel:
    """Build it where its summary belongs, then call `add_details` where the rest does."""

    def __init__(self, analyzer: Analyzer, corrected: gr.State, prompt: str = "") -> None:
        self.analyzer, self.corrected, self.prompt = analyzer, corrected, prompt
        self.case = gr.State(time_to_live=KEEP_SECONDS)
        self.headline = gr.HTML(prompt, elem_classes="headline")
        self.photograph = gr.HTML(elem_classes="photograph", render=False)

    def add_details(self) -> None:
        release = self.analyzer.release
        with gr.Column(visible=False) as self.details:
            self.models = gr.HTML()
            with gr.Accordion("What the number means", open=False):
                self.meaning = gr.HTML()
            with gr.Accordion("Measures and rim", open=False):
                self.measures = gr.HTML()
                with gr.Row():
                    self.eye = gr.Radio(EYES, value="unknown", label="Eye")
                    self.scale = gr.Textbox(label="Millimetres per pixel, if you know", placeholder="0.006")
            with gr.Accordion("Correct the outlines", open=False):
                gr.HTML(HOW_TO_CORRECT)
                self.editor = gr.HTML(js_on_load=editor.SCRIPT)
                self.edited = gr.HTML()
                with gr.Row():
                    undo = gr.Button("Undo the correction")
                    downloads.download_button(
                        "Download corrections", partial(downloads.corrections, release), [self.corrected]
                    )
            with gr.Row():
                downloads.download_button("Download report", partial(downloads.report, release), [self.case])
                downloads.download_button("Download masks", downloads.masks, [self.case])

        changing = [self.case, self.headline, self.meaning, self.measures, self.edited]
        self.outputs = [*changing, self.photograph, self.details, self.models, self.editor, self.eye, self.scale]
        self.inputs = [self.case, self.eye, self.scale, self.corrected]
        outputs = [*changing, self.corrected]
        gr.on([self.eye.input, self.scale.submit, self.scale.blur], self._tell, self.inputs, outputs, **PRIVATE)
        self.editor.input(self._correct, self.inputs, outputs, **PRIVATE)
        undo.click(self._undo, self.inputs, [*outputs, self.editor], **PRIVATE)

    def open(self, path: Path | None, corrected: dict[Path, Exhibit] | None) -> Updates:
        """A photograph that was corrected earlier in the visit comes back as it was left."""
        shown: Updates = dict.fromkeys(self.outputs, "") | {self.case: None, self.eye: "unknown"}
        shown |= {self.details: gr.Column(visible=False), self.headline: self.prompt}
        if path is None:
            return shown
        try:
            case = (corrected or {}).get(path) or Exhibit.open(self.analyzer, path)
        except ImageError as error:
            return shown | {self.headline: text.no_reading(str(error))}
        shown |= {self.case: case, self.headline: text.headline(case.analysis)}
        shown[self.photograph] = text.picture(case.overview.pixels, "The photograph and its ROI")
        if case.close_up:
            told = case.analysis.from_user
            shown |= self._changing(case) | {self.details: gr.Column(visible=True)}
            shown |= {self.models: text.models(case), self.editor: editor.html(case)}
            shown[self.eye] = told.eye
            shown[self.scale] = str(told.mm_per_px or "")
        return shown

    def _changing(self, case: Exhibit) -> Updates:
        analysis = case.analysis
        return {
            self.case: case,
            self.headline: text.headline(analysis),
            self.edited: text.correction(analysis),
            self.meaning: text.meaning(case, self.analyzer.release),
            self.measures: text.measures(analysis),
        }

    def _tell(self, case: Exhibit | None, eye: Eye, scale: str, corrected: dict[Path, Exhibit] | None) -> Updates:
        case = _editable(case).told(eye, _mm_per_px(scale))
        others = {path: other for path, other in (corrected or {}).items() if path != case.path}
        return self._changing(case) | {self.corrected: others | ({case.path: case} if case.analysis.correction else {})}

    def _correct(
        self, case: Exhibit | None, eye: Eye, scale: str, corrected: dict[Path, Exhibit] | None, sent: gr.EventData
    ) -> Updates:
        case = _editable(case)
        with downloads.errors_shown():
            correction = editor.correction(case, sent.disc, sent.cup)
        return self._tell(case.corrected(correction), eye, scale, corrected)

    def _undo(self, case: Exhibit | None, eye: Eye, scale: str, corrected: dict[Path, Exhibit] | None) -> Updates:
        case = _editable(case).corrected(None)
        return self._tell(case, eye, scale, corrected) | {self.editor: editor.html(case)}


def _editable(case: Exhibit | None) -> Exhibit:
    if not (case and case.close_up and case.path.exists()):
        raise gr.Error(downloads.EXPIRED, print_exception=False)
    return case


def _mm_per_px(typed: str | None) -> float | None:
    if not (typed or "").strip():
        return None
    try:
        if is_positive(scale := float((typed or "").replace(",", "."))):
            return scale
    except ValueError:
        pass
    raise gr.Error("The scale must be a positive number of millimetres, such as 0.006.", print_exception=False)
