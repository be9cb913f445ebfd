"""`inspect` on a memory card as it comes."""

import shutil
import threading
from types import SimpleNamespace

import cv2
import numpy as np
import openpyxl
import pypdfium2
import pytest
from factories import encode_image, make_flir_jpeg, make_ramp, make_spot_grid, read_table, run_cli
from PIL import Image
from run_factories import assert_refused, write_spots

import irinspect
from irinspect.batch.engine import RunCancelled
from irinspect.batch.run_database import read_run
from irinspect.detection.detections import Detections
from irinspect.detection.detector import Detector
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.survey import Survey

pytestmark = pytest.mark.usefixtures("reuse_detector")
FLIR_TIME = "2020:09:13 14:26:41"  # one second after that of `make_flir_jpeg`
MODEL = ("--model", "equipment")


def encode_photo(level, time=None, make="FLIR Systems AB"):
    exif = Image.Exif()
    exif.update({0x010F: make, 0x0132: time} if time else {})
    return encode_image(np.full((150, 200, 3), level, np.uint8), exif=exif)


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def read_statuses(run):
    return {row["file"]: (row["status"], row["related_file"]) for row in read_table(run / "frames.csv")}


def read_photo_levels(run):
    with read_run(run, INSPECT_SCHEMA) as connection:
        survey = Survey.load(connection)
        photos = {frame.file: survey.load_photo(frame) for frame in survey.measured_frames}
    return {name: cv2.imdecode(np.frombuffer(photo, np.uint8), 0).max() for name, photo in photos.items() if photo}


def test_a_real_card_gives_its_pdf_in_one_command(tmp_path, capsys, monkeypatch):
    thermogram, run = make_flir_jpeg(make_spot_grid(rise_k=30)), tmp_path / "run"
    card = write_spots(tmp_path / "card/drone/DJI_0001_T.tif", {(80, 60): 28}).parents[1]
    files = {
        "IR_0001.jpg": (thermogram, "ok", ""),
        "IR_0001 - Copy.jpg": (thermogram, "duplicate", "IR_0001.jpg"),
        "DC_0002.jpg": (encode_photo(200, FLIR_TIME), "paired_photo", "IR_0001.jpg"),
        "drone/DJI_0001_W.JPG": (encode_photo(100), "paired_photo", "drone/DJI_0001_T.tif"),
        "drone/DJI_0001_Z.JPG": (encode_photo(50), "paired_photo", "drone/DJI_0001_T.tif"),
        "drone/DJI_0002.MP4": (b"\0\0\0\x18ftypmp42", "ignored", ""),
        "notes.txt": (b"Bay 3 was locked.", "ignored", ""),
        "drone/notes.txt": (b"Bay 3 was locked.", "ignored", ""),
        "old/cut.jpg": (thermogram[:900], "ignored", ""),
        "Survey.CSV": (b"File;Site;Asset;Work order\nall;North;;WO-17\nIR_0001 - Copy;;T1;=7\n", "ignored", ""),
    }
    write_files(card, {name: content for name, (content, *_) in files.items()})
    detected_frames, detect_batch = [], Detector.detect_batch
    monkeypatch.setattr(Detector, "detect_batch", lambda *args: detected_frames.extend(args[1]) or detect_batch(*args))

    assert run_cli("inspect", card, "--out", run, *MODEL, "--pdf", "--exclude", "old") == 0
    assert "Using the survey sheet Survey.CSV" in capsys.readouterr().err
    expected_statuses = {name: tuple(values[1:]) for name, values in files.items()} | {
        "drone/DJI_0001_T.tif": ("ok", "")
    }
    assert read_statuses(run) == expected_statuses
    assert [frame.has_temperatures for frame in detected_frames] == [True, True]
    assert read_photo_levels(run) == {"IR_0001.jpg": 200, "drone/DJI_0001_T.tif": 100}
    for name in ("findings.csv", "faults.csv"):
        assert [(row["file"], row["site"], row["asset"], row["Work order"]) for row in read_table(run / name)] == [
            ("IR_0001.jpg", "North", "T1", "'=7"),
            ("drone/DJI_0001_T.tif", "North", "", "WO-17"),
        ]
    cells = {cell for sheet in openpyxl.load_workbook(run / "report.xlsx") for row in sheet.values for cell in row}
    assert {"Work order", "WO-17", "=7"} <= cells
    assert "not yet reviewed" in pypdfium2.PdfDocument(run / "report.pdf")[0].get_textpage().get_text_range().lower()

    (card / "Survey.CSV").unlink()
    assert run_cli("inspect", card, "--out", run, "--fail-on", "Major") == 3
    assert read_statuses(run)["old/cut.jpg"] == ("ignored", "") and len(detected_frames) == 2
    assert [(row["asset"], row["Work order"]) for row in read_table(run / "findings.csv")][1] == ("", "WO-17")
    assert_refused(tmp_path, capsys, "must be one of", "inspect", card, "--out", run, "--fail-on", "serious")


def test_pairs_follow_the_files_of_a_repeated_run(tmp_path):
    card, run = write_files(tmp_path / "card", {"DC_2.jpg": encode_photo(200, FLIR_TIME)}), tmp_path / "run"
    write_spots(card / "other.tif", {(80, 60): 28})
    assert run_cli("inspect", card, "--out", run, *MODEL, "--fail-on", "monitor") == 1
    assert (unpaired_statuses := read_statuses(run))["DC_2.jpg"] == ("no_temperatures", "")
    write_files(card, {"IR_1.jpg": make_flir_jpeg(make_ramp())})
    assert irinspect.inspect(card, run).exit_status == 0
    assert read_statuses(run)["DC_2.jpg"] == ("paired_photo", "IR_1.jpg")
    assert read_photo_levels(run) == {"IR_1.jpg": 200}
    (card / "IR_1.jpg").unlink()
    assert irinspect.inspect(card, run).exit_status == 1
    assert read_statuses(run) == unpaired_statuses


def test_copies_of_a_damaged_file_fail_and_a_photo_beside_a_copy_is_paired(tmp_path):
    card = write_spots(tmp_path / "card/best.tif", {}).parent
    write_files(card, {"1.jpg": bytes(900), "2.jpg": bytes(900), "flight/DJI_0001_V.JPG": encode_photo(90)})
    write_files(card, {"flight/DJI_0002_V.JPG": encode_photo(80)})
    shutil.copy(card / "best.tif", card / "flight/DJI_0001_T.tif")
    result = irinspect.inspect(card, tmp_path / "run", model="equipment")
    assert result.frames == {"failed": 2, "ok": 1, "duplicate": 1, "paired_photo": 1, "no_temperatures": 1}
    assert read_photo_levels(result.out) == {"best.tif": 90}
    assert result.unmeasured_count == 0  # a drone's photo without a thermogram is no thermogram


def test_each_sheet_among_the_inputs_covers_its_directory_unless_another_is_named(tmp_path, capsys):
    card, run = tmp_path / "card", tmp_path / "run"
    for index, name in enumerate(("north", "south", "yard")):
        write_spots(card / name / "a.tif", {}, 20 + index)
    write_files(
        card, {"north/survey.csv": b"file,site,asset\nall,North,\na.tif,,T1", "south/survey.csv": b"site,South"}
    )

    def read_conditions(**arguments):
        rows = read_table(irinspect.inspect(card, run, model="equipment", **arguments).out / "frames.csv")
        return [(row["site"], row["asset"]) for row in rows if row["status"] == "ok"]

    assert read_conditions() == [("North", "T1"), ("South", ""), ("", "")]
    write_files(tmp_path, {"card/south/survey.xlsx": b"", "mine.csv": b"site,East"})
    assert_refused(tmp_path, capsys, "two survey sheets", "inspect", card, "--out", run)
    assert read_conditions(survey=tmp_path / "mine.csv") == [("East", "")] * 3


def test_auxiliary_boxes_are_not_listed_and_an_ambiguous_class_is_stored(tmp_path, monkeypatch):
    names, boxes = (
        ("arrester", "insulator", "auxiliary:hot_spot"),
        np.float32([[9, 9, 40, 90]] * 2 + [[75, 55, 85, 65]]),
    )
    detections = Detections(boxes, np.float32([0.9, 0.8, 0.7]), np.arange(3), names)
    detector = SimpleNamespace(detect_batch=lambda frames: [detections] * len(frames))
    monkeypatch.setattr("irinspect.inspection.inspect.enable_auxiliary_classes", lambda _: detector)
    result = irinspect.inspect(
        write_spots(tmp_path / "card/a.tif", {(80, 60): 50}), tmp_path / "run", model="equipment"
    )
    assert [row["label"] for row in read_table(result.out / "detections.csv")] == ["arrester"]
    assert result.finding_records[0].frame.ambiguous_indices == (0,)


def test_a_stopped_run_keeps_its_results_and_continues(tmp_path, monkeypatch):
    monkeypatch.setattr("irinspect.batch.engine._BATCH_SIZE", 1)
    for index in range(3):
        write_spots(tmp_path / f"card/{index}.tif", {}, 20 + index)
    stop, progress = threading.Event(), []
    arguments = tmp_path / "card", tmp_path / "run"
    with pytest.raises(RunCancelled):
        irinspect.inspect(*arguments, model="equipment", on_progress=lambda done, _: done and stop.set(), stop=stop)
    assert irinspect.inspect(*arguments, on_progress=lambda *counts: progress.append(counts)).frames == {"ok": 3}
    assert progress == [(1, 3), (2, 3), (3, 3)]
