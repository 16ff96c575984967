"""A one-page PDF of the visits of one eye."""

import io
from datetime import date
from pathlib import Path

from fundus_demo.present import wording
from fundus_demo.present.pdf import COLUMN, Pdf
from fundus_demo.present.visits import charts as series_charts
from fundus_demo.present.visits import wording as series_wording
from fundus_demo.present.visits.series import Series, Step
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
    pdf = Pdf("One eye over time")
    pdf.say(f"{wording.RESEARCH_USE}. Printed {date.today().isoformat()}. {wording.model(release)}")
    latest = series_wording.latest(series)
    outcome, explanation = series_wording.finding(series, latest)
    pdf.ln(2)
    pdf.say(outcome, 14, bold=True)
    pdf.say(explanation)
    pdf.ln(2)
    pdf.rows([series_wording.HEADINGS, *map(series_wording.row, series.steps)], TABLE_SHARES)
    pdf.ln(2)
    for caution in series_wording.cautions(series):
        pdf.say(caution, 8, bold=True)
    if series.followed:
        _pictures(pdf, series)
        _charts(pdf, series, latest)
    pdf.footnotes(series_wording.NOTES)
    pdf.save(path)


def _pictures(pdf: Pdf, series: Series) -> None:
    steps = [series.baseline, *series.followed]
    across = min(max(len(steps), FEWEST_ACROSS), MOST_ACROSS)
    for start in range(0, len(steps), across):
        row = steps[start : start + across]
        pdf.pictures([series.picture(step) for step in row], across)
        pdf.set_font("Helvetica", "", 8)
        for place, step in enumerate(row):
            pdf.text(pdf.l_margin + place * (pdf.epw + 2) / across, pdf.y + 1.5, step.label)
        pdf.ln(3)


def _charts(pdf: Pdf, series: Series, latest: Step) -> None:
    span, top = f"{series.baseline.label} to {latest.label}", pdf.y + 2
    pdf.column(0, top)
    pdf.say(series_wording.CHANGE_PLOT, bold=True)
    pdf.chart(series_charts.change_plot(series))
    pdf.say(series_wording.SHIFT_PLOT, bold=True)
    pdf.chart(series_charts.shift_plot(series))
    pdf.say(series_wording.RIM_PLOT, bold=True)
    pdf.chart(series_charts.rim_plot(latest))
    pdf.column(1, top)
    pdf.say(f"Outlines, {span}", bold=True)
    corner = pdf.l_margin, pdf.y + 1
    pdf.pictures([series.picture(latest)], 1)
    pdf.image(io.BytesIO(series_charts.outlines(series, latest).encode()), *corner, COLUMN, COLUMN)
    pdf.say(series_wording.OUTLINES_KEY, 8)
    pdf.say(f"The rim's chart is also of {span}. Below zero, the rim has thinned.", 8)
