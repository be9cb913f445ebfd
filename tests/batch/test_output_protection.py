"""A command never loses a user's files or earlier results, and a refusal changes nothing."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from factories import read_table, run_cli
from run_factories import assert_refused, make_version1_entry, write_card, write_review, write_spots

import irinspect
from irinspect.batch.run_database import read_run, read_run_metadata
from irinspect.batch.runs import reopen_run
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.survey import Survey


@pytest.fixture
def card(tmp_path):
    for peak_c, name in enumerate(("day1/a.tiff", "day1/b.tiff", "day2/c.tiff"), 60):
        write_spots(tmp_path / "card" / name, {(80, 60): peak_c})
    return tmp_path / "card"


@pytest.fixture
def run(card, tmp_path):
    return irinspect.inspect(card, tmp_path / "run").out


def list_frames(run):
    return [row["file"] for row in read_table(run / "frames.csv")]


@pytest.mark.parametrize("keeps_names", [False, True])
def test_a_reused_card_does_not_replace_the_last_survey(card, run, capsys, keeps_names):
    for path in list(card.rglob("*.tiff")):
        path.unlink()
        write_spots(path if keeps_names else path.with_stem("new_" + path.stem), {(40, 40): 30})
    assert_refused(run, capsys, "3 of its 3 frames", "inspect", card, "--out", run)
    assert run_cli("inspect", card, "--out", run, "--overwrite") == 0
    assert {row["max_c"] for row in read_table(run / "findings.csv")} == {"30.0"}


@pytest.mark.parametrize("command", ["inspect", "detect"])
@pytest.mark.parametrize("is_left_empty", [False, True])
def test_results_are_kept_when_one_of_two_input_directories_is_gone(card, tmp_path, capsys, command, is_left_empty):
    arguments = (command, card / "day1", card / "day2", "--out", tmp_path / "run")
    assert run_cli(*arguments) == 0
    (card / "day2").rename(tmp_path / "renamed")
    if is_left_empty:
        (card / "day2").mkdir()
    assert_refused(tmp_path / "run", capsys, "day2/c.tiff", *arguments)


def test_a_moved_card_continues_its_run(card, run, tmp_path):
    expected = read_table(run / "findings.csv")
    shutil.copytree(card, tmp_path / "archive")
    shutil.rmtree(card)
    irinspect.inspect(tmp_path / "archive", run)
    assert read_table(run / "findings.csv") == expected


def test_the_reports_on_a_deleted_file_are_kept_under_another_name(card, run):
    irinspect.report(run)
    expected = [(run / name).read_bytes() for name in ("findings.csv", "report.pdf")]
    (card / "day1/a.tiff").unlink()
    irinspect.inspect(card, run)
    assert list_frames(run) == ["day1/b.tiff", "day2/c.tiff"] and (run / "report.pdf").exists()
    assert [(run / name).read_bytes() for name in ("findings.previous-1.csv", "report.previous-1.pdf")] == expected


@pytest.mark.parametrize("command", ["inspect", "detect"])
def test_an_output_directory_that_holds_inputs_is_refused(card, capsys, command):
    for output_path in (card, card / "day2"):
        assert_refused(card, capsys, "beside", command, card, "--out", output_path, "--overwrite")


def test_frames_in_a_run_directory_are_never_skipped(card, tmp_path, capsys):
    for _ in range(2):
        irinspect.report(run := irinspect.inspect(card, card / "run").out)
        assert list_frames(run) == ["day1/a.tiff", "day1/b.tiff", "day2/c.tiff"]
    write_spots(run / "thermograms/late.tiff", {})
    assert_refused(card, capsys, "late.tiff", "inspect", card, "--out", run)
    assert list_frames(irinspect.inspect(card, tmp_path / "other").out)[3:] == ["run", "run/thermograms/late.tiff"]


@pytest.mark.parametrize("name", ["report.pdf", "report.xlsx", "findings.csv", "report.html"])
def test_a_signed_or_edited_report_is_never_replaced(card, run, tmp_path, capsys, name):
    irinspect.report(run)
    with (run / name).open("ab") as stream:
        stream.write(b"signed")
    message = f"{name}: was changed"
    assert_refused(run, capsys, message, "report", run)
    assert_refused(run, capsys, message, "inspect", card, "--out", run, "--ambient", 5)
    assert_refused(run, capsys, message, "detect", card, "--out", run, "--overwrite")
    (run / name).rename(tmp_path / name)
    assert run_cli("report", run) == 0


@pytest.mark.parametrize(("command", "name"), [("inspect", "run/report.html"), ("inspect", "run/run.sqlite")])
def test_a_users_file_is_never_replaced(card, tmp_path, capsys, command, name):
    (tmp_path / "run").mkdir()
    (tmp_path / name).write_text("the user's own file, which is not a database" * 10)
    assert_refused(tmp_path, capsys, name, command, card, "--out", tmp_path / "run", "--overwrite")


@pytest.mark.parametrize("name", ["run/report.html", "frames/synthetic_2_transformer.tiff"])
def test_the_demo_never_replaces_a_users_file(tmp_path, capsys, name):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("the user's")
    assert_refused(tmp_path, capsys, name, "demo", "--out", tmp_path)


@pytest.mark.parametrize("keeps_a_file", [False, True])
def test_overwrite_leaves_nothing_of_the_previous_client(card, run, tmp_path, capsys, keeps_a_file):
    entry = make_version1_entry(card, read_table(run / "findings.csv")[0], status="accepted", comment="Confidential")
    assert entry["file"] == "day2/c.tiff"
    write_review(run / "review.json", entry)
    irinspect.report(run, client="Confidential")
    other_site = write_card(tmp_path / "other", {"x.tiff": 30})
    if keeps_a_file:
        shutil.copy(card / "day1/a.tiff", other_site)
    assert_refused(run, capsys, "--overwrite", "inspect", other_site, "--out", run)
    irinspect.inspect(other_site, run, overwrite=True)
    irinspect.report(run)
    leaks = [
        path.name for path in run.glob("*.*") if b"Confidential" in path.read_bytes() or b"c.tiff" in path.read_bytes()
    ]
    assert leaks == ["review.json"]
    assert (run / "report.html").read_text(encoding="utf-8").count('"thermogram":') == 1 + keeps_a_file


def test_detect_replaces_an_inspection_whole_and_only_when_asked(card, run, capsys):
    irinspect.report(run)
    (run / "thermograms").mkdir()
    (run / "thermograms/mine.jpg").write_text("the user's")
    assert_refused(run, capsys, "--overwrite", "detect", card, "--out", run)
    irinspect.detect(card, run, overwrite=True)
    names = sorted(path.name for path in run.rglob("[!.]*.*"))
    assert names == ["detections.csv", "frames.csv", "mine.jpg", "run.sqlite"]
    assert_refused(run, capsys, "has no report", "report", run)


def test_a_run_that_is_being_written_can_be_read_but_not_written(card, run, capsys):
    with reopen_run(run, INSPECT_SCHEMA) as writer:
        writer.connection.exec_driver_sql("DELETE FROM frames")
        assert read_run_metadata(run).run_type == "inspect"
        with read_run(run, INSPECT_SCHEMA) as connection:
            assert len(Survey.load(connection).findings) == 3
        for arguments in (("inspect", card, "--out", run), ("report", run)):
            assert run_cli(*arguments) == 2
            assert "another irinspect command" in capsys.readouterr().err


def test_a_run_of_a_newer_release_is_refused(card, run, capsys):
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert_refused(run, capsys, "newer irinspect", "report", run)
    assert_refused(run, capsys, "newer irinspect", "inspect", card, "--out", run, "--overwrite")
