"""Real files from real cameras."""

import struct
from datetime import datetime

import cv2
import flyr
import numpy as np
import pytest
from factories import read_content, read_table

import irinspect
from irinspect import InputError, read_frame


def test_every_supported_file_is_within_50_mk(data):
    rows = [row for row in read_table(data / "cameras/expected.csv") if not row["file"].endswith("panel_old.is2")]
    assert len(rows) == 35
    for row in rows:
        celsius = read_frame(data / "cameras" / row["file"], scale=0.04).celsius
        height, width = celsius.shape
        assert (width, height) == (int(row["width"]), int(row["height"])), row["file"]
        actual = celsius.min(), celsius.max(), celsius.mean(), celsius[height // 2, width // 2]
        expected = [float(row[name]) for name in ("min_c", "max_c", "mean_c", "centre_c")]
        assert actual == pytest.approx(expected, abs=0.05), row["file"]
        assert celsius[int(row["max_y"]), int(row["max_x"])] == celsius.max(), row["file"]


def test_sequences_are_read_frame_by_frame_and_a_truncated_one_keeps_its_complete_frames(data, tmp_path):
    (directory := tmp_path / "in").mkdir()
    complete = (data / "cameras/flir_seq/t1030sc.csq").read_bytes()
    (directory / "cut.csq").write_bytes(complete[:500_000])
    (directory / "long.seq").write_bytes((data / "cameras/flir_seq/sc660.seq").read_bytes() * 6)
    assert irinspect.detect(directory, tmp_path / "run").frames == {"ok": 14, "failed": 1}
    rows = read_table(tmp_path / "run/frames.csv")
    assert [row["file"] for row in rows] == [f"cut.csq#{n}" for n in (1, 2, 3)] + [
        f"long.seq#{n}" for n in range(1, 13)
    ]
    assert "cut short" in rows[2]["message"] and rows[3]["max_c"] == rows[5]["max_c"] != rows[4]["max_c"]
    assert len(list(irinspect.read_frames(data / "cameras/flir_seq/t1030sc.csq"))) == 8


def test_settings_are_applied_as_an_independent_reader_applies_them(data):
    path = data / "cameras/flir/e60_floor.jpg"
    expected = flyr.unpack(str(path)).adjust_metadata(emissivity=0.7, reflected_apparent_temperature=263.15).celsius
    actual = read_frame(path, emissivity=0.7, reflected_c=-10)
    assert np.abs(actual.celsius - expected).max() < 0.05 < 5 < np.abs(actual.celsius - read_frame(path).celsius).min()
    assert read_frame(data / "cameras/sgcc/sgcc_1_column.jpg", emissivity=0.7).unapplied_corrections == ("emissivity",)


@pytest.mark.parametrize("name", ["flir/b60_pip.jpg", "flir/t640_fuses.jpg", "infiray/c200.irg"])
def test_the_embedded_photo_is_kept_in_its_colours(data, name):
    photo = cv2.imdecode(np.frombuffer(read_frame(data / "cameras" / name).photo, np.uint8), cv2.IMREAD_COLOR)
    assert min(photo.shape[:2]) >= 190
    assert np.corrcoef(photo[..., 1].ravel(), photo[..., 2].ravel())[0, 1] > 0.5


def test_every_pixel_equals_the_makers_export(data):
    exported = np.loadtxt(data / "cameras/matrix/e40bx_flirtools.csv", delimiter=",", encoding="utf-8-sig")
    assert np.abs(read_frame(data / "cameras/flir/e40bx_vendor_checked.jpg").celsius - exported).max() < 0.002


def test_an_independent_reader_agrees_at_short_range(data):
    path = data / "cameras/flir/e60_floor.jpg"
    assert np.abs(read_frame(path).celsius - flyr.unpack(str(path)).celsius).max() < 0.05


def test_time_position_and_camera_are_kept(data):
    capture = read_frame(data / "cameras/flir/zenmuse_xtr.jpg").capture
    assert capture.captured_at == datetime(2018, 5, 16, 10, 22, 57)
    assert capture.latitude == pytest.approx(-(20 + 13 / 60 + 58.07 / 3600), abs=1e-5)
    assert read_frame(data / "cameras/flir/e40.jpg").capture.camera == "FLIR E40"


@pytest.mark.parametrize(
    ("name", "serial_number", "lens"),
    [
        ("flir/e40.jpg", "49033333", "FOL18, 25°"),
        ("flir/infracam_hot_neutral.jpg", "278004509", None),
        ("flir/zenmuse_xtr.jpg", None, "19 mm"),
        ("flir_seq/duo_pro_r.fff", "8340357", "45°"),
        ("dji/h20t_pole.jpg", "1W9DH8R000003K", "13.5 mm"),
        ("dji/m3t.jpg", None, "9.1 mm"),
        ("sgcc/sgcc_1_column.jpg", "1001", "24°"),
    ],
)
def test_serial_number_and_lens_are_kept_unless_they_are_placeholders(data, name, serial_number, lens):
    capture = read_frame(data / "cameras" / name).capture
    assert (capture.serial_number, capture.lens) == (serial_number, lens)


def test_counts_without_a_scale_keep_their_levels_but_are_no_temperatures(data):
    frame = read_frame(data / "cameras/matrix/duo_pro_r_uint16.tiff", unit="K")
    assert frame.celsius is None
    assert len(np.unique(frame.pixels)) > 256
    assert "check --scale" in read_frame(data / "cameras/matrix/duo_pro_r_uint16.tiff", scale=0.4).note


def test_formats_that_cannot_be_read_are_named(data):
    with pytest.raises(InputError, match="Fluke IS2 files of the older kind"):
        read_frame(data / "cameras/fluke/panel_old.is2")
    assert "UNI-T" in read_frame(data / "cameras/uni-t/uti260b_typical.bmp").note


def test_a_position_west_of_greenwich_is_negative(data):
    assert read_frame(data / "cameras/flir_seq/t1030sc.csq").capture.longitude == pytest.approx(-97.526, abs=0.001)


def test_an_emissivity_that_leaves_no_temperatures_is_refused(data):
    with pytest.raises(InputError, match=r"emissivity of 0\.30 and a reflected temperature"):
        read_frame(data / "cameras/flir/b60_pip.jpg", emissivity=0.3)


def test_dji_emissivity_can_be_replaced_within_the_makers_range(data):
    path = data / "cameras/dji/m3t.jpg"
    assert read_frame(path, emissivity=0.1).celsius.max() > read_frame(path).celsius.max() + 100
    with pytest.raises(InputError, match=r"emissivity from 0\.1 to 1, got 0\.05"):
        read_frame(path, emissivity=0.05)


def test_a_dji_distance_is_clamped_to_the_makers_range(data):
    frame, expected = (read_frame(data / "cameras/dji/m3t.jpg", distance_m=distance_m) for distance_m in (40, 25))
    assert np.array_equal(frame.celsius, expected.celsius)
    assert (frame.capture.distance_m, expected.warnings) == (25, ())
    assert "25 m was used in place of 40 m" in frame.warnings[0]


@pytest.mark.parametrize(
    ("status", "stored_m", "corrections", "expected_m"),
    [("Normal", 18, {}, 18), ("Normal", 61, {}, 25), ("TooFar", 18, {}, 5), ("Normal", 18, {"distance_m": 5}, 5)],
)
def test_the_dji_rangefinder_sets_the_distance(data, tmp_path, status, stored_m, corrections, expected_m):
    original = (path := data / "cameras/dji/m3t.jpg").read_bytes()
    xmp = f'http://ns.adobe.com/xap/1.0/\0<a drone-dji:LRFStatus="{status}" drone-dji:LRFTargetDistance="{stored_m}"/>'
    segment = struct.pack(">HH", 0xFFE1, len(xmp) + 2) + xmp.encode()
    frame = read_content(tmp_path, original[:2] + segment + original[2:], **corrections)
    assert frame.capture.distance_m == expected_m
    assert np.array_equal(frame.celsius, read_frame(path, distance_m=expected_m).celsius)
    assert bool(frame.warnings) == (expected_m != 5)
