import shutil

import pytest
from app_factories import load_survey
from factories import read_table
from run_factories import VERSION2_FIXTURES, copy_writable

from irinspect.app.server import start_server


def send_change(client, **change):
    overview = client.get("/api/review").json()
    change = {"action": "edit_fault", "fault_id": overview["faults"][0]["fault_id"]} | change
    return client.post("/api/review/changes", json={"revision": overview["revision"], "change": change})


def test_tables_are_updated_when_the_server_stops(connect, review_run):
    with start_server(review_run) as server:
        client = connect(server, directory=review_run)
        client.put("/api/session/reviewer", json={"name": " Ana "})
        assert send_change(client, status="accepted").status_code == 200
    row = read_table(review_run / "faults.csv")[0]
    assert (row["review"], row["reviewer"]) == ("accepted", "Ana")
    with start_server() as server:
        assert server.state.reviewer == "Ana"


@pytest.mark.parametrize(
    ("change", "expected_status", "expected_message"),
    [
        ({"comment": "x" * 2**22}, 413, "Large"),
        ({"grade": "awful"}, 400, "awful"),
        ({"status": "maybe"}, 422, "status"),
        ({"asset": "x" * 501}, 422, "asset"),
    ],
)
def test_invalid_change_is_refused_with_its_cause(
    serve, connect, review_run, change, expected_status, expected_message
):
    client = connect(serve(review_run), directory=review_run)
    response = send_change(client, **change)
    assert (response.status_code, expected_message in response.text) == (expected_status, True)
    assert client.get("/api/review/decisions").json() == []


def test_decisions_go_to_the_run_that_is_in_the_directory_now(serve, connect, review_run, original_review_run):
    client = connect(serve(review_run), directory=review_run)
    assert client.get("/api/review").is_success
    shutil.rmtree(review_run)
    assert "was moved or deleted" in client.get("/api/review").json()["detail"]
    copy_writable(original_review_run, review_run)
    assert send_change(client, status="accepted").is_success
    assert load_survey(review_run).faults[0].status == "accepted"


def test_released_run_opens_with_its_review(serve, connect, tmp_path):
    run_directory = copy_writable(VERSION2_FIXTURES / "inspect", tmp_path / "run")
    released_rows = read_table(run_directory / "findings.csv")
    faults = connect(serve(run_directory), directory=run_directory).get("/api/review").json()["faults"]
    statuses = {(o["file"], o["x"], o["y"]): fault["status"] for fault in faults for o in fault["observations"]}
    assert statuses == {(row["file"], int(row["x"]), int(row["y"])): row["review"] for row in released_rows}
    assert any(statuses.values())
