"""A one-page PDF report for one eye or both."""

from pathlib import Path

from fundus_demo.pipeline.canvas import describe_vcdr, outlined
from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.present.pdf import NOTE_SIZE, Pdf
from fundus_demo.release.config import MODEL_TITLES, Release

LEGEND = "The disc's outline is solid, and the cup's dashed. A cross marks the fovea where it is seen."
# As if facing the patient.
FROM_THE_LEFT = ("right", "unknown", "left")


def write_report(cases: list[Exhibit], release: Release, path: Path) -> None:
    """Write the PDF of one photograph, or of two side by side with their difference.

    Args:
        cases: One or two.
        release: The model that read them, which the page names.
        path: It is replaced if it exists.

    Example:
        >>> write_report([Exhibit.open(analyzer, Path("eye.jpg"))], analyzer.release, Path("eye.pdf"))
    """
    cases = sorted(cases, key=lambda case: FROM_THE_LEFT.index(case.analysis.eye))
    pdf = Pdf("Optic disc and cup", wording.person(case.person for case in cases), wording.printed(release))
    if both := len(cases) == 2:
        difference, notes = wording.compare(cases[0].analysis, cases[1].analysis)
        pdf.say(" ".join([f"{difference}.", *notes]), 11, bold=True)
    pdf.ln(2)
    top = pdf.y
    for place, case in enumerate(cases):
        if both:
            pdf.column(place, top)
        _close_ups(pdf, case)
        pdf.column(place, below := pdf.y)
        _reading(pdf, case)
        if not both:
            pdf.column(1, below)
        _measures(pdf, case)
    of_own_outlines = [wording.ISNT_NOTE] * any(case.analysis.correction for case in cases)
    pdf.footnotes([f"{LEGEND} {wording.NOT_ASSESSED}", " ".join(wording.thresholds(release)), *of_own_outlines])
    pdf.save(path)


def _close_ups(pdf: Pdf, case: Exhibit) -> None:
    """One is unmarked, since the lines cover the very edge that is to be judged."""
    analysis = case.analysis
    pdf.say(f"{wording.eye(analysis)}: {wording.headline(analysis)}", 14, bold=True)
    pdf.say(case.name + f", taken {case.date}" * bool(case.date))
    if analysis.turn:
        pdf.say(f"Turned {analysis.turn} degrees clockwise before it was measured.", NOTE_SIZE)
    if analysis.reason:
        pdf.say(f"{'Check the outlines. ' * (analysis.status == 'review')}{analysis.reason}", NOTE_SIZE, bold=True)
    if case.close_up:
        pdf.pictures([case.close_up.pixels, outlined(case.close_up, analysis.measured)], 2)


def _reading(pdf: Pdf, case: Exhibit) -> None:
    analysis, whole = case.analysis, drawing.with_fovea(case.overview, case.analysis)
    if analysis.vcdr is None:
        return pdf.pictures([whole], 1)
    models = (f"{title}: {describe_vcdr(analysis.segmentations[name])}." for name, title in MODEL_TITLES.items())
    pdf.beside(whole, [" ".join([wording.reading(analysis), *models]), wording.disc(analysis)])
    pdf.chart(charts.scale(analysis))
    pdf.say(wording.RIM_PLOT, bold=True)
    pdf.chart(charts.rim_plot(analysis))
    pdf.ln(2)


def _measures(pdf: Pdf, case: Exhibit) -> None:
    if case.analysis.measures:
        pdf.say(wording.measures_title(case.analysis), bold=True)
        pdf.say(wording.scale(case.analysis))
        pdf.rows(wording.measures(case.analysis))
