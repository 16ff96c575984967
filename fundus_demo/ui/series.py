"""The visits of one eye, as the Visits tab and the review screen show them."""

from collections.abc import Callable
from html import escape
from typing import Any

import gradio as gr

from fundus_demo.core.errors import FundusError
from fundus_demo.present.visits import charts, wording
from fundus_demo.present.visits.series import Series, Step
from fundus_demo.ui.desks import Seat
from fundus_demo.ui.parts import Line, image, inline, words
from fundus_demo.ui.text import paragraphs, picture


class SeriesView:
    """The eye's verdict, and any later visit beside the baseline. `find` gives a series, or why there is none."""

    def __init__(self, line: Line, find: Callable[[Seat, Any], Series | str], given: str = "null") -> None:
        self.line, self.find, self.given = line, find, given
        self.verdict = words(style="verdict")

    def add_details(self) -> None:
        with gr.Column(elem_classes="series"):
            self.table = words()
            self.visit = gr.Dropdown([], label="Compare the baseline with", filterable=False, interactive=True)
            self.finding = words(style="finding")
            with gr.Tabs(elem_classes="views", overflow_behavior="wrap"):
                with gr.Tab("Side by side"), gr.Row():
                    self.pair = [image(f"The {which} visit", min_width=120) for which in ("baseline", "later")]
                with gr.Tab("Swipe"):
                    self.swipe = gr.ImageSlider(
                        label="Baseline and later visit",
                        show_label=False,
                        interactive=False,
                        buttons=[],
                        elem_classes="square",
                    )
                with gr.Tab("Flicker"):
                    self.flicker = words(style="square")
                with gr.Tab("Outlines"):
                    self.outlines = words(style="square")
            self.charts = words()
        self.follows(self.visit.input, self.visit)

    def follows(self, event: Callable[..., Any], *chosen: gr.Dropdown) -> None:
        """Without a chosen visit, the latest is shown."""
        outputs = [self.verdict, self.table, self.visit, self.finding, *self.pair, self.swipe, self.flicker]
        outputs += [self.outlines, self.charts]
        options: dict[str, Any] = {
            "given": f"[{self.given}, ...values.slice(1)]",
            "trigger_mode": "always_last",
            "patient": True,
        }
        self.line.on(event, self._shown, [self.line.ticket, *chosen], outputs, show_progress_on=self.verdict, **options)

    def _shown(self, seat: Seat, about: Any, number: int | None = None) -> list[Any]:
        nothing = [gr.update(choices=[], value=None), "", None, None, None, "", "", ""]
        try:
            series = self.find(seat, about)
        except FundusError as error:  # or the last eye's visits would stay under this photograph
            series = str(error)
        if isinstance(series, str):
            return [paragraphs([series]), "", *nothing]
        heading, figures = wording.headline(series)
        said = paragraphs([figures, wording.trend(series)]) + paragraphs(wording.cautions(series), "review")
        told = [f'<div role="status"><h2>{escape(heading)}</h2>{said}</div>', _table(series)]
        if not (step := next((step for step in series.followed if step.number == number), series.latest)):
            return [*told, *nothing]
        both = series.baseline, step
        pictures = [series.picture(each) for each in both]
        earlier, later = (
            f'<div>{picture(pixels, f"The disc, {each.label}")}<span class="when">{escape(each.label)}</span></div>'
            for pixels, each in zip(pictures, both, strict=True)
        )
        pair = list(map(inline, pictures))
        return [
            *told,
            gr.update(
                choices=[(f"{each.label}, {each.shot.name}", each.number) for each in series.followed],
                value=step.number,
            ),
            paragraphs([wording.finding(series, step)])
            + paragraphs([f"Left: {both[0].label}. Right: {step.label}."], "quiet"),
            *pair,
            pair,
            f'<div class="stack flicker">{earlier}{later}</div>',
            f'<div class="stack">{later}{charts.outlines(series, step)}</div>{paragraphs([wording.OUTLINES_KEY])}',
            _charts(series, step) + paragraphs(wording.notes(seat.study.release), "quiet"),
        ]


def _table(series: Series) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in wording.HEADINGS)
    rows = (
        "".join(
            f'<td data-heading="{heading}">{escape(cell)}</td>'
            for heading, cell in zip(wording.HEADINGS, wording.row(series, step), strict=True)
        )
        for step in series.steps
    )
    return f'<table class="measures visits">{"".join(f"<tr>{row}</tr>" for row in (head, *rows))}</table>'


def _charts(series: Series, step: Step) -> str:
    plots = (
        (wording.CHANGE_PLOT, charts.change_plot(series), wording.CHANGE_KEY),
        (wording.RIM_PLOT, charts.rim_plot(step), wording.RIM_KEY),
    )
    panels = (f"<div><h3>{title}</h3>{plot}{paragraphs([key], 'quiet')}</div>" for title, plot, key in plots)
    return f'<div class="pair">{"".join(panels)}</div>'
