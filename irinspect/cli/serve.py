"""The `app` command."""

import signal
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("app")
def run_app(
    directory: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A run or a history to open.")] = None,
    port: Annotated[int, typer.Option(metavar="N", help="The TCP port on 127.0.0.1; 0 selects a free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Inspect, review, measure and report in the browser. Ctrl-C ends it."""
    from irinspect.app.server import serve_app

    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        serve_app(directory, port=port, open_browser=not no_browser)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
