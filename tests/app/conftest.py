import urllib.parse
from contextlib import ExitStack

import httpx2
import pytest
from app_factories import write_review_run
from playwright.sync_api import expect
from run_factories import copy_writable

from irinspect.app.server import start_server

_TIMEOUT_MS = 60_000
expect.set_options(timeout=_TIMEOUT_MS)


@pytest.fixture(autouse=True)
def isolate_user_directories(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user" / name))


@pytest.fixture
def serve():
    """Starts the real server, optionally with a directory, and returns its `RunningServer`."""
    with ExitStack() as stack:
        yield lambda directory=None: stack.enter_context(start_server(directory))


@pytest.fixture
def connect():
    """Returns an HTTP client for a server. Its requests have the token, and the given query parameters."""
    with ExitStack() as stack:

        def create_client(server, **parameters):
            url = httpx2.URL(server.url)
            parameters = {**url.params, **{name: str(value) for name, value in parameters.items()}}
            client = httpx2.Client(
                base_url=url.copy_with(query=None), params=parameters, trust_env=False, verify=False, timeout=60
            )
            return stack.enter_context(client)

        yield create_client


@pytest.fixture
def open_app(browser, serve):
    """Opens a server's page in a new tab. The test fails on a script error, an alert, or a request to another host."""
    context, errors = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(_TIMEOUT_MS)

    def open_tab(server, screen="", **parameters):
        page, origin = context.new_page(), server.url.partition("?")[0]
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else errors.append(dialog))
        page.on("request", lambda request: request.url.startswith((origin, "data:", "blob:")) or errors.append(request))
        page.goto(server.url + (f"#{screen}?{urllib.parse.urlencode(parameters)}" if screen else ""))
        return page

    yield open_tab
    context.close()
    assert not errors


@pytest.fixture(scope="session")
def original_review_run(tmp_path_factory):
    return write_review_run(tmp_path_factory.mktemp("review"))


@pytest.fixture
def review_run(original_review_run, tmp_path):
    """A copy of the run of `write_review_run`."""
    return copy_writable(original_review_run, tmp_path / "run")
