"""What the page says of a photograph, as HTML. A message can hold a file's name, so it is escaped.

Pictures go inline: they arrive with the number, and have no address that another visitor could ask for.
"""

import io
from base64 import b64encode
from collections.abc import Iterable
from html import escape

from PIL import Image

from fundus_demo.core.geometry import Outline, Pixels
from fundus_demo.measures.diameters import vertical_diameter
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import describe_vcdr
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.config import Release
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.decisions import Author, Decision

JPEG_QUALITY = 88  # little more than half the bytes of a saved picture, for a slow link


def data_uri(pixels: Pixels) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"


def picture(pixels: Pixels, description: str) -> str:
    height, width = pixels.shape[:2]
    return f'<img src="{data_uri(pixels)}" alt="{escape(description)}" width="{width}" height="{height}">'


def paragraphs(lines: Iterable[str], style: str = "") -> str:
    return "".join(f'<p class="{style}">{escape(line)}</p>' for line in lines if line)


def words(entry: Entry, decision: Decision, analysis: Analysis, release: Release) -> dict[str, str]:
    """All that a decision can change, by where it goes."""
    name, decided = _name(entry, analysis.turn), _verdict(entry, decision) + _choice(decision)
    # Said beside the box that it was typed in, too.
    scale = paragraphs((flag.sentence for flag in analysis.flags if flag.code == "impossible_scale"), "review")
    if analysis.vcdr is None:
        nothing = paragraphs(["There is no reading. You can outline the photograph yourself."])
        headline = name + _no_reading(analysis.reason or "") + decided
        return {"headline": headline, "meaning": nothing, "measures": nothing}
    return {
        "headline": name + _headline(analysis) + decided,
        "meaning": charts.scale(analysis) + paragraphs([*wording.thresholds(release), wording.NOT_ASSESSED]),
        "measures": (scale or paragraphs([wording.scale(analysis)])) + _measures(analysis),
    }


def cannot_show(entry: Entry, why: str) -> str:
    rejected = paragraphs(["Rejected."] * (entry.verdict == "rejected"), "review")
    if entry.vcdr is None:
        return _name(entry) + _no_reading(why) + rejected
    return f"{_name(entry)}<h2>vCDR {RATIO.shown(entry.vcdr)}</h2>{paragraphs([why], 'review')}{rejected}"


def why_not_accept(entry: Entry) -> str:
    if entry.contested:
        return "Choose between the outlines first."
    return "There is no reading to accept. Outline the photograph yourself, or reject it." * (entry.vcdr is None)


def before_turning(entry: Entry, decision: Decision) -> str:
    question = "A turn measures the photograph again, which may undo that. Turn it?"
    return f"Accepted{_by(decision.author_of('verdict'))}. {question}" * (entry.verdict == "accepted")


def disagreement(case: Exhibit) -> str:
    if not (case.close_up and case.analysis.combined.disc):
        return ""
    band = picture(drawing.disagreement(case.close_up, case.analysis), "Where the two models disagree")
    return f'<div class="band">{band}<p>Hatched: where the two models draw the disc or the cup differently.</p></div>'


def model_caption(title: str, found: Segmentation) -> str:
    disc, cup = _part("disc", found.disc, found.disc_confidence), _part("cup", found.cup, found.cup_confidence)
    return f"<h3>{title}: {describe_vcdr(found)}</h3><p>{disc}<br>{cup}</p>"


def rival_lines(rivals: Iterable[Segmentation]) -> str:
    parts = (part for rival in rivals for part in (rival.disc, rival.cup) if part)
    return "".join(f'<polygon points="{" ".join(f"{x:.2f},{y:.2f}" for x, y in part.points)}"/>' for part in parts)


def comparison(first: Analysis, second: Analysis) -> str:
    difference, notes = wording.compare(first, second)
    return f'<div role="status"><h2>{difference}</h2>{paragraphs(notes, "review")}</div>'


def _name(entry: Entry, turn: int = 0) -> str:
    return f'<p><b class="name">{escape(entry.name)}</b>{f" <span class=turned>Turned {turn}°</span>" * bool(turn)}</p>'


def _by(author: Author) -> str:
    return f" by {author.name}" if author.name else ""


def _verdict(entry: Entry, decision: Decision) -> str:
    drawn = decision.author_of("outlines") if entry.corrected else Author()
    corrected = paragraphs([f"Corrected{_by(drawn)}."] * bool(drawn.name), "quiet")
    verdict = [f"{entry.verdict.title()}{_by(decision.author_of('verdict'))}."] if entry.verdict else []
    return corrected + paragraphs(verdict, "review" if entry.verdict == "rejected" else "quiet")


def _choice(decision: Decision) -> str:
    if not decision.rivals:
        return ""
    buttons = [f'<button data-does="choose">Keep those in colour{escape(_by(decision.author_of("outlines")))}</button>']
    for rival in decision.rivals:
        label = f"Use the white ones{_by(rival.by)}, {describe_vcdr(rival.outlines)}"
        buttons.append(f'<button data-does="choose" data-to="{escape(rival.by.look or "")}">{escape(label)}</button>')
    said = "<p><b>Two people corrected this photograph at once.</b> The outlines in colour count until you choose.</p>"
    return f'<div class="review">{said}<div class="row">{"".join(buttons)}</div></div>'


def _no_reading(reason: str) -> str:
    return f"<h2>No reading</h2>{paragraphs([reason])}"


def _headline(analysis: Analysis) -> str:
    about = paragraphs([f"{wording.eye(analysis)}. {wording.reading(analysis)}"])
    doubts = " ".join(flag.sentence for flag in analysis.flags)
    check = "<b>Check the outlines.</b> " * (analysis.status == "review")
    doubt = f'<p class="review">{check}{escape(doubts)}</p>' if doubts else ""
    return f"<h2>{wording.headline(analysis)}</h2>{about}{doubt}{paragraphs([wording.disc(analysis)], 'quiet')}"


def _measures(analysis: Analysis) -> str:
    cells = (map(escape, row) for row in wording.measures(analysis))
    rows = "".join('<tr><th scope="row">{}</th><td>{}</td></tr>'.format(*row) for row in cells)
    table = f'<h3>{wording.measures_title(analysis)}</h3><table class="measures">{rows}</table>'
    note = paragraphs([wording.ISNT_NOTE] * bool(analysis.correction))
    plot = f"<h3>{wording.RIM_PLOT}</h3>{charts.rim_plot(analysis)}{note}"
    return f'<div class="pair"><div>{table}</div><div>{plot}</div></div>'


def _part(name: str, outline: Outline | None, confidence: float | None) -> str:
    if not outline:
        return f"No {name} found"
    sure = "" if confidence is None else f", confidence {confidence:.2f}"
    return f'<span class="key {name}"></span>{name.title()} {vertical_diameter(outline).length:.0f} px tall{sure}'
