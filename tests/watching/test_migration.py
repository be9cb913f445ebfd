import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from factories import read_table, run_cli

from irinspect.frames.video_address import parse_camera_address
from irinspect.watching.event_filter import EventFilter
from irinspect.watching.event_search import search_events
from irinspect.watching.reviews import review_event

CAMERA_NAME = "rtsp://127.0.0.1:554/live?pw=Sw0rd"
VIDEO_NAME = "annotated/1_rtsp_127_0_0_1_554_live_pw_Sw0rd.mp4"


@pytest.fixture
def released_directory(data):
    return data.parent / "cases/released-bb854d0/watch"


@pytest.fixture
def run(released_directory, tmp_path):
    for path in filter(lambda path: path.is_file(), released_directory.rglob("*")):
        (target_path := tmp_path / "run" / path.relative_to(released_directory)).parent.mkdir(exist_ok=True)
        shutil.copyfile(path, target_path)
    return tmp_path / "run"


@pytest.fixture
def camera_run(run):
    """Adds a camera with a password in its query, which was lost when the process was killed."""
    metadata = {"kind": "camera", "frames": 50, "dropped": 3, "width": 320, "height": 180, "annotated": VIDEO_NAME}
    source = {"file": CAMERA_NAME, "status": "failed", "message": f"{CAMERA_NAME}: gave no picture.", "facts": metadata}
    event = {"source": CAMERA_NAME, "rule": "source_lost", "start_s": 5.0, "clock": "2027-01-05 20:01:53"}
    person = {"source": CAMERA_NAME, "person": 1, "rule": "no_helmet", "outcome": "complies", "reason": "helmet seen"}
    with closing(sqlite3.connect(run / "run.sqlite")) as connection, connection:
        connection.execute("INSERT INTO frames VALUES (?, '', ?, NULL)", (CAMERA_NAME, json.dumps(source)))
        connection.execute("INSERT INTO events VALUES (2, ?)", [json.dumps(event | {"reason": "ended", "event": 2})])
        connection.execute("INSERT INTO people VALUES (2, ?)", [json.dumps(person | {"first_s": 0.0, "last_s": 4.5})])
        connection.execute("REPLACE INTO run VALUES ('inputs', ?), ('complete', 'false')", [json.dumps([CAMERA_NAME])])
    (run / "annotated").mkdir()
    (run / VIDEO_NAME).write_text("video")
    return run


def assert_no_password(run):
    for path in run.rglob("*"):
        assert "Sw0rd" not in path.name and (path.is_dir() or b"Sw0rd" not in path.read_bytes()), path


def test_released_run_gives_the_same_tables(released_directory, run):
    for _ in range(2):
        assert run_cli("report", run) == 0
        header, *rows = (released_directory / "events.csv").read_bytes().splitlines()
        expected_lines = [header + b",review,reviewed_by,reviewed_at", *(row + b",,," for row in rows)]
        assert (run / "events.csv").read_bytes().splitlines() == expected_lines
        for name in ("people.csv", "frames.csv", "snapshots/000001.jpg"):
            assert (run / name).read_bytes() == (released_directory / name).read_bytes()
    assert len(list(run.glob("*backup*"))) == 1 and "No helmet" in (run / "report.html").read_text(encoding="utf-8")


def test_released_run_can_be_reviewed(run):
    page = search_events(run, EventFilter(), 10)
    review_event(run, page.events[0].event.event_id, "dismissed", "Ann", run_id=page.run_id)
    assert run_cli("report", run) == 0 and read_table(run / "events.csv")[0]["review"] == "dismissed"


def test_report_removes_camera_passwords_and_keeps_the_rows(camera_run):
    assert run_cli("report", camera_run) == 0
    assert_no_password(camera_run)
    name = parse_camera_address(CAMERA_NAME).name
    source, event, person = (
        read_table(camera_run / f"{table}.csv")[index] for table, index in (("frames", 0), ("events", 1), ("people", 1))
    )
    assert (source["file"], source["message"], source["dropped"]) == (name, f"{name}: gave no picture.", "3")
    assert (camera_run / source["annotated"]).read_text() == "video"
    assert list(event.values())[:8] == [name, "source_lost", "5.0", "", "", "", "ended", "2027-01-05 20:01:53"]
    assert list(person.values()) == [name, "1", "no_helmet", "complies", "helmet seen", "0.0", "4.5"]
    with closing(sqlite3.connect(camera_run / "run.v2-backup.sqlite")) as backup:
        assert [json.loads(row)["source"] for (row,) in backup.execute("SELECT row FROM events")] == [
            "visitor.jpg",
            name,
        ]


def test_refusal_and_overwrite_show_no_camera_password(camera_run, photo_directory, capsys):
    assert run_cli("watch", photo_directory, "--out", camera_run) == 2
    assert run_cli("watch", photo_directory, "--out", camera_run, "--overwrite") == 0
    assert "Sw0rd" not in "".join(capsys.readouterr())
    assert_no_password(camera_run)
