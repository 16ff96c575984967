"""A one-page PDF of the visits of one eye."""

import io
from datetime import date
from pathlib import Path

from fundus_demo.present import series_charts, series_wording, wording
from fundus_demo.present.series import Series, Step
from fundus_demo.present.sheet import COLUMN, Sheet
from fundus_demo.release.config import Release

TABLE_SHARES = 11, 23, 10, 14, 15, 27
FEWEST_ACROSS, MOST_ACROSS = 4, 6


def write_series_report(series: Series, release: Release, path: Path) -> None:
    """Write the outcome, a row and an aligned picture for each visit, and the charts.

    Args:
        series: The visits.
        release: The model that read them, which the page names.
        path: It is replaced if it exists.

    Example:
        >>> write_series_report(series, analyzer.release, Path("visits.pdf"))
    """
    sheet = Sheet("One eye over time")
    sheet.say(f"{wording.RESEARCH_USE}. Printed {date.today().isoformat()}. {wording.model(release)}")
    latest = series_wording.latest(series)
    outcome, explanation = series_wording.finding(series, latest)
    sheet.ln(2)
    sheet.say(outcome, 14, bold=True)
    sheet.say(explanation)
    sheet.ln(2)
    sheet.rows([series_wording.HEADINGS, *map(series_wording.row, series.steps)], TABLE_SHARES)
    sheet.ln(2)
    for caution in series_wording.cautions(series):
        sheet.say(caution, 8, bold=True)
    if series.followed:
        _pictures(sheet, series)
        _charts(sheet, series, latest)
    sheet.footnotes(series_wording.NOTES)
    sheet.save(path)


def _pictures(sheet: Sheet, series: Series) -> None:
    steps = [series.baseline, *series.followed]
    across = min(max(len(steps), FEWEST_ACROSS), MOST_ACROSS)
    for start in range(0, len(steps), across):
        row = steps[start : start + across]
        sheet.pictures([series.picture(step) for step in row], across)
        sheet.set_font("Helvetica", "", 8)
        for place, step in enumerate(row):
            sheet.text(sheet.l_margin + place * (sheet.epw + 2) / across, sheet.y + 1.5, step.label)
        sheet.ln(3)


def _charts(sheet: Sheet, series: Series, latest: Step) -> None:
    span, top = f"{series.baseline.label} to {latest.label}", sheet.y + 2
    sheet.column(0, top)
    sheet.say(series_wording.CHANGE_PLOT, bold=True)
    sheet.chart(series_charts.change_plot(series, "black"))
    sheet.say(series_wording.SHIFT_PLOT, bold=True)
    sheet.chart(series_charts.shift_plot(series, "black"))
    sheet.say(series_wording.RIM_PLOT, bold=True)
    sheet.chart(series_charts.rim_plot(latest, "black"))
    sheet.column(1, top)
    sheet.say(f"Outlines, {span}", bold=True)
    corner = sheet.l_margin, sheet.y + 1
    sheet.pictures([series.picture(latest)], 1)
    sheet.image(io.BytesIO(series_charts.outlines(series, latest).encode()), *corner, COLUMN, COLUMN)
    sheet.say(series_wording.OUTLINES_KEY, 8)
    sheet.say(f"The rim's chart is also of {span}. Below zero, the rim has thinned.", 8)
