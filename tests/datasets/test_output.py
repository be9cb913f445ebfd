"""Every `dataset` command that writes only creates new files, outside its inputs."""

import numpy as np
import pytest
from dataset_factories import YOLO_ROW, load_files, make_png
from factories import hash_directory, run_cli
from video_factories import write_video

from irinspect.storage.output_directory import open_output_directory

COMMANDS = {
    "convert": ("--data", "data.yaml", "--to", "voc"),
    "split": ("--data", "data.yaml", "--val", 0.5),
    "simulate": ("--count", 1, "--width", 64, "--height", 64, "--backdrops", "images"),
    "frames": ("videos",),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    load_files(tmp_path, {"images/b.png": make_png(1), "labels/a.txt": YOLO_ROW, "labels/b.txt": YOLO_ROW})
    (tmp_path / "videos").mkdir()
    write_video(tmp_path / "videos/a.mp4", [np.zeros((32, 32, 3), np.uint8)] * 3)
    monkeypatch.chdir(tmp_path)


def run_command(command, out):
    return run_cli("dataset", command, *COMMANDS[command], "--out", out)


@pytest.mark.parametrize("command", COMMANDS)
def test_no_existing_file_is_changed(tmp_path, command):
    assert run_command(command, "new") == 0
    (tmp_path / "new/data.yaml").write_text("# edited")
    before = hash_directory(tmp_path)
    assert {run_command(command, out) for out in ("new", ".", "images", "labels", "videos", "data.yaml")} == {2}
    assert hash_directory(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "out"), [("convert", "labels/new"), ("split", "images/x/new"), ("simulate", "images/new")]
)
def test_an_output_directory_under_an_input_directory_is_refused(tmp_path, capsys, command, out):
    assert run_command(command, out) == 2
    assert "inside the input directory" in " ".join(capsys.readouterr().err.split())
    assert not (tmp_path / out).exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_locked_directory_is_refused_until_it_is_released(tmp_path, command):
    with open_output_directory("new"):
        assert run_command(command, "new") == 2
        assert not (tmp_path / "new/data.yaml").exists()
    assert run_command(command, "new") == 0
