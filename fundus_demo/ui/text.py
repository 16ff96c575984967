"""What the page shows, as HTML. A message can hold a file's name, so it is escaped.

Pictures go inline: they arrive with the number, and have no address that another visitor could ask for.
"""

import os
from base64 import b64encode
from collections.abc import Iterable
from html import escape

from fundus_demo.core.geometry import Outline, Pixels
from fundus_demo.files.images import encode_image
from fundus_demo.measures.diameters import vertical_diameter
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.config import MODEL_TITLES, Release

HEADER = (
    "<h1>Optic disc and cup</h1>"
    f"<p>{wording.RESEARCH_USE}: it measures the vertical cup-to-disc ratio (vCDR) in a fundus photograph.</p>"
)
ON_A_SPACE = (
    '<p class="review" id="privacy"><b>Your photograph is sent to the Hugging Face server that runs this Space,</b> '
    "which deletes it within an hour. Upload nothing that identifies a patient.</p>"
)


def header() -> str:
    return HEADER + ON_A_SPACE if os.environ.get("SPACE_ID") else HEADER


def model(release: Release) -> str:
    return f"<p><small>{escape(wording.model(release))}</small></p>"


def data_uri(pixels: Pixels) -> str:
    return f"data:image/jpeg;base64,{b64encode(encode_image(pixels, '.jpg')).decode()}"


def picture(pixels: Pixels, description: str) -> str:
    return f'<img src="{data_uri(pixels)}" alt="{description}" width="{drawing.SIDE}" height="{drawing.SIDE}">'


def paragraphs(lines: Iterable[str], style: str = "") -> str:
    return "".join(f'<p class="{style}">{escape(line)}</p>' for line in lines)


def no_reading(reason: str) -> str:
    return f'<h2>No reading</h2><p role="alert">{escape(reason)}</p>'


def headline(analysis: Analysis) -> str:
    if analysis.status == "declined":
        return no_reading(analysis.reason or "")
    number = drawing.describe_vcdr(analysis.measured) + (", corrected" if analysis.correction else "")
    about = paragraphs([f"{wording.eye(analysis)}. {wording.reading(analysis)}"])
    doubt = f'<p class="review"><b>Check the outlines.</b> {escape(analysis.reason or "")}</p>'
    return f'<div role="status"><h2>{number}</h2>{about}{doubt if analysis.status == "review" else ""}</div>'


def correction(analysis: Analysis) -> str:
    """Beside the editor, because the headline is out of sight from there."""
    models = f"The models read {drawing.describe_vcdr(analysis.combined)}."
    corrected = f"<b>Corrected: {drawing.describe_vcdr(analysis.measured)}.</b> " if analysis.correction else ""
    return f"<p>{corrected}{models}</p>"


def models(case: Exhibit) -> str:
    assert case.close_up
    panels = []
    for name, title in MODEL_TITLES.items():
        found = case.analysis.segmentations[name]
        disc, cup = _part("disc", found.disc, found.disc_confidence), _part("cup", found.cup, found.cup_confidence)
        outlines = picture(drawing.outlined(case.close_up, found), f"{title} outlines")
        caption = f"<h3>{title}: {drawing.describe_vcdr(found)}</h3><p>{disc}<br>{cup}</p>"
        panels.append(f'<div class="{name}">{caption}{outlines}</div>')
    return f'<div class="pair">{"".join(panels)}</div>'


def meaning(case: Exhibit, release: Release) -> str:
    assert case.close_up
    band = picture(drawing.disagreement(case.close_up, case.analysis), "Where the two models disagree")
    return (
        f'<div class="pair"><div>{charts.scale(case.analysis)}{paragraphs(wording.thresholds(release))}</div>'
        f"<div>{band}<p>Hatched: where the two models draw the disc or the cup differently.</p></div></div>"
    )


def measures(analysis: Analysis) -> str:
    rows = "".join("<tr><th>{}</th><td>{}</td></tr>".format(*measure) for measure in wording.measures(analysis))
    plot = f"<p><b>{wording.RIM_PLOT}</b></p>{charts.rim_plot(analysis)}<p>{wording.ISNT_NOTE}</p>"
    return f'<div class="pair"><table class="measures">{rows}</table><div>{plot}</div></div>'


def comparison(first: Analysis, second: Analysis) -> str:
    difference, notes = wording.compare(first, second)
    return f'<div role="status"><h2>{difference}</h2>{paragraphs(notes, "review")}</div>'


def _part(name: str, outline: Outline | None, confidence: float | None) -> str:
    if not outline:
        return f"No {name} found"
    sure = "" if confidence is None else f", confidence {confidence:.2f}"
    return f'<span class="key {name}"></span>{name.title()} {vertical_diameter(outline).length:.0f} px tall{sure}'
