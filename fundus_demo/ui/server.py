"""Runs the page so that nothing leaves the machine and no upload outlives its use."""

import json
import signal
import time
from contextlib import ExitStack
from html import escape
from pathlib import Path

import gradio as gr
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import MAX_MEGABYTES
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.canvas import CUP_COLOUR, DISC_COLOUR
from fundus_demo.release.config import checksum
from fundus_demo.study import exports
from fundus_demo.study.study import Study
from fundus_demo.ui import deciding, downloads, storage, uploads, views, visits
from fundus_demo.ui.desks import Reviewers, Visitors
from fundus_demo.ui.page import review_page, visitors_page

STATIC = Path(__file__).with_name("static")
COLOURS = f":root {{ --disc: rgb{DISC_COLOUR}; --cup: rgb{CUP_COLOUR}; }}\n"


def serve(analyzer: Analyzer, megabytes: float, open_browser: bool = False) -> None:
    """The page for visitors, whose uploads may take `megabytes` between them."""
    _unwind_when_stopped()
    with storage.private_folder() as folder:
        room = storage.Room(folder, megabytes)
        visitors = Visitors(folder / "desks", analyzer, room)

        def tidy() -> None:
            visitors.clear_unused(storage.KEEP_SECONDS)
            storage.sweep(folder / storage.TEMPORARY, time.time() - storage.KEEP_SECONDS)

        with storage.every_minute(tidy):
            _launch(visitors_page(analyzer), _api(visitors, uploads.router, visits.router), room, open_browser)


def review(study: Study, analyzer: Analyzer, open_browser: bool = False) -> None:
    """The page on a results folder, whose tables and masks follow what is decided. It takes no uploads."""
    _unwind_when_stopped()
    reviewers = Reviewers(study, analyzer)
    with storage.private_folder() as folder, exports.kept_up_to_date(study):
        _launch(
            review_page(study), _api(reviewers, visits.router), storage.Room(folder, 0), open_browser, reviewers.token
        )


def _unwind_when_stopped() -> None:
    """Being stopped, or losing the terminal, ends like Ctrl-C, so that the clean-up runs. nohup is respected."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def unwind(*_: object) -> None:
        for stop in stops:  # a closing terminal sends two, and the second would cut the clean-up short
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    for stop in stops:
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, unwind)


def _api(desks: Visitors | Reviewers, *more: APIRouter) -> FastAPI:
    api = FastAPI(openapi_url=None)
    api.state.desks = desks
    for router in (views.router, deciding.router, downloads.router, *more):
        api.include_router(router, prefix="/{token}")
    api.add_exception_handler(FundusError, lambda _, error: _refusal(error))
    api.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))
    return api


def _refusal(error: Exception) -> Response:
    return JSONResponse({"message": str(error)}, 507 if isinstance(error, storage.FullError) else 409)


class _WithinRoom:
    """Refuses an upload that there is no room for, whether it is the page's or the endpoint's."""

    def __init__(self, app: ASGIApp, room: storage.Room) -> None:
        self.app, self.room = app, room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as held:
            if scope.get("method") == "PUT" or scope.get("path", "").endswith("/upload"):
                request = Request(scope, receive)
                try:
                    held.enter_context(self.room.taken(int(request.headers.get("content-length", MAX_MEGABYTES * 1e6))))
                except storage.FullError as error:
                    async for _ in request.stream():  # a browser hears no answer until it has finished sending
                        pass
                    return await _refusal(error)(scope, receive, send)
            await self.app(scope, receive, send)


def _launch(page: gr.Blocks, api: FastAPI, room: storage.Room, open_browser: bool, token: str | None = None) -> None:
    scripts = sorted(STATIC.glob("*.js"))
    # The address changes with the scripts, so that no browser keeps those of another version.
    address = f"scripts/{checksum(b''.join(script.read_bytes() for script in scripts))[:12]}"
    settings = escape(json.dumps({"token": token, "max_megabytes": MAX_MEGABYTES}))
    head = [f'<meta name="fundus-demo" content="{settings}">']
    head += [f'<script type="module" src="{address}/{script.name}"></script>' for script in scripts]
    page.launch(
        inbrowser=open_browser,
        share=False,
        # Other themes fetch their fonts from Google.
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        css=COLOURS + "".join(sheet.read_text(encoding="utf-8") for sheet in sorted(STATIC.glob("*.css"))),
        head="".join(head),
        app_kwargs={
            "routes": [Mount("/desk", api), Mount(f"/{address}", StaticFiles(directory=STATIC))],
            "middleware": [Middleware(_WithinRoom, room)],
        },
        max_file_size=MAX_MEGABYTES * 10**6,
        footer_links=[] if token else ["api"],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        pwa=False,
    )
