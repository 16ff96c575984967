"""Runs a page from the command line. It loads nothing from elsewhere, and a review answers only its own link."""

import ipaddress
import os
import secrets
import signal
import socket
import threading
import webbrowser
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import quote, urlsplit

import gradio as gr
import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import MAX_MEGABYTES
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.study import exports
from fundus_demo.study.study import Study
from fundus_demo.ui import storage
from fundus_demo.ui.review import review_page

Logins = list[tuple[str, str]] | None

FIRST_PORT, PORTS_TRIED = 7860, 100
ONLY_OUR_OWN = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"
QUIET: dict[str, Any] = {"run_history": False, "enable_monitoring": False, "ssr_mode": False, "pwa": False}


def serve(demo: gr.Blocks, megabytes: float, logins: Logins = None, open_browser: bool = False) -> None:
    """Like `demo.launch()`, but an upload that there is no room for is refused before it is stored."""
    _unwind_when_stopped()
    room = storage.Room(storage.private_folder(), megabytes)
    guards = [Middleware(_WithHeaders, {"Content-Security-Policy": ONLY_OUR_OWN}), Middleware(_WithinRoom, room)]
    demo.launch(
        inbrowser=open_browser,
        share=False,
        auth=logins,
        app_kwargs={"middleware": guards},
        max_file_size=MAX_MEGABYTES * 10**6,
        state_session_capacity=500,
        footer_links=["api"],
        **QUIET,
    )


def review(study: Study, analyzer: Analyzer, logins: Logins = None, open_browser: bool = False) -> None:
    """The page on a results folder, whose tables and masks follow what is decided."""
    _unwind_when_stopped()
    host = os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1").strip("[]")
    secret = quote(os.environ.get("FUNDUS_DEMO_SECRET") or secrets.token_hex(24), safe="")
    proxy = urlsplit(os.environ.get("GRADIO_ROOT_PATH", "").rstrip("/"))
    app = review_app(study, analyzer, secret, logins, {host, proxy.hostname or host})
    with _listening(host) as listener, exports.kept_up_to_date(study), suppress(KeyboardInterrupt):
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        link = f"{proxy.geturl() if proxy.hostname else f'http://{shown}:{listener.getsockname()[1]}'}/{secret}/"
        print(f"Open this link, and give it only to those who may see and change the study:\n    {link}", flush=True)
        if open_browser:
            webbrowser.open(link)
        config = uvicorn.Config(app, root_path=proxy.path, log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def review_app(study: Study, analyzer: Analyzer, secret: str, logins: Logins, hosts: set[str]) -> FastAPI:
    """The secret is part of the address. A cookie would not do: a browser sends it to every port of the machine."""
    private = {"Content-Security-Policy": f"{ONLY_OUR_OWN}; frame-ancestors 'none'", "Referrer-Policy": "same-origin"}
    guards = [Middleware(_WithHeaders, private | {"X-Frame-Options": "DENY"}), Middleware(_OwnPageOnly, hosts)]
    app = FastAPI(openapi_url=None, middleware=guards)
    hint = PlainTextResponse("Open the link that `fundus-demo review` printed.", 403)
    app.add_exception_handler(404, lambda *_: hint)
    page = review_page(study, analyzer)
    return gr.mount_gradio_app(
        app, page, f"/{secret}", auth=logins, root_path="", max_file_size=1, footer_links=[], **QUIET
    )


def _listening(host: str) -> socket.socket:
    """On GRADIO_SERVER_PORT, or else on the first free port from Gradio's usual one."""
    given = os.environ.get("GRADIO_SERVER_PORT")
    for port in [int(given)] if given else range(FIRST_PORT, FIRST_PORT + PORTS_TRIED):
        with suppress(OSError):
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    raise FundusError(f"Cannot listen on {host}, port {port}. Set GRADIO_SERVER_PORT to a free one.")


def _unwind_when_stopped() -> None:
    """Being stopped, or losing the terminal, ends like Ctrl-C, so that the clean-up runs. nohup is respected."""
    if threading.current_thread() is not threading.main_thread():  # `gradio app.py` runs it again in a thread
        return
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

    def unwind(*_: object) -> None:
        for stop in stops:  # a closing terminal sends two, and the second would cut the clean-up short
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    for stop in stops:
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, unwind)


class _WithHeaders:
    def __init__(self, app: ASGIApp, headers: dict[str, str]) -> None:
        self.app, self.headers = app, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        await self.app(scope, receive, with_headers)


class _OwnPageOnly:
    """Refuses a request that another page made, or that came under a name which anyone could point at this machine."""

    def __init__(self, app: ASGIApp, hosts: set[str]) -> None:
        self.app, self.hosts = app, {"localhost", *(host.lower() for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or self._allows(Headers(scope=scope))
        refusal = PlainTextResponse("This review answers only its own page, under the name in its link.", 403)
        await (self.app if allowed else refusal)(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("x-forwarded-host") or headers.get("host", "")
        try:
            for name in {urlsplit(f"//{each}").hostname for each in (host, headers.get("host", ""))} - self.hosts:
                ipaddress.ip_address(name or "")
            return urlsplit(headers.get("origin", f"//{host}")).netloc == host
        except ValueError:
            return False


class _WithinRoom:
    """Refuses an upload that there is no room for, whether it is the page's or an endpoint's."""

    def __init__(self, app: ASGIApp, room: storage.Room) -> None:
        self.app, self.room = app, room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as held:
            if scope.get("path", "").endswith("/upload"):
                request = Request(scope, receive)
                try:
                    held.enter_context(self.room.taken(int(request.headers.get("content-length", MAX_MEGABYTES * 1e6))))
                except storage.FullError as error:
                    async for _ in request.stream():  # a browser hears no answer until it has finished sending
                        pass
                    return await PlainTextResponse(str(error), 507)(scope, receive, send)
            await self.app(scope, receive, send)
