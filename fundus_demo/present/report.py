"""A one-page PDF report for one eye or both."""

from datetime import date
from pathlib import Path

from fundus_demo.present import charts, drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.present.sheet import Sheet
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
    sheet = Sheet("Optic disc and cup")
    sheet.say(f"{wording.RESEARCH_USE}. {date.today().isoformat()}. {wording.model(release)}")
    if len(cases) == 2:
        difference, notes = wording.compare(cases[0].analysis, cases[1].analysis)
        sheet.say(" ".join([f"{difference}.", *notes]), 11, bold=True)
    top = sheet.y + 4
    for place, case in enumerate(cases):
        sheet.column(place, top)
        _reading(sheet, case, across=len(cases))
        if len(cases) == 1:
            sheet.column(1, top)
        _measures(sheet, case)
    sheet.footnotes([f"{LEGEND} {wording.NOT_ASSESSED}", *wording.thresholds(release), wording.ISNT_NOTE])
    sheet.save(path)


def _reading(sheet: Sheet, case: Exhibit, across: int) -> None:
    analysis = case.analysis
    sheet.say(f"{wording.eye(analysis)}: {wording.headline(analysis)}", 14, bold=True)
    sheet.say(case.name)
    if analysis.turn:
        sheet.say(f"Turned {analysis.turn} degrees clockwise before it was measured.", 8)
    pictures = [case.overview.pixels, *([drawing.outlined(case.close_up, analysis.measured)] if case.close_up else [])]
    sheet.pictures(pictures, across)
    if analysis.vcdr is not None:
        sheet.chart(charts.scale(analysis, "black"))
        sheet.say(wording.reading(analysis))
    if analysis.reason:
        sheet.say(f"{'Check the outlines. ' * (analysis.status == 'review')}{analysis.reason}", 8, bold=True)
    sheet.ln(2)


def _measures(sheet: Sheet, case: Exhibit) -> None:
    analysis = case.analysis
    if not analysis.measures:
        return
    found = analysis.segmentations
    sheet.say(" ".join(f"{title}: {drawing.describe_vcdr(found[name])}." for name, title in MODEL_TITLES.items()))
    sheet.ln(2)
    sheet.say(wording.measures_title(analysis), bold=True)
    sheet.say(wording.scale(analysis))
    sheet.rows(wording.measures(analysis))
    sheet.ln(3)
    sheet.say(wording.RIM_PLOT, bold=True)
    sheet.chart(charts.rim_plot(analysis, "black"))
