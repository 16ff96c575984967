"""What the page says of a photograph, as HTML. A message can hold a file's name, so it is escaped.

Pictures go inline: they arrive with the number, and have no address that another visitor could ask for.
"""

import io
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from html import escape

from PIL import Image

from fundus_demo.core.geometry import Outline, Pixels
from fundus_demo.measures.diameters import vertical_diameter
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import describe_vcdr, outlined
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.config import MODEL_TITLES, Release
from fundus_demo.study.entries import Entry

JPEG_QUALITY = 88  # little more than half the bytes of a saved picture, for a slow link
STATUSES, DECISIONS = ("ok", "review", "declined", "error"), ("accepted", "corrected", "rejected")
KEY = '<span class="key disc"></span>Disc &nbsp; <span class="key cup"></span>Cup'


def data_uri(pixels: Pixels) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"


def picture(pixels: Pixels, description: str) -> str:
    height, width = pixels.shape[:2]
    return f'<img src="{data_uri(pixels)}" alt="{escape(description)}" width="{width}" height="{height}">'


def paragraphs(lines: Iterable[str], style: str = "") -> str:
    return "".join(f'<p class="{style}">{escape(line)}</p>' for line in lines)


def words(analysis: Analysis, entry: Entry, release: Release) -> dict[str, str]:
    """All that a decision can change, by where it goes."""
    rejected = paragraphs(["A reviewer rejected this photograph."] * (entry.verdict == "rejected"), "review")
    if analysis.vcdr is None:
        return {"headline": _no_reading(analysis.reason or "") + rejected}
    return {
        "headline": _headline(analysis) + rejected,
        "key": KEY,
        "meaning": charts.scale(analysis) + paragraphs([*wording.thresholds(release), wording.NOT_ASSESSED]),
        "measures": _measures(analysis),
    }


def cannot_show(entry: Entry, why: str) -> str:
    if entry.vcdr is None:
        return _no_reading(why)
    return f'<h2>vCDR {RATIO.shown(entry.vcdr)}</h2><p role="alert" class="review">{escape(why)}</p>'


def model_pictures(case: Exhibit) -> dict[str, str]:
    if not (case.close_up and case.analysis.combined.disc):
        return {}
    panels = []
    for name, title in MODEL_TITLES.items():
        found = case.analysis.segmentations[name]
        disc, cup = _part("disc", found.disc, found.disc_confidence), _part("cup", found.cup, found.cup_confidence)
        outlines = picture(outlined(case.close_up, found), f"{title} outlines")
        caption = f"<h3>{title}: {describe_vcdr(found)}</h3><p>{disc}<br>{cup}</p>"
        panels.append(f'<div class="{name}">{caption}{outlines}</div>')
    band = picture(drawing.disagreement(case.close_up, case.analysis), "Where the two models disagree")
    return {
        "models": f'<div class="pair">{"".join(panels)}</div>',
        "disagreement": f"{band}<p>Hatched: where the two models draw the disc or the cup differently.</p>",
    }


def comparison(first: Analysis, second: Analysis) -> str:
    difference, notes = wording.compare(first, second)
    return f"<h2>{difference}</h2>{paragraphs(notes, 'review')}"


def tally(counts: Counter[str]) -> str:
    def listed(names: Iterable[str]) -> str:
        return ", ".join(f"{counts[name]:,} {name}" for name in names if counts[name])

    done = f"{counts['all'] - counts['undecided']:,} of {counts['all']:,} done"
    return f"{listed(STATUSES)}. {': '.join(filter(None, (done, listed(DECISIONS))))}."


def _no_reading(reason: str) -> str:
    return f'<h2>No reading</h2><p role="alert">{escape(reason)}</p>'


def _headline(analysis: Analysis) -> str:
    about = paragraphs([f"{wording.eye(analysis)}. {wording.reading(analysis)}"])
    doubts = " ".join(flag.sentence for flag in analysis.flags)
    check = "<b>Check the outlines.</b> " * (analysis.status == "review")
    doubt = f'<p class="review">{check}{escape(doubts)}</p>' if doubts else ""
    return f'<div role="status"><h2>{wording.headline(analysis)}</h2>{about}{doubt}</div>'


def _measures(analysis: Analysis) -> str:
    rows = "".join("<tr><th>{}</th><td>{}</td></tr>".format(*map(escape, row)) for row in wording.measures(analysis))
    table = f'<h3>{wording.measures_title(analysis)}</h3><table class="measures">{rows}</table>'
    plot = f"<h3>{wording.RIM_PLOT}</h3>{charts.rim_plot(analysis)}<p>{wording.ISNT_NOTE}</p>"
    return f'{paragraphs([wording.scale(analysis)])}<div class="pair"><div>{table}</div><div>{plot}</div></div>'


def _part(name: str, outline: Outline | None, confidence: float | None) -> str:
    if not outline:
        return f"No {name} found"
    sure = "" if confidence is None else f", confidence {confidence:.2f}"
    return f'<span class="key {name}"></span>{name.title()} {vertical_diameter(outline).length:.0f} px tall{sure}'
