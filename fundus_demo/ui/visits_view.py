"""A series of visits as HTML. static/visits.js makes its buttons work."""

from html import escape

from fundus_demo.present.visits import charts as series_charts
from fundus_demo.present.visits import wording as series_wording
from fundus_demo.present.visits.series import Series, Step
from fundus_demo.ui.text import paragraphs, picture

VIEWS = {"beside": "Side by side", "swipe": "Swipe", "flicker": "Flicker", "outlines": "Outlines"}


def html(series: Series) -> str:
    latest = series.latest
    cautions = paragraphs(series_wording.cautions(series), "review")
    if not series.followed:
        finding = f'<div role="status">{_headline(series)}</div>'
        return f"<fundus-series>{finding}{cautions}{_table(series)}</fundus-series>"

    def of_each(parts: list[str]) -> str:
        """Only the chosen visit's part is shown."""
        return "".join(
            f'<div data-of="{step.number}"{" hidden" * (step is not latest)}>{part}</div>'
            for step, part in zip(series.followed, parts, strict=True)
        )

    later = series.followed
    options = "".join(f'<option value="{step.number}"{" selected" * (step is latest)}>{step.label}' for step in later)
    pictures = of_each([_picture(series, step) + series_charts.outlines(series, step) for step in later])
    views = "".join(f'<button class="plain" data-view="{name}">{words}</button>' for name, words in VIEWS.items())
    return f"""<fundus-series>
      <div role="status">{_headline(series)}</div>{cautions}
      <div class="row">
        <label{" hidden" * (len(later) == 1)}>Compare {series.baseline.label} with <select>{options}</select></label>
        {views}
      </div>
      <div class="viewer">
        <div class="earlier">{_picture(series, series.baseline)}</div>
        <div class="later">{pictures}</div>
        <input type="range" aria-label="Where the earlier picture gives way to the later">
        <p class="legend">{series_wording.OUTLINES_KEY}</p>
      </div>
      {_table(series)}
      <div class="pair">
        <div><h3>{series_wording.CHANGE_PLOT}</h3>{series_charts.change_plot(series)}</div>
        <div><h3>{series_wording.RIM_PLOT}</h3>{of_each([series_charts.rim_plot(step) for step in later])}</div>
      </div>
    </fundus-series>"""


def _headline(series: Series) -> str:
    heading, words = series_wording.headline(series)
    return f"<h2>{heading}</h2>{paragraphs([words, series_wording.trend(series)])}"


def _picture(series: Series, step: Step) -> str:
    return picture(series.picture(step), f"The disc, {step.label}") + f'<span class="when">{step.label}</span>'


def _table(series: Series) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in series_wording.HEADINGS)
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in series_wording.row(series, step)) for step in series.steps)
    body = "".join(f"<tr>{row}</tr>" for row in (head, *rows))
    return f'<div class="wide" tabindex="0"><table class="measures">{body}</table></div>'
