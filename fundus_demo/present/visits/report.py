"""A one-page PDF of the visits of one eye."""

import io
from pathlib import Path

from fundus_demo.present import wording
from fundus_demo.present.pdf import COLUMN, NOTE_SIZE, Pdf
from fundus_demo.present.visits import charts
from fundus_demo.present.visits import wording as words
from fundus_demo.present.visits.series import MAX_VISITS, Series, Step
from fundus_demo.release.config import Release

TABLE_SHARES = 12, 27, 15, 9, 8, 29
FEWEST_ACROSS, MOST_ACROSS = 3, 6


def write_series_report(series: Series, release: Release, path: Path, person: str | None = None) -> None:
    """Write the eye's verdict, a row and an aligned picture for each visit, and the charts.

    Args:
        series: The visits.
        release: The model that read them, which the page names.
        path: It is replaced if it exists.
        person: A name or a number. Without one there is a line to write it on.

    Example:
        >>> write_series_report(series, analyzer.release, Path("visits.pdf"))
    """
    pdf = Pdf("One eye over time", wording.person([person]), wording.printed(release))
    heading, paragraph = words.headline(series)
    pdf.ln(2)
    pdf.say(heading, 14, bold=True)
    pdf.say(paragraph)
    pdf.say(words.trend(series))
    pdf.ln(2)
    pdf.rows([words.HEADINGS, *(words.row(series, step) for step in series.steps)], TABLE_SHARES)
    pdf.ln(2)
    for caution in words.cautions(series):
        pdf.say(caution, NOTE_SIZE, bold=True)
    if series.latest:
        steps = [series.baseline, *series.followed[1 - MAX_VISITS :]]
        across = min(max(len(steps), FEWEST_ACROSS), MOST_ACROSS)
        pdf.pictures([series.picture(step) for step in steps], across, [step.label for step in steps])
        _charts(pdf, series, series.latest)
    pdf.footnotes(words.notes(release))
    pdf.save(path)


def _charts(pdf: Pdf, series: Series, latest: Step) -> None:
    span, top = f"{series.baseline.label} to {latest.label}", pdf.y + 2
    pdf.column(0, top)
    for title, chart, key in (
        (words.CHANGE_PLOT, charts.change_plot(series), words.CHANGE_KEY),
        (f"Change in the rim's width, {span}", charts.rim_plot(latest), words.RIM_KEY),
    ):
        pdf.say(title, bold=True)
        pdf.chart(chart)
        pdf.say(key, NOTE_SIZE)
        pdf.ln(2)
    pdf.column(1, top)
    pdf.say(f"Outlines, {span}", bold=True)
    corner = pdf.l_margin, pdf.y + 1
    pdf.pictures([series.picture(latest)], 1)
    pdf.image(io.BytesIO(charts.outlines(series, latest).encode()), *corner, COLUMN, COLUMN)
    pdf.say(words.OUTLINES_KEY, NOTE_SIZE)
