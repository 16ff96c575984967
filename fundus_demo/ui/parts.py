"""The page's own components, and the few ways in which Gradio's are joined to them. The scripts are in static/."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels
from fundus_demo.pipeline.canvas import CUP_COLOUR, DISC_COLOUR
from fundus_demo.ui import calls, downloads, text, uploads
from fundus_demo.ui.deciding import Subject
from fundus_demo.ui.desks import Desks, Place, Seat
from fundus_demo.ui.downloads import Download
from fundus_demo.ui.views import Json, view

STATIC = Path(__file__).with_name("static")
# What the `js` of an event may use, as `fundus.NAME`.
SHARED = "allSent, announce, ask, keep, lastTab, photographOf, remove, save, say"
CONNECT = """const own = element.firstElementChild;
customElements.whenDefined(own.localName).then(() => own.connect({props, server, trigger, watch}));"""
# An event of the page's own: no part of the API, and with values as the browser has them, so pictures can go inline.
OWN: dict[str, Any] = {"api_visibility": "private", "preprocess": False, "postprocess": False, "queue": False}
EYES = [("As the file or the picture says", "unknown"), ("Right (OD)", "right"), ("Left (OS)", "left")]


@contextmanager
def blocks() -> Iterator[gr.Blocks]:
    # Gradio would keep each run's files and answers in the browser, where "Delete them now" does not reach.
    os.environ.setdefault("GRADIO_RUN_HISTORY", "False")
    with gr.Blocks(title="fundus-demo", analytics_enabled=False, fill_width=True) as page, gr.Column(elem_id="page"):
        yield page


def words(html: str = "", style: str = "", **options: Any) -> gr.HTML:
    """As a value, since a template would evaluate whatever a file's name holds."""
    return gr.HTML(html, js_on_load=None, apply_default_css=False, elem_classes=["fundus", *style.split()], **options)


def element(tag: str, markup: str = "", attributes: str = "", **options: Any) -> gr.HTML:
    """One of the elements that static/ defines."""
    template = f"<{tag} {attributes}>{markup}</{tag}>"
    return gr.HTML(
        html_template=template, js_on_load=CONNECT, apply_default_css=False, elem_classes="fundus", **options
    )


def image(label: str, **options: Any) -> gr.Image:
    return gr.Image(label=label, alt_text=label, show_label=False, interactive=False, buttons=["fullscreen"], **options)


def inline(pixels: Pixels) -> Json:
    """A gr.Image's value that is no file on the server."""
    return {"url": text.data_uri(pixels)}


def button(label: str, style: str = "") -> gr.Button:
    return gr.Button(label, size="md", scale=0, min_width=0, elem_classes=["action", *style.split()])


def script(event: Callable[..., Any], js: str, inputs: Any = None, outputs: Any = None) -> None:
    """Runs in the browser alone."""
    event(None, inputs, outputs, js=js, api_visibility="private", trigger_mode="multiple", show_progress="hidden")


class Line:
    """The page's line to its desk. It carries the scripts and the styles, so that a page has them however it is run."""

    def __init__(self, desks: Desks) -> None:
        def answer(call: Json) -> Json:
            return calls.answer(desks, call)

        def admit(knock: gr.EventData, request: gr.Request) -> Json:
            return desks.admit(str(knock.visitor or request.session_hash), request.username)

        self.desks = desks
        self.ticket = element("fundus-desk", head=_head(), server_functions=[answer], elem_id="line")
        self.ticket.submit(admit, None, self.ticket, show_progress="hidden", **OWN)
        self.notes: list[gr.HTML] = []

    def on(
        self,
        event: Callable[..., Any],
        handler: Callable[..., Any],
        inputs: list[Any],
        outputs: Any,
        given: str = "values",
        patient: bool = False,
        **options: Any,
    ) -> Any:
        """Calls `handler(seat, *inputs)` once every decision is saved.

        Args:
            given: A script that stands for the inputs' `values`. It is read at once, and not after the wait.
            patient: Wait for a connection first. Gradio reloads the page after an event that finds none.
        """

        def call(ticket: str, *values: Any) -> Any:
            try:
                return handler(self.desks.seat(ticket), *values)
            except FundusError as error:
                raise gr.Error(escape(str(error)), print_exception=False) from error

        wait = "await fundus.ask('here'), " * patient
        js = f"async (_, ...values) => (values = {given}, {wait}[await fundus.allSent(), ...values])"
        running = event(call, [self.ticket, *inputs], outputs, js=js, **OWN | options)
        if not options.get("queue"):  # Gradio shows only a queued event's error
            script(running.failure, "() => void fundus.say('That did not work. Try again.')")
        return running

    def download(self, label: str, make: Callable[..., Download], of: str | None = None) -> None:
        """A button for the file that `make(desk)` gives, or `make(desk, entry)` for the photograph of that name."""

        def made(seat: Seat, subject: Json | None) -> Json:
            about = [Subject(**subject).entry(seat.study)] if subject else []
            return make(seat.desk, *about).made(seat.desk)

        link = gr.DownloadButton(label, size="md", scale=0, min_width=0, elem_classes="action")
        given = f"[fundus.photographOf('{of}').subject]" if of else "[null]"
        ready = self.on(link.click, made, [self.ticket], link, given=given, patient=True, queue=True)
        script(ready.success, "(file) => (fundus.save(file), null)", link, link)


class Drop:
    """A box for files, beside its buttons, and a note on any file that was not added."""

    def __init__(self, line: Line, place: Place, label: str, example: bool = False) -> None:
        self.line, self.place = line, place
        with gr.Row(elem_classes="intake"):
            self.files = gr.File(
                label=label, file_count="multiple", elem_id=f"{place}-drop", elem_classes="drop", min_width=240
            )
            with gr.Row(elem_classes="beside"):
                if example:
                    gr.set_static_paths([uploads.EXAMPLE])
                    self.example = gr.Examples(
                        [[[str(uploads.EXAMPLE)]]],
                        self.files,
                        example_labels=["Try the example"],
                        elem_id="example",
                        api_visibility="private",
                        cache_examples=False,
                    )
                if place == "many":  # drops.js hands its files to the box, under their paths
                    gr.UploadButton(
                        "Choose a folder", file_count="directory", size="md", min_width=0, elem_classes="action"
                    )
                remove = button("Remove" if place in uploads.FILLED else "Remove all", "remove")
        self.note = words(elem_id=f"{place}-note")
        line.notes.append(self.note)
        script(remove.click, f"async () => (await fundus.remove({{place: '{place}'}}), '')", None, self.note)

    def feeds(self, photograph: gr.HTML, *events: Callable[..., Any]) -> None:
        """Its one photograph opens with the answer to the upload."""

        def measure(seat: Seat, files: list[Json]) -> tuple[None, str, Json | None]:
            notes = uploads.take(seat, self.place, files)
            return None, _note(notes), view(seat, self.place)

        for event in (self.files.upload, *events):
            done = self.line.on(
                event, measure, [self.files], [self.files, self.note, photograph], show_progress="hidden"
            )
            self._after(done)

    def fills_a_list(self) -> None:
        def measure(seat: Seat, files: list[Json]) -> tuple[None, str]:
            return None, _note(
                uploads.take(
                    seat, self.place, files, lambda all: gr.Progress().tqdm(all, "Measuring", unit="photographs")
                )
            )

        outputs = [self.files, self.note]
        done = self.line.on(
            self.files.upload,
            measure,
            [self.files],
            outputs,
            queue=True,
            concurrency_limit=8,
            show_progress_on=self.files,
        )
        self._after(done)

    def _after(self, measuring: Any) -> None:
        script(measuring.success, "() => fundus.announce('files')")
        script(measuring.failure, "() => (fundus.announce('files'), null)", None, self.files)


@contextmanager
def case(line: Line, name: str, attributes: str = "") -> Iterator[gr.HTML]:
    """A photograph to correct, then whatever the caller adds, then its panels and its downloads."""
    own = f"fundus.photographOf('{name}')"
    with gr.Column(elem_id=f"{name}-case", elem_classes="case"):
        markup = (STATIC / "photograph.html").read_text(encoding="utf-8")
        photograph = element("fundus-photograph", markup, f'{attributes} tabindex="-1" hidden')
        with gr.Column(elem_classes="below"):
            yield photograph
            with gr.Accordion("What the number means", open=False):
                meaning = words()
            with gr.Accordion("Measures and rim", open=False):
                with gr.Row():
                    eye = gr.Dropdown(
                        EYES, value="unknown", label="Eye", filterable=False, elem_classes="eye", interactive=True
                    )
                    scale = gr.Textbox(
                        label="Millimetres per pixel",
                        placeholder="0.006, or 6 µm",
                        max_length=100,
                        max_lines=1,
                        elem_classes="scale",
                        interactive=True,
                    )
                measures = words()
            with gr.Row():
                line.download("Download report", downloads.report, name)
                line.download("Download masks", downloads.masks, name)
    script(photograph.change, f"() => {own}.panels", None, [meaning, measures, eye, scale])
    script(eye.input, f"(eye) => {own}.chose(eye)", eye)  # a list's input fires whenever it loses the focus
    script(scale.submit, f"() => {own}.enter()")


def _note(notes: list[str]) -> str:
    return f'<div role="alert">{text.paragraphs(notes, "review")}</div>' * bool(notes)


def _head() -> str:
    scripts = "".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.js")))
    colours = f":root {{ --disc: rgb{DISC_COLOUR}; --cup: rgb{CUP_COLOUR}; }}"
    styles = colours + (STATIC / "page.css").read_text(encoding="utf-8")
    shared = f'window.fundus ??= (() => {{"use strict";\n{scripts}return {{{SHARED}}};}})()'
    return f"<style>{styles}</style><script>{shared}</script>"
