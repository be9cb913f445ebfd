"""Directories and images as users have them give the rows of a clean file."""

import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from factories import encode_image, make_flir_jpeg, make_ramp, read_table
from PIL import Image

import irinspect
from irinspect.datasets.simulator.scene import draw_scene

SCENE = draw_scene("insulator", 50, 2).celsius.astype(np.float32)


def select_rows(run, name, file):
    return [
        {**row, "file": "", "number": "", "finding_id": "", "fault_id": ""}
        for row in read_table(run / f"{name}.csv")
        if row["file"] == file
    ]


def write_and_inspect(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content) if isinstance(content, bytes) else tifffile.imwrite(
            directory / name, content
        )
    return irinspect.inspect(directory, directory / "out").out


def test_no_name_padding_or_other_file_changes_a_result(tmp_path):
    whole = make_flir_jpeg(SCENE)
    names = ("변전소 1/IR_1.JPG", "变电站 [2] (夜)/IR_1.JPG", "a*b?/IR_1.JPG", "really a jpeg.png", "no suffix")
    others = {
        "small.tiff": make_ramp(),
        "tall.tiff": make_ramp(640, 480) / 10,
        ".DS_Store": b"\0\0\0\1Bud1",
        "._IR_1.JPG": b"\0\5",
    }
    files = {name: whole + bytes(index) for index, name in enumerate(names)}  # exact copies would be duplicates
    run = write_and_inspect(tmp_path / "mixed", files | {"padded.jpg": whole + bytes(5000)} | others)
    clean = write_and_inspect(tmp_path / "clean", {"a.jpg": whole})
    for table_name in ("frames", "detections", "findings"):
        expected = select_rows(clean, table_name, "a.jpg")
        assert expected and all(select_rows(run, table_name, name) == expected for name in (*names, "padded.jpg"))
    assert [select_rows(run, "frames", name)[0]["status"] for name in others] == ["ok", "ok", "ignored", "ignored"]


def test_rows_without_readings_are_left_out_of_the_statistics(tmp_path):
    holed = SCENE.copy()
    holed[:20] = np.nan
    run = write_and_inspect(tmp_path, {"holed.tiff": holed, "whole.tiff": SCENE})
    (frame,), valid_pixels = select_rows(run, "frames", "holed.tiff"), SCENE[20:].astype(float)
    assert [float(frame[name]) for name in ("min_c", "mean_c", "max_c")] == pytest.approx(
        [valid_pixels.min(), valid_pixels.mean(), valid_pixels.max()], abs=0.001
    )
    holed, whole = (
        [(r["x"], r["y"], r["grade"]) for r in select_rows(run, "findings", f"{n}.tiff")] for n in ("holed", "whole")
    )
    assert whole and holed == whole


def test_a_constant_frame_and_a_single_pixel_are_measured_and_have_no_findings(tmp_path):
    run = write_and_inspect(
        tmp_path, {"cap on.tiff": np.full_like(SCENE, 21.5), "dot.tiff": np.full((1, 1), 21.5, np.float32)}
    )
    assert [(row["status"], row["min_c"], row["max_c"]) for row in read_table(run / "frames.csv")] == [
        ("ok", "21.5", "21.5")
    ] * 2
    assert not read_table(run / "findings.csv") and not read_table(run / "detections.csv")


def test_a_thermal_jpeg_that_an_editor_saved_again_says_so(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "FLIR Systems AB"
    jpeg_bytes = encode_image(Image.open(io.BytesIO(make_flir_jpeg(SCENE))), exif=exif)
    (frame,) = read_table(write_and_inspect(tmp_path, {"a.jpg": jpeg_bytes}) / "frames.csv")
    assert frame["status"] == "no_temperatures" and "editors drop" in frame["message"] and not frame["max_c"]


def test_an_unreadable_file_fails_alone_and_is_tried_again(tmp_path, monkeypatch):
    original_open = Path.open

    def open_unless_locked(path, *arguments, **options):  # permissions do not bind root
        if path.name == "locked.tiff":
            raise PermissionError(13, "Permission denied")
        return original_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_unless_locked)
        run = write_and_inspect(tmp_path, {"locked.tiff": SCENE, "open.tiff": SCENE + 1})
    locked, readable = read_table(run / "frames.csv")
    assert (locked["message"], readable["status"]) == ("locked.tiff: cannot be read: Permission denied.", "ok")
    assert irinspect.inspect(tmp_path, run).frames["ok"] == 2
