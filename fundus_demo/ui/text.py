"""What the page says, as HTML. A message can hold a file's name, so it is escaped."""

import os
from html import escape

from fundus_demo.analysis import Analysis
from fundus_demo.drawing import describe_vcdr
from fundus_demo.geometry import Outline
from fundus_demo.measures import vertical_diameter
from fundus_demo.release import Release
from fundus_demo.segmentation import Segmentation

HEADER = (
    "<h1>Optic disc and cup</h1>"
    "<p>A research tool, not a diagnosis: it measures the vertical cup-to-disc ratio (vCDR) in a fundus photograph.</p>"
)
PROMPT = "<p>Upload a colour fundus photograph, or try the example.</p>"
ON_A_SPACE = (
    '<p class="review" id="privacy"><b>Your photograph is sent to the Hugging Face server that runs this Space,</b> '
    "which deletes it within an hour. Upload nothing that identifies a patient.</p>"
)


def header() -> str:
    return HEADER + ON_A_SPACE if os.environ.get("SPACE_ID") else HEADER


def model(release: Release) -> str:
    return f"<p><small>Model: {escape(release.name)}, revision {escape(release.revision)}</small></p>"


def no_reading(reason: str) -> str:
    return f'<h2>No reading</h2><p role="alert">{escape(reason)}</p>'


def headline(analysis: Analysis) -> str:
    if analysis.status == "declined":
        return no_reading(analysis.reason or "")
    eye = "" if analysis.eye == "unknown" else f" It looks like a {analysis.eye} eye."
    doubt = f'<p class="review"><b>Check the outlines.</b> {escape(analysis.reason)}</p>' if analysis.reason else ""
    return f"<h2>{describe_vcdr(analysis.combined)}</h2><p>The combined reading of the models below.{eye}</p>{doubt}"


def caption(title: str, model: Segmentation) -> str:
    disc, cup = _part("disc", model.disc, model.disc_confidence), _part("cup", model.cup, model.cup_confidence)
    return f"<h3>{title}: {describe_vcdr(model)}</h3><p>{disc}<br>{cup}</p>"


def _part(name: str, outline: Outline | None, confidence: float | None) -> str:
    if not outline:
        return f"No {name} found"
    sure = "" if confidence is None else f", confidence {confidence:.2f}"
    return f'<span class="key {name}"></span>{name.title()} {vertical_diameter(outline).length:.0f} px tall{sure}'
