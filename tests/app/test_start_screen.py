"""Starting, cancelling and resuming a survey."""

import shutil
import threading

import pytest
from app_factories import load_survey
from factories import hash_directory
from playwright.sync_api import expect
from run_factories import write_spots
from watch_factories import wait_until

import irinspect
from irinspect.app.jobs import Job

MARKUP_NAME = "<img src=x onerror=alert(1)>.tiff"


@pytest.fixture(autouse=True)
def surveys_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DOCUMENTS_DIR", str(tmp_path / "documents"))
    return tmp_path / "documents/irinspect"


@pytest.fixture
def card(tmp_path):
    for name, rise_k in (("bay 1/a.tiff", 60), (MARKUP_NAME, 40)):
        write_spots(tmp_path / "card" / name, {(40, 30): rise_k})
    return tmp_path / "card"


@pytest.fixture
def connect_to(serve, connect):
    """Returns a client for a directory, which it chooses first."""
    server = serve()

    def create_client(directory):
        client = connect(server, directory=directory)
        client.post("/api/directories/choose", json={"path": str(directory)}).raise_for_status()
        return client

    return create_client


def wait_for_job(client):
    return wait_until(lambda: (job := client.get("/api/surveys/job").json())["state"] != "running" and job)


def load_conditions(run_directory):
    return {file: frame.conditions.to_dict() for file, frame in load_survey(run_directory).frames.items()}


def test_survey_is_chosen_described_cancelled_and_resumed(card, surveys_directory, serve, open_app, monkeypatch):
    (card / "survey.csv").write_text("file,asset,order\nbay 1/,T1,WO-7\n")
    expected_hashes, set_progress, has_waited = hash_directory(card), Job.set_progress, threading.Event()

    def wait_once_for_cancellation(job, *counts):
        set_progress(job, *counts)
        if not has_waited.is_set():
            has_waited.set()
            job.stop.wait(60)

    monkeypatch.setattr(Job, "set_progress", wait_once_for_cancellation)
    page = open_app(serve())
    expect(page.get_by_text("New to irinspect?")).to_be_visible()
    page.get_by_role("button", name="Choose a directory").click()
    page.get_by_label("Path").fill(str(card.parent))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="card").click()
    page.get_by_role("button", name="Use this directory").click()
    expect(page.get_by_label("asset of bay 1/a.tiff")).to_have_attribute("placeholder", "T1")
    for label, text in {
        "Site": "=North",
        "Ambient air": "900",
        "Load": "60 %",
        f"asset of {MARKUP_NAME}": "Q1",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Standard").select_option("dlt664")
    page.get_by_role("button", name="Start inspection").click()
    expect(page.get_by_role("alert")).to_contain_text("row 2")
    assert not surveys_directory.exists()

    page.reload()
    expect(page.get_by_label("load (A) of all")).to_have_value("60 %")
    page.get_by_label("Ambient air").fill("-5,5")
    page.get_by_role("button", name="Start inspection").click()
    expect(page.get_by_text("0 of 3 files")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("heading", name="The inspection was cancelled")).to_be_visible()
    page.get_by_role("link", name="irinspect").click()
    page.get_by_role("button", name="Not finished").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("link", name="Review")).to_have_attribute("aria-current", "page")

    (run,) = surveys_directory.iterdir()
    shared_values = {"site": "=North", "ambient_c": -5.5, "load_percent": 60}
    assert load_conditions(run) == {
        MARKUP_NAME: shared_values | {"asset": "Q1"},
        "bay 1/a.tiff": shared_values | {"asset": "T1"},
    }
    survey = load_survey(run)
    assert survey.metadata.is_complete and survey.settings.standard == "dlt664"
    assert survey.frames["bay 1/a.tiff"].extra_cells == {"order": "WO-7"} and hash_directory(card) == expected_hashes


def test_dropped_directory_is_copied_and_cells_can_be_pasted(card, surveys_directory, serve, open_app):
    page = open_app(serve())
    expect(page.locator(".drop-zone")).to_be_visible()
    session, data = page.context.new_cdp_session(page), {"items": [], "files": [str(card)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event_type, "x": 680, "y": 250, "data": data})
    expect(page.get_by_role("heading", name="New survey")).to_be_visible()
    for name in (MARKUP_NAME, "bay 1/a.tiff"):
        assert (surveys_directory / "images/card" / name).read_bytes() == (card / name).read_bytes()
    page.get_by_label("bay of bay 1/", exact=True).evaluate(
        """(input) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", "B1\\tT1\\r\\nB2\\tT2\\r\\n");
          input.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }"""
    )
    expect(page.get_by_label("asset of bay 1/a.tiff")).to_have_value("T2")


def test_upload_stays_in_its_directory_and_leaves_nothing_when_cancelled(surveys_directory, serve, connect):
    upload_id = connect(server := serve()).post("/api/uploads").json()
    for name, expected_status in (
        ("a/b.jpg", 200),
        ("a/b.jpg", 400),
        ("../c.jpg", 400),
        (surveys_directory / "d", 400),
    ):
        client = connect(server, upload_id=upload_id, name=name, modified_ms=0)
        assert client.put("/api/uploads/file", content=b"x").status_code == expected_status
    client.delete("/api/uploads").raise_for_status()
    assert list(surveys_directory.rglob("*")) == [surveys_directory / "images"]


def test_invalid_setup_is_refused_before_anything_is_written(card, tmp_path, connect_to):
    (card / "survey.csv").write_text("file,ambient\nall,900\n")
    client, expected_hashes = connect_to(card), hash_directory(card)
    assert "survey.csv" in client.get("/api/surveys/setup").json()["sheet_error"]
    for edits, cause in (
        ({"run_directory": str(card / "results")}, "only read"),
        ({"run_directory": "results"}, "full path"),
        ({"standard": str(tmp_path / "pack.yaml")}, "standard must be"),
        ({"cells": {"all": {"load (A)": "1,200"}}}, "row 2"),
    ):
        response = client.post("/api/surveys/start", json=edits)
        assert response.status_code == 400 and cause in response.json()["detail"]
    client.patch("/api/surveys/draft", json={"cells": {"all": {"site": "from another tab"}}})
    assert client.post("/api/surveys/start", json={"standard": "neta"}).status_code == 409
    assert hash_directory(card) == expected_hashes and not (tmp_path / "documents").exists()


def test_conditions_of_a_moved_command_line_run_are_kept_and_can_be_changed(card, tmp_path, connect_to):
    (sheet_path := tmp_path / "mine.csv").write_text("file,asset\nbay 1/a.tiff,T1\n")
    irinspect.inspect(card, tmp_path / "run", ambient_c=20, survey=sheet_path, unit="C", model="equipment")
    sheet_path.unlink()
    (run := shutil.move(tmp_path / "run", tmp_path / "moved")).joinpath("survey-sheet.xlsx").write_text("my file")
    client = connect_to(run)
    table = client.get("/api/surveys/setup").json()["table"]
    assert table["rows"][0][table["columns"].index("ambient (°C)")] == "20"
    client.post("/api/surveys/start", json={"cells": {"all": {"ambient (°C)": "", "site": "N"}}}).raise_for_status()
    assert wait_for_job(client)["state"] == "finished"
    assert load_conditions(run) == {MARKUP_NAME: {"site": "N"}, "bay 1/a.tiff": {"site": "N", "asset": "T1"}}
    assert load_survey(run).settings.unit == "C" and (run / "survey-sheet.xlsx").read_text() == "my file"
    shutil.rmtree(card)
    assert "Connect the card" in client.get("/api/surveys/setup").json()["detail"]
