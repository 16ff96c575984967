"""The page's layout. Gradio holds the tabs and the endpoint; the elements in static/ fill the tabs from the study."""

import os
from html import escape
from typing import Any, get_args

import gradio as gr

from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Turn
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present import wording
from fundus_demo.release.config import Release
from fundus_demo.study.entries import Query
from fundus_demo.study.study import Study
from fundus_demo.ui import visits
from fundus_demo.ui.storage import KEEP_SECONDS
from fundus_demo.ui.text import DECISIONS, STATUSES
from fundus_demo.ui.uploads import MAX_FILES

MAX_WAITING = 64
HEADER = (
    "<h1>Optic disc and cup</h1>"
    f"<p>{wording.RESEARCH_USE}: it measures the vertical cup-to-disc ratio (vCDR) in a fundus photograph.</p>"
)
ON_A_SPACE = (
    '<p class="review" id="privacy"><b>Your photograph is sent to the Hugging Face server that runs this Space,</b> '
    "which deletes it within an hour of your leaving. Upload nothing that identifies a patient.</p>"
)
KEPT = (
    f'<fundus-memory><p class="quiet">Your photographs and corrections are kept while this page is open, and for '
    f"{KEEP_SECONDS // 60} minutes after, unless the server stops. Download what you need.</p>"
    '<button class="plain">Delete them now</button></fundus-memory>'
)
BOTH = (
    '<fundus-both hidden><div id="comparison" role="status"></div>'
    '<button class="plain">Download the report of both eyes</button></fundus-both>'
)
ORDERS = {"doubtful": "Doubtful first", "vcdr": "Highest vCDR", "name": "By name", "random": "Random sample"}
SHOWN = {"": "All", "undecided": "Not done yet"} | {name: f"Only {name}" for name in (*STATUSES, *DECISIONS)}


def visitors_page(analyzer: Analyzer) -> gr.Blocks:
    example = '<button class="plain example">Try the example</button>'
    pair = "".join(_eye(place, f"{place.title()} eye") for place in ("first", "second"))
    drop = (
        f'<fundus-drop place="many" multiple label="Up to {MAX_FILES} photographs">'
        '<button class="plain remove when-filled">Remove all</button></fundus-drop>'
    )
    exports = {"results": "Download CSV", "everything": "Download CSV and masks", "summary": "Download summary"}
    tabs = {
        "one": ("One eye", _eye("one", "Colour fundus photograph", example, "models")),
        "both": ("Both eyes", f'{BOTH}<div class="pair eyes">{pair}</div>'),
        "visits": ("Visits", visits.HTML),
        "many": ("Many photographs", _review(ORDERS, exports, 'place="many"', drop)),
    }
    with _blocks() as page:
        _html(HEADER + ON_A_SPACE * bool(os.environ.get("SPACE_ID")))
        for name, (title, markup) in tabs.items():
            with gr.Tab(title, elem_id=name):
                _html(markup)
        _html(KEPT + _model(analyzer.release))
        _add_endpoint(analyzer)
    return page.queue(max_size=MAX_WAITING, default_concurrency_limit=2)


def review_page(study: Study) -> gr.Blocks:
    people = any(entry.person for entry in study.entries(Query(order="person"), limit=1))
    orders = ORDERS | {"person": "By person"} if people else ORDERS
    exports = {"results": "Download CSV", "eyes": "Download eyes.csv" * people, "summary": "Download summary"}
    with _blocks() as page:
        about = f"{wording.RESEARCH_USE}. Each decision is saved at once in the results folder, and stays there."
        _html(f'<h1 class="reviewing">Review of {escape(study.home.name)}</h1><p>{about}</p>')
        _html(_review(orders, exports) + visits.HISTORY * people + _model(study.release))
    return page


def _blocks() -> gr.Blocks:
    page = gr.Blocks(title="fundus-demo", analytics_enabled=False)
    # A page that knows itself for a Space adds Hugging Face's banner, which fetches fonts from Google.
    page.space_id = None
    return page


def _html(markup: str) -> None:
    # As a value: a template would evaluate whatever a folder's name holds.
    gr.HTML(f'<div class="fundus">{markup}</div>', js_on_load=None, apply_default_css=False)


def _model(release: Release) -> str:
    return f'<p class="quiet" id="model">{escape(wording.model(release))}</p>'


def _eye(place: str, label: str, button: str = "", attributes: str = "") -> str:
    remove = '<button class="plain remove">Remove</button>'
    drop = f'<fundus-drop place="{place}" label="{label}">{button}{remove}</fundus-drop>'
    return f'<fundus-eye id="{place}-eye">{drop}<fundus-photograph {attributes}></fundus-photograph></fundus-eye>'


def _review(orders: dict[str, str], exports: dict[str, str], attributes: str = "", drop: str = "") -> str:
    def choice(name: str, label: str, options: dict[str, str]) -> str:
        listed = "".join(f'<option value="{value}">{words}</option>' for value, words in options.items())
        return f'<select name="{name}" aria-label="{label}">{listed}</select>'

    downloads = "".join(
        f'<button class="plain" data-export="{kind}">{words}</button>' for kind, words in exports.items() if words
    )
    return f"""<fundus-review {attributes}>{drop}
      <div class="desk when-filled">
        <div>
          <p class="tally" role="status"></p><progress aria-label="Done"></progress>
          <form>
            <input type="search" name="search" placeholder="Search" aria-label="Search" autocomplete="off">
            {choice("order", "Sort", orders)}{choice("only", "Show", SHOWN)}
          </form>
          <div role="listbox" aria-label="Photographs" tabindex="0"></div>
          <div class="row">
            <span class="quiet range"></span>
            <button class="plain" data-page="-1">Earlier</button><button class="plain" data-page="1">Later</button>
          </div>
        </div>
        <fundus-photograph><div class="row">
          <button class="plain" data-verdict="accepted">Accept<kbd>A</kbd></button>
          <button class="plain" data-verdict="rejected">Reject<kbd>R</kbd></button>
          <button class="plain" data-move="-1" aria-label="Previous photograph">←</button>
          <button class="plain" data-move="1" aria-label="Next photograph">→</button>
        </div></fundus-photograph>
      </div>
      <div class="row exports when-filled">
        {downloads}<button class="plain" data-export="corrections">Download corrections to train on</button>
      </div>
    </fundus-review>"""


def _add_endpoint(analyzer: Analyzer) -> None:
    def analyze(path: str | None, turn: Turn = 0) -> dict[str, Any]:
        """Measure one fundus photograph, turned clockwise by `turn` degrees; the answer has results.csv's columns."""
        try:
            if turn not in get_args(Turn):
                raise FundusError("turn is 0, 90, 180 or 270.")
            return analyzer.analyze(path or b"", turn=turn).to_dict()
        except FundusError as error:
            raise gr.Error(escape(str(error)), print_exception=False) from error

    # A file, not an image: gr.Image opens uploads itself, cannot read DICOM, and fails without saying why.
    inputs = [gr.File(label="Photograph", visible=False), gr.Number(0, label="Turn", precision=0, visible=False)]
    gr.Button(visible=False).click(analyze, inputs, gr.JSON(visible=False), api_name="analyze")
