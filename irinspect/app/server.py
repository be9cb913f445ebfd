"""`irinspect app`."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import uvicorn

from irinspect.app.application import create_application
from irinspect.app.guard import LOOPBACK_ADDRESS
from irinspect.app.state import AppState, get_directory_type
from irinspect.runtime.errors import InputError

_MAX_PORT = 65_535
_SHUTDOWN_TIMEOUT_S = 5


class RunningServer(NamedTuple):
    """A server in a background thread. `url` is the address of its page, with the token."""

    url: str
    state: AppState
    thread: threading.Thread


def serve_app(directory: str | PathLike[str] | None = None, *, port: int = 0, open_browser: bool = True) -> None:
    """Serve the app on 127.0.0.1 until Ctrl-C. The first line on stdout is its address, with a random token.

    Args:
        directory: A run of `inspect` or `watch`, or a history, to open. By default the app offers to start a survey.
        port: The TCP port. With 0, the operating system selects a free one.
        open_browser: Open the address in the default browser.

    Raises:
        InputError: `directory` holds nothing that the app can open, or `port` is not available.
    """
    with suppress(KeyboardInterrupt), start_server(None if directory is None else Path(directory), port) as server:
        print(server.url, flush=True)
        if open_browser:
            webbrowser.open(server.url)
        _preload_review(server.state)
        while server.thread.is_alive():
            server.thread.join(0.5)  # on Windows, Ctrl-C does not interrupt a join without a timeout


@contextmanager
def start_server(directory: Path | None = None, port: int = 0) -> Iterator[RunningServer]:
    """Run the server in a thread for the duration of the block. The arguments and errors are those of `serve_app`."""
    if directory is not None:
        get_directory_type(directory)
    state, token = AppState(directory), secrets.token_urlsafe(32)
    with _bind_socket(port) as listener, state.exit_stack:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            create_application(state, token, port),
            log_config=None,
            access_log=False,  # each URL holds the token
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="irinspect-app", daemon=True)
        thread.start()
        try:
            yield RunningServer(f"http://{LOOPBACK_ADDRESS}:{port}/?token={token}", state, thread)
        finally:
            server.should_exit = True
            thread.join()


def _preload_review(state: AppState) -> None:
    """Load the initial directory's inspection while the browser starts. The page reports a failure."""
    with suppress(InputError, OSError):
        if state.initial_directory and get_directory_type(state.initial_directory) == "inspect":
            state.get_review(state.initial_directory)


def _bind_socket(port: int) -> socket.socket:
    if not 0 <= port <= _MAX_PORT:
        raise InputError(f"port (--port) must be between 0 and {_MAX_PORT}, got {port}.")
    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        raise InputError(f"port (--port) {port} is not available: {error.strerror}. Omit it for a free one.") from None
    # Accepted sockets inherit this. Without it, a response's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
