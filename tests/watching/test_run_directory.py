"""`watch` never loses a user's file, and a user's actions never end a watch."""

import threading
from pathlib import Path

import pytest
from factories import hash_directory, read_table, run_cli
from video_factories import write_video

import irinspect
from irinspect import InputError
from irinspect.storage.output_directory import open_output_directory


@pytest.fixture
def video_path(visitor_images, tmp_path):
    return write_video(tmp_path / "videos/gate.mp4", visitor_images[75:95])


@pytest.fixture
def run(video_path, tmp_path):
    return irinspect.watch(video_path, tmp_path / "run", annotate=True).out


def test_overwrite_deletes_only_unmodified_outputs(run, video_path, photo_directory):
    user_names = ("snapshots/000001.jpg", "snapshots/000002.jpg", "snapshots/notes/a.txt", "annotated/2_gate_mp4.mp4")
    for name in user_names:
        (run / name).parent.mkdir(exist_ok=True)
        (run / name).write_text(name)
    first_video_path = video_path.with_name("a.mp4")
    first_video_path.write_bytes(video_path.read_bytes())
    result = irinspect.watch(video_path.parent, run, annotate=True, overwrite=True)
    assert [event.snapshot for event in result.event_records] == ["snapshots/000001-2.jpg", "snapshots/000002-2.jpg"]
    assert sorted(path.name for path in (run / "annotated").iterdir()) == [
        "1_a_mp4.mp4",
        "2_gate_mp4-2.mp4",
        "2_gate_mp4.mp4",
    ]
    irinspect.watch(photo_directory, run, overwrite=True)
    names = {path.relative_to(run).as_posix() for path in run.glob("*/**/*.*")}
    assert names == {*user_names, "snapshots/000001-2.jpg"}
    assert all((run / name).read_text() == name for name in user_names)


def test_refused_command_changes_nothing(run, video_path, tmp_path, capsys):
    (invalid_path := video_path.with_name("invalid.mp4")).write_bytes(b"x" * 99)
    (empty_path := video_path.with_name("empty.jpg")).write_bytes(b"")
    expected = hash_directory(run)
    for arguments, cause in [
        ([video_path], "add --overwrite"),
        ([video_path, "--overwrite", "--work", "welding"], "--work"),
        ([video_path, "--overwrite", "--device", "abacus"], "abacus"),
        ([video_path, "--overwrite", "--trust-certificate", "yes"], "fingerprint"),
        ([video_path, "rstp://127.0.0.1/a", "--overwrite"], "source 2"),
        ([tmp_path / "missing.mp4", "--overwrite"], "no such file"),
        ([invalid_path, empty_path, "--overwrite"], "was not replaced"),
        ([run / "snapshots", "--overwrite"], "inputs"),
    ]:
        assert run_cli("watch", *arguments, "--out", run) == 2
        assert cause in capsys.readouterr().err and hash_directory(run) == expected
    with open_output_directory(run), pytest.raises(InputError, match="another irinspect command"):
        irinspect.watch(video_path, run, overwrite=True)
    assert hash_directory(run) == expected


def test_edited_table_is_not_replaced_by_a_later_command(run, video_path):
    (run / "events.csv").write_text("my notes")
    expected = hash_directory(run)
    for command in (lambda: irinspect.watch(video_path, run, overwrite=True), lambda: irinspect.report(run)):
        with pytest.raises(InputError, match=r"events\.csv: was changed"):
            command()
    assert hash_directory(run) == expected


def test_users_file_with_an_output_name_is_refused(video_path, tmp_path):
    (run := tmp_path / "run").mkdir()
    (run / "people.csv").write_text("staff list")
    with pytest.raises(InputError, match=r"people\.csv: was not written by irinspect"):
        irinspect.watch(video_path, run, overwrite=True)
    assert [path.read_text() for path in run.iterdir()] == ["staff list"]


def test_files_edited_during_a_watch_are_kept(video_path, tmp_path):
    run = tmp_path / "run"

    def edit_files(update):
        if update.event.is_open:
            (run / update.event.snapshot).write_text("my drawing")
            (run / "events.csv").write_text("my notes")

    result = irinspect.watch(video_path, run, on_event=edit_files)
    (event,) = read_table(run / "events.csv")
    assert result.exit_status == 0 and event["end_s"]
    assert (run / event["snapshot"]).read_text() == "my drawing"
    assert (run / "events.previous-1.csv").read_text() == "my notes"


def test_table_locked_by_a_spreadsheet_does_not_end_the_watch(video_path, tmp_path, monkeypatch, capsys):
    run, replace_file, has_failed = tmp_path / "run", Path.replace, threading.Event()

    def replace_unless_locked(source_path, target_path):
        if Path(target_path).name == "events.csv":
            has_failed.set()
            raise PermissionError(13, "The file is being used by another process")
        return replace_file(source_path, target_path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_locked)
        assert run_cli("watch", video_path, "--out", run) == 0
    assert has_failed.is_set() and f"irinspect report {run}" in capsys.readouterr().err
    assert [row["outcome"] for row in read_table(run / "people.csv")] == ["violates"]
    irinspect.report(run)
    assert [row["rule"] for row in read_table(run / "events.csv")] == ["no_helmet"]
