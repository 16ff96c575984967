"""What programs call: /analyze for the row, and /segment for the picture and the masks too."""

from collections.abc import Callable
from functools import wraps
from html import escape
from pathlib import Path
from typing import Any, get_args

import gradio as gr

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.photograph import Turn
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present import drawing
from fundus_demo.present.exhibit import Exhibit

Row = dict[str, Any]


def add(analyzer: Analyzer) -> None:
    @_checked
    def analyze(path: str, turn: Turn = 0) -> Row:
        """Measure one fundus photograph, turned clockwise by `turn` degrees; the answer has results.csv's columns."""
        return analyzer.analyze(path, turn=turn).to_dict()

    @_checked
    def segment(path: str, turn: Turn = 0) -> tuple[Pixels, Pixels | None, Pixels | None, Row]:
        """Outline one fundus photograph: the models side by side, YOLOv8's mask, the U-Net's mask, and the row."""
        case = Exhibit.open(analyzer, Path(path), turn)
        yolo, unet = (found.mask() if found.disc else None for found in (case.analysis.yolo, case.analysis.unet))
        return drawing.overlay(case.pixels, case.analysis), yolo, unet, case.analysis.to_dict()

    with gr.Column(visible=False):
        # A file, not an image: gr.Image opens uploads itself, cannot read DICOM, and fails without saying why.
        inputs = [gr.File(label="Photograph"), gr.Number(0, label="Turn", precision=0)]
        picture, row = gr.Image(label="Side by side", format="jpeg"), gr.JSON(label="Row")
        masks = [gr.Image(label=f"{model}'s mask", format="png", image_mode="L") for model in ("YOLOv8", "U-Net")]
    gr.on([], analyze, inputs, row, api_name="analyze")
    gr.on([], segment, inputs, [picture, *masks, row], api_name="segment")


def _checked(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(endpoint)
    def call(path: str | None, turn: Turn = 0) -> Any:
        try:
            if turn not in get_args(Turn):
                raise FundusError("turn is 0, 90, 180 or 270.")
            if not path:
                raise FundusError("Give a photograph.")
            return endpoint(path, turn)
        except FundusError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from error

    return call
