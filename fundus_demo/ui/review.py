"""The review screen: a study's list beside its photograph, on a results folder or on a visitor's uploads."""

from functools import partial
from html import escape

import gradio as gr

from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present import wording
from fundus_demo.present.visits.series import Series
from fundus_demo.study.entries import Query
from fundus_demo.study.study import Study
from fundus_demo.ui import downloads, parts, visits
from fundus_demo.ui.deciding import Subject
from fundus_demo.ui.desks import Place, Reviewers, Seat
from fundus_demo.ui.listing import DECISIONS, STATUSES
from fundus_demo.ui.parts import Line, case, element, script, words
from fundus_demo.ui.series import SeriesView
from fundus_demo.ui.views import Json

ORDERS = [("Doubtful first", "doubtful"), ("Highest vCDR", "vcdr"), ("By name", "name"), ("Random sample", "random")]
SHOWN = [("All", "all"), ("Not done yet", "undecided"), *((f"Only {name}", name) for name in (*STATUSES, *DECISIONS))]
LIST = """<div class="tally" role="status"></div>
<div role="listbox" aria-label="Photographs" tabindex="0"></div><div class="row pages"></div>"""
REVIEW = "document.querySelector('fundus-review')"


def review_page(study: Study, analyzer: Analyzer) -> gr.Blocks:
    """Whoever can open it can see and change the study, so give it a login if you mount it yourself."""
    reviewers = Reviewers(study, analyzer)
    with parts.blocks() as page:
        line = Line(reviewers)
        about = f"{wording.RESEARCH_USE}. Each decision is saved at once in the results folder, and stays there."
        words(f'<h1 class="reviewing">Review of {escape(study.home.name)}</h1><p>{about}</p>')
        screen(line, None, people=any(entry.person for entry in study.entries(Query(order="person"), limit=1)))
        words(f'<p class="quiet" id="model">{escape(wording.model(study.release))}</p>')
    return page


def screen(line: Line, place: Place | None, people: bool = False) -> None:
    with gr.Row(elem_classes="desk"):
        with gr.Column(scale=0, min_width=310, elem_id="list"):
            plain: Json = {"container": False, "interactive": True, "min_width": 120}
            search = gr.Textbox(
                label="Search",
                placeholder="Search",
                max_lines=1,
                html_attributes=gr.InputHTMLAttributes(autocomplete="off"),
                **plain,
            )
            with gr.Row():
                order = gr.Dropdown(
                    ORDERS + [("By person", "person")] * people, label="Sort", filterable=False, **plain
                )
                only = gr.Dropdown(SHOWN, label="Show", filterable=False, **plain)
            listed = element("fundus-review", LIST, f'place="{place}"' * bool(place))
        with gr.Column(min_width=300), case(line, "many", "reviewing") as photograph:
            if people:
                _history(line, photograph)

    controls = [search, order, only]
    for changed in (search.change, order.input, only.input):
        script(changed, f"(...query) => void {REVIEW}.filter(...query)", controls)
    script(listed.change, f"() => Object.values({REVIEW}.query)", None, controls)

    with gr.Row(elem_classes="exports"):
        line.download("Download CSV", partial(downloads.results, place=place))
        if place:
            line.download("Download CSV and masks", partial(downloads.everything, place=place))
        if people:
            line.download("Download eyes.csv", downloads.eyes)
            line.download("Download people.csv", downloads.people)
        line.download("Download summary", partial(downloads.summary, place=place))
        if not place:
            line.download("Download corrections", downloads.corrections)


def _history(line: Line, photograph: gr.HTML) -> None:
    """It is worked out only while it is open."""

    def find(seat: Seat, subject: Json | None) -> Series | str:
        return visits.history(seat.study, Subject(**subject).entry(seat.study)) if subject else ""

    with gr.Accordion("This eye over time", open=False) as panel, gr.Column(elem_id="history"):
        series = SeriesView(line, find, "fundus.photographOf('many').subject")
        series.add_details()
    series.follows(partial(gr.on, [panel.expand, photograph.edit]))
