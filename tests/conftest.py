import logging
import os
import uuid
from pathlib import Path

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core, and torch reads this when it is imported
    os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from factories import write_scenes

import irinspect
import irinspect.networks  # before any test imports ultralytics, so that it is offline

DATA = Path(os.environ.get("IRINSPECT_DATA") or Path(__file__).parents[2] / "shared" / "data")


def skip_or_fail(reason):
    """Skip a test whose prerequisite is absent; in CI, which must have it, fail."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def reset_logger():
    """The CLI and some libraries configure logging for the process, which would hide records from `caplog`."""
    log = logging.getLogger("irinspect")
    log.handlers, log.propagate, log.disabled = [], True, False
    log.setLevel(logging.WARNING)
    logging.disable(logging.NOTSET)


@pytest.fixture(scope="session", autouse=True)
def isolate_session_config(tmp_path_factory):
    """Fixtures of a wider scope must not read or change the details that are remembered for the real user."""
    os.environ["IRINSPECT_CONFIG_DIR"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(autouse=True)
def config_directory(isolate_session_config, monkeypatch):
    """The user's configuration directory, which is new for each test and does not exist yet."""
    path = Path(os.environ["IRINSPECT_CONFIG_DIR"], uuid.uuid4().hex)
    monkeypatch.setenv("IRINSPECT_CONFIG_DIR", str(path))
    return path


@pytest.fixture(scope="session")
def require():
    return lambda present, reason: present or skip_or_fail(reason)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        skip_or_fail(f"the real data is not in {DATA}; set IRINSPECT_DATA")
    os.environ["IRINSPECT_DATA"] = str(DATA.resolve())
    return DATA.resolve()


@pytest.fixture(scope="session")
def detector():
    return irinspect.Detector.load("equipment", "cpu")


@pytest.fixture
def reuse_detector(detector, monkeypatch):
    """Make each run use the session's `detector`, which saves loading a model."""
    monkeypatch.setattr(irinspect.Detector, "load", lambda *_: detector)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """The config of a small labelled synthetic data set. Tests must leave it as it is."""
    return write_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_or_fail("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Opens a file offline. The test fails if the page raises an error or asks for anything but a file."""
    context, errors = browser.new_context(offline=True, viewport={"width": 1280, "height": 900}), []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("dialog", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or errors.append(request.url))
        page.goto(path.resolve().as_uri())
        return page

    yield open_file
    context.close()
    assert not errors


def pytest_collection_modifyitems(items):
    """Run the packages with the longest tests first, so that no worker ends on one while the others are idle."""
    items.sort(key=lambda item: item.path.parent.name not in ("watching", "tuning", "training"))
