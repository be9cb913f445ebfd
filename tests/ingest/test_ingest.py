import doctest
import os
import shutil
import threading
import time
from functools import partial

import pytest
from factories import read_table, run_cli
from run_factories import assert_refused, write_card, write_spots
from watch_factories import wait_until

import irinspect
from irinspect.ingest import ingest, state, survey_steps
from irinspect.inspection.review_changes import EditFault

pytestmark = pytest.mark.usefixtures("reuse_detector")


class Killed(BaseException):
    """Stands for the end of the process: nothing in the product handles it."""


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def webhook(start_webhook):
    return start_webhook()


@pytest.fixture
def run_ingest(drop, out, webhook, monkeypatch):
    """Calls `ingest_surveys` with no quiet period. The exports, which one test checks, are left out."""
    monkeypatch.setattr("irinspect.inspection.inspect.request_exports", lambda _: None)
    return partial(irinspect.ingest_surveys, drop, out, quiet_period_s=0, model="equipment", notify=[webhook.url])


def snapshot_files(directory):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in directory.rglob("*")}


def read_rows(out):
    return {row["survey"]: (row["status"], row["worst_grade"]) for row in read_table(out / "surveys.csv")}


def take_titles(webhook):
    titles = sorted(message["title"] for message in webhook.messages)
    webhook.messages.clear()
    return titles


def test_each_survey_gets_a_run_a_row_and_one_message(drop, out, webhook, tmp_path, open_page, capsys):
    name = "=north <b>#1 50%"
    write_spots(drop / name / "DCIM/a.tif", {(80, 60): 60, (20, 20): 50})
    (drop / name / "survey.csv").write_text("file,site,asset\nall,North Yard,T1")
    write_spots(drop / "mild/a.tif", {(80, 60): 28})
    write_spots(drop / "bad sheet/a.tif", {})
    (drop / "bad sheet/survey.csv").write_text("file,ambient\nall,hot")
    for path in ("surveys.csv/a.jpg", "erased/a.jpg", ".Trashes/a.jpg"):
        (drop / path).parent.mkdir()
        (drop / path).touch()
    (drop / "readme.txt").touch()
    command = "ingest", drop, "--out", out, "--history", "--quiet-period", 0, "--notify", webhook.url
    command += "--fail-on", "major", "--model", "equipment"
    drop_files = snapshot_files(drop)

    assert run_cli(*command) == 3
    assert "readme.txt" in capsys.readouterr().err
    failed_names = ("bad sheet", "erased", "surveys.csv")
    assert read_rows(out) == {f"'{name}": ("done", "major"), "mild": ("done", "probable")} | dict.fromkeys(
        failed_names, ("failed", "")
    )
    (body,) = [message["message"] for message in webhook.messages if name in message["title"]]
    assert "Site: North Yard\nFaults: 2\n- Major discrepancy: T1, DCIM/a.tif, 60.0 °C" in body
    assert take_titles(webhook) == [f"Major discrepancy: {name}", *(f"Survey failed: {name}" for name in failed_names)]
    assert (out / name / "report.pdf").read_bytes().startswith(b"%PDF")
    assert len(irinspect.load_history(out / "_history/north_yard").faults) == 2
    page = open_page(out / "index.html")
    assert "`hot` is not a number" in page.locator("tr", has_text="bad sheet").inner_text()
    page.locator("tr", has_text=name).get_by_text("Page").click()
    assert "North Yard" in page.inner_text("body")

    all_files = snapshot_files(tmp_path)
    assert run_cli(*command) == 1
    assert snapshot_files(tmp_path) == all_files and snapshot_files(drop) == drop_files and not webhook.messages


def test_a_changed_renamed_reviewed_or_reused_survey_reports_each_fault_once(drop, out, webhook, run_ingest):
    write_spots(drop / "card/a.tif", {(80, 60): 60})
    assert run_ingest().exit_status == 0 and take_titles(webhook) == ["Major discrepancy: card"]
    write_spots(drop / "card/b.tif", {(30, 30): 70})
    (drop / "card/c.jpg").touch()
    assert run_ingest().exit_status == 1
    (body,) = [message["message"] for message in webhook.messages]
    assert "b.tif" in body and "c.jpg: is empty" in body and "a.tif" not in body
    webhook.messages.clear()
    (drop / "card/c.jpg").unlink()
    (drop / "card").rename(drop / "north")
    assert run_ingest().processed_names == {"north"} and not webhook.messages

    with irinspect.open_review(out / "north") as review:
        for fault in review.get_state().survey.faults:
            change = EditFault(action="edit_fault", fault_id=fault.fault_id, grade="probable")
            review.apply_change(change, reviewer="Ann", revision=review.get_state().revision)
    (drop / "north/Thumbs.db").touch()
    assert not run_ingest().processed_names
    assert read_rows(out) == {"card": ("incomplete", "major"), "north": ("done", "probable")}

    shutil.rmtree(drop / "north")
    write_spots(drop / "north/a.tif", {(50, 50): 65})
    (out / "surveys.csv").write_text("mine")
    assert run_ingest().exit_status == 0 and take_titles(webhook) == ["Major discrepancy: north"]
    assert read_rows(out)["north.previous-1"] == ("done", "probable") and read_rows(out)["north"] == ("done", "major")
    assert len(read_table(out / "north.previous-1/findings.csv")) == 2
    assert (out / "surveys.previous-1.csv").read_text() == "mine"


def test_with_a_history_a_known_fault_is_reported_again_only_when_it_is_worse(drop, tmp_path, webhook, run_ingest):
    for month, rise_k, expected_count in ((1, 9, 1), (4, 10, 0), (7, 50, 1)):
        write_card(drop / str(month), {"a.tif": rise_k})
        (drop / str(month) / "survey.csv").write_text(f"file,date\nall,2026-0{month}-01")
        assert run_ingest(history=tmp_path / "history", notify_on="possible").exit_status == 0
        assert len(take_titles(webhook)) == expected_count
    assert [fault.status for fault in irinspect.load_history(tmp_path / "history").faults] == ["worsened"]


@pytest.mark.parametrize("server_clock_offset_s", [0, 3600])
def test_a_survey_waits_for_60_s_without_a_change(drop, out, run_ingest, monkeypatch, server_clock_offset_s):
    inspected_names, get_time = [], time.time
    monkeypatch.setattr(survey_steps, "inspect", lambda path, *_, **__: inspected_names.append(path.name))

    def call_after(elapsed_s):
        clock = type("Clock", (), {"time": lambda: get_time() + elapsed_s - server_clock_offset_s})
        monkeypatch.setattr(survey_steps, "time", clock)
        run_ingest(quiet_period_s=60)
        return inspected_names

    for path in write_spots(drop / "card/a.tif", {}), drop / "card":
        os.utime(path, (0, 0))  # as a copy program that keeps modification times does
    assert not call_after(0) and read_rows(out) == {"card": ("waiting", "")}
    files = snapshot_files(out)
    assert not call_after(30) and snapshot_files(out) == files
    assert call_after(61) == ["card"]


def test_a_copy_that_resumes_during_the_inspection_is_no_failure(drop, out, webhook, run_ingest, monkeypatch):
    def inspect_while_copying(*_, **__):
        write_spots(drop / "card/a.tif", {})
        raise irinspect.InputError("cut short")

    (drop / "card").mkdir()
    monkeypatch.setattr(survey_steps, "inspect", inspect_while_copying)
    assert run_ingest().exit_status == 0
    assert read_rows(out) == {"card": ("waiting", "")} and not webhook.messages


@pytest.mark.parametrize("save_number", [1, 2, 3])
def test_a_kill_before_or_after_any_stored_step_loses_nothing(drop, out, webhook, run_ingest, monkeypatch, save_number):
    write_spots(drop / "card/a.tif", {(80, 60): 60})
    save_survey, calls = state.IngestState.save_survey, []

    def save_and_die(*arguments):
        calls.append(arguments)
        if len(calls) != save_number:
            save_survey(*arguments)
        if len(calls) >= save_number:
            raise Killed

    monkeypatch.setattr(state.IngestState, "save_survey", save_and_die)
    for _ in range(2):
        with pytest.raises(Killed):
            run_ingest(fail_on="major")
    monkeypatch.setattr(state.IngestState, "save_survey", save_survey)
    assert [run_ingest(fail_on="major").exit_status for _ in range(2)] == [3, 0]
    assert read_rows(out) == {"card": ("done", "major")} and take_titles(webhook) == ["Major discrepancy: card"]


def test_a_survey_that_crashes_the_process_blocks_no_other(drop, webhook, run_ingest, monkeypatch):
    def crash(path, *_, **__):
        raise Killed if path.name == "a" else RuntimeError("defect")

    for name in "ab":
        (drop / name).mkdir()
    monkeypatch.setattr(survey_steps, "inspect", crash)
    for _ in range(3):
        with pytest.raises(Killed):
            run_ingest()
    assert take_titles(webhook) == ["Survey failed: b"]


def test_a_message_is_kept_for_the_receiver_that_was_down(drop, webhook, start_webhook, run_ingest):
    (drop / "empty").mkdir()
    failing = start_webhook(failure_count=1)
    assert [run_ingest(notify=[failing.url, webhook.url]).undelivered_count for _ in range(3)] == [1, 0, 0]
    assert take_titles(failing) == take_titles(webhook) == ["Survey failed: empty"]


def test_follow_takes_up_a_later_survey_until_it_is_stopped(drop, out, tmp_path, webhook, run_ingest, monkeypatch):
    monkeypatch.setattr(ingest, "POLL_INTERVAL_S", 0.01)
    stop = threading.Event()
    (thread := threading.Thread(target=run_ingest, kwargs={"follow": True, "stop": stop})).start()
    try:
        wait_until((out / "surveys.csv").exists)
        with pytest.raises(irinspect.InputError, match="another irinspect command"):
            run_ingest()
        write_spots(tmp_path / "card/a.tif", {(80, 60): 60}).parent.rename(drop / "card")
        wait_until(lambda: webhook.messages)
    finally:
        stop.set()
        thread.join()
    assert read_rows(out) == {"card": ("done", "major")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--out", "drop/out"), "is in the drop directory"),
        (("--out", "out", "--history", "drop/history"), "is in the drop directory"),
        (("--out", "site"), "index.html: was not written by irinspect"),
        (("--out", "out", "--notify-on", "grave"), "must be one of"),
        (("--out", "out", "--notify", "nonsense"), "not a valid Apprise URL"),
        (("--out", "out", "--model", "personnel"), "needs an equipment model"),
    ],
)
def test_an_invalid_command_changes_nothing(drop, tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("mine")
    assert_refused(tmp_path, capsys, message, "ingest", drop, *options)


def test_the_docstring_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(ingest)
    assert results.attempted > 0 and results.failed == 0
