"""The Gradio page that hosts the viewer."""

import os
import tempfile
from pathlib import Path

from fastapi import FastAPI

from fspcs_app.imports import skip_gradio_stubs


def mount_page(app: FastAPI, icon: Path) -> None:
    """Options that look redundant keep a user's GRADIO_ settings, meant for other apps, from applying."""
    # Gradio makes folders in one that all users share, and fails if that is someone else's. It needs none.
    with tempfile.TemporaryDirectory(prefix="fspcs-") as scratch:
        os.environ.update(GRADIO_TEMP_DIR=scratch, GRADIO_ANALYTICS_ENABLED="False")
        skip_gradio_stubs()
        import gradio as gr

        with gr.Blocks(title="fspcs", fill_width=True) as page:
            gr.HTML("", js_on_load="import('/viewer/main.js').then((app) => app.start(element));")
        gr.mount_gradio_app(
            app,
            page,
            path="/",
            root_path="",
            theme=gr.themes.Base(font=["system-ui"], font_mono=["monospace"]),
            favicon_path=str(icon),
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
        )
