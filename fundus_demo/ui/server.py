"""Runs the page so that nothing leaves the machine and no upload outlives it."""

import signal

import gradio as gr

from fundus_demo.files.images import MAX_MEGABYTES
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.ui.page import CSS, EXAMPLE, build_page
from fundus_demo.ui.storage import private_folder


def serve(analyzer: Analyzer, open_browser: bool = False) -> None:
    # Being stopped unwinds like Ctrl-C, so the uploads are deleted either way.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with private_folder():
        build_page(analyzer).launch(
            inbrowser=open_browser,
            share=False,
            # Other themes fetch their fonts from Google.
            theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=CSS,
            allowed_paths=[str(EXAMPLE)],
            max_file_size=MAX_MEGABYTES * 10**6,
            footer_links=["api"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
