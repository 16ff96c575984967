"""A one-page PDF report for one eye or both."""

import io
from datetime import date
from pathlib import Path

from fpdf import FPDF

from fundus_demo.core.geometry import Pixels
from fundus_demo.files.images import encode_image
from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.config import MODEL_TITLES, Release

# In millimetres, on A4.
MARGIN, COLUMN, GAP = 14, 87, 8
NOTES_TOP = 266
MAX_NAME = 90


def write_report(cases: list[Exhibit], release: Release, path: Path) -> None:
    pdf = FPDF()
    pdf.set_title("Optic disc and cup")
    pdf.set_margin(MARGIN)
    pdf.set_auto_page_break(False)
    pdf.c_margin = 0
    pdf.add_page()
    _write(pdf, "Optic disc and cup", 18, "B")
    _write(pdf, f"{wording.RESEARCH_USE}. {date.today().isoformat()}. {wording.model(release)}")
    if len(cases) == 2:
        difference, notes = wording.compare(cases[0].analysis, cases[1].analysis)
        _write(pdf, " ".join([f"{difference}.", *notes]), 11, "B")
    top = pdf.y + 4
    for place, case in enumerate(cases):
        _column(pdf, place, top)
        _reading(pdf, case, across=len(cases))
        if len(cases) == 1:
            _column(pdf, 1, top)
        _measures(pdf, case)
    pdf.set_margin(MARGIN)
    pdf.set_auto_page_break(False)
    pdf.set_xy(MARGIN, NOTES_TOP)
    for line in ("The disc's outline is solid, and the cup's dashed.", *wording.thresholds(release), wording.ISNT_NOTE):
        _write(pdf, line, 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    pdf.output(path)


def _column(pdf: FPDF, place: int, top: float) -> None:
    left = MARGIN + place * (COLUMN + GAP)
    pdf.set_left_margin(left)
    pdf.set_right_margin(pdf.w - left - COLUMN)
    pdf.set_xy(left, top)


def _reading(pdf: FPDF, case: Exhibit, across: int) -> None:
    analysis = case.analysis
    headline = "No reading" if analysis.vcdr is None else drawing.describe_vcdr(analysis.measured)
    _write(pdf, f"{wording.eye(analysis)}: {headline}", 14, "B")
    _write(pdf, _latin(case.name)[:MAX_NAME], 8)
    pictures = [case.overview.pixels, *([drawing.outlined(case.close_up, analysis.measured)] if case.close_up else [])]
    _pictures(pdf, pictures, across)
    if analysis.vcdr is not None:
        _chart(pdf, charts.scale(analysis, "black"))
        _write(pdf, wording.reading(analysis))
    if analysis.reason:
        _write(pdf, f"{'Check the outlines. ' * (analysis.status == 'review')}{analysis.reason}", 8, "B")
    pdf.ln(2)


def _measures(pdf: FPDF, case: Exhibit) -> None:
    if case.analysis.rim:
        found = case.analysis.segmentations
        models = (f"{title}: {drawing.describe_vcdr(found[name])}" for name, title in MODEL_TITLES.items())
        _write(pdf, ". ".join(models) + ".")
        with pdf.table(
            align="L", first_row_as_headings=False, borders_layout="HORIZONTAL_LINES", line_height=5
        ) as table:
            for measure in wording.measures(case.analysis):
                table.row(measure)
        pdf.ln(3)
        _write(pdf, wording.RIM_PLOT, 9, "B")
        _chart(pdf, charts.rim_plot(case.analysis, "black"))


def _pictures(pdf: FPDF, pictures: list[Pixels], across: int) -> None:
    step, top = (COLUMN + 2) / across, pdf.y + 1
    for place, picture in enumerate(pictures):
        row, column = divmod(place, across)
        pdf.image(encode_image(picture, ".jpg"), pdf.l_margin + column * step, top + row * step, step - 2, step - 2)
        pdf.set_y(top + (row + 1) * step)


def _chart(pdf: FPDF, svg: str) -> None:
    pdf.image(io.BytesIO(svg.encode()), x=pdf.l_margin, w=COLUMN)


def _write(pdf: FPDF, words: str, size: float = 9, style: str = "") -> None:
    pdf.set_font("Helvetica", style, size)
    pdf.multi_cell(0, size * 0.48, _latin(words), align="L", new_x="LMARGIN", new_y="NEXT")


def _latin(words: str) -> str:
    """A PDF's built-in fonts have Latin letters only; others are written as their codes."""
    return " ".join(words.split()).encode("latin-1", "backslashreplace").decode("latin-1")
