"""A one-page PDF report for one eye or both."""

from datetime import date
from pathlib import Path

from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.present.pdf import Pdf
from fundus_demo.release.config import MODEL_TITLES, Release

LEGEND = "The disc's outline is solid, and the cup's dashed."


def write_report(cases: list[Exhibit], release: Release, path: Path) -> None:
    """Write the PDF of one photograph, or of two side by side with their difference.

    Args:
        cases: One or two.
        release: The model that read them, which the page names.
        path: It is replaced if it exists.

    Example:
        >>> write_report([Exhibit.open(analyzer, Path("eye.jpg"))], analyzer.release, Path("eye.pdf"))
    """
    pdf = Pdf("Optic disc and cup")
    pdf.say(f"{wording.RESEARCH_USE}. {date.today().isoformat()}. {wording.model(release)}")
    if len(cases) == 2:
        difference, notes = wording.compare(cases[0].analysis, cases[1].analysis)
        pdf.say(" ".join([f"{difference}.", *notes]), 11, bold=True)
    top = pdf.y + 4
    for place, case in enumerate(cases):
        pdf.column(place, top)
        _reading(pdf, case, across=len(cases))
        if len(cases) == 1:
            pdf.column(1, top)
        _measures(pdf, case)
    pdf.footnotes([f"{LEGEND} {wording.NOT_ASSESSED}", *wording.thresholds(release), wording.ISNT_NOTE])
    pdf.save(path)


def _reading(pdf: Pdf, case: Exhibit, across: int) -> None:
    analysis = case.analysis
    pdf.say(f"{wording.eye(analysis)}: {wording.headline(analysis)}", 14, bold=True)
    pdf.say(case.name)
    if analysis.turn:
        pdf.say(f"Turned {analysis.turn} degrees clockwise before it was measured.", 8)
    pictures = [case.overview.pixels, *([drawing.outlined(case.close_up, analysis.measured)] if case.close_up else [])]
    pdf.pictures(pictures, across)
    if analysis.vcdr is not None:
        pdf.chart(charts.scale(analysis))
        pdf.say(wording.reading(analysis))
    if analysis.reason:
        pdf.say(f"{'Check the outlines. ' * (analysis.status == 'review')}{analysis.reason}", 8, bold=True)
    pdf.ln(2)


def _measures(pdf: Pdf, case: Exhibit) -> None:
    analysis = case.analysis
    if not analysis.measures:
        return
    found = analysis.segmentations
    pdf.say(" ".join(f"{title}: {drawing.describe_vcdr(found[name])}." for name, title in MODEL_TITLES.items()))
    pdf.ln(2)
    pdf.say(wording.measures_title(analysis), bold=True)
    pdf.say(wording.scale(analysis))
    pdf.rows(wording.measures(analysis))
    pdf.ln(3)
    pdf.say(wording.RIM_PLOT, bold=True)
    pdf.chart(charts.rim_plot(analysis))
