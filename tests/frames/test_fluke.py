"""Fluke IS2 files."""

import json
import struct
import zipfile
from datetime import date, datetime

import numpy as np
import pytest
from factories import make_ramp, make_spot_grid, read_content
from maker_factories import (
    HIGH_RANGE_PIECES,
    LOW_RANGE_PIECES,
    PHOTO,
    encode_curve,
    encode_image_info,
    encode_zip,
    make_fluke_members,
    make_fluke_temperature_members,
)

from irinspect import InputError, read_frame
from irinspect.frames.plain_image import count_jpeg_pixels

GRID = make_ramp() - 25
COUNTS, IMAGE_INFO, CALIBRATION = "Images/Main/IR.data", "Images/Main/IRImageInfo.gpbenc", "CalibrationData.gpbenc"


@pytest.fixture
def read(tmp_path):
    return lambda members, **options: read_content(tmp_path, encode_zip(members), **options)


def test_every_pixel_equals_smartviews_export(data):
    frame = read_frame(data / "cameras/fluke/compressor_zip.is2")
    exported = read_frame(data / "cameras/fluke/compressor_smartview.txt")
    assert np.abs(frame.celsius - exported.celsius).max() < 0.04
    assert frame.clipped_mask.sum() > 200 and not (frame.clipped_mask & ~exported.clipped_mask).any()


def test_the_metadata_of_a_real_file(data):
    frame = read_frame(data / "cameras/fluke/compressor_zip.is2")
    capture = frame.capture
    assert (capture.camera, capture.serial_number, capture.lens) == ("Fluke", "G13080059", None)
    assert (capture.captured_at, capture.calibration_date) == (datetime(2013, 9, 4, 13, 28, 40), date(2013, 8, 26))
    assert (capture.emissivity, capture.reflected_c) == pytest.approx((0.95, 22))
    assert count_jpeg_pixels(frame.photo) == 640 * 480


@pytest.mark.parametrize("seed", range(5))
def test_stored_settings_are_applied(read, seed):
    rng = np.random.default_rng(seed)
    grid = make_ramp(*rng.integers(8, 60, 2)) + rng.uniform(-30, 80)
    frame = read(make_fluke_members(grid, emissivity=rng.uniform(0.6, 1), transmission=rng.uniform(0.6, 1)))
    assert np.abs(frame.celsius - grid).max() < 0.04


def test_a_file_as_the_camera_saves_it_has_its_model_time_and_photo(read):
    frame = read(
        {
            name.replace("/", "\\").upper() if "Main" in name else name: content
            for name, content in make_fluke_members(GRID).items()
        }
    )
    capture = frame.capture
    assert (capture.camera, capture.serial_number, frame.photo) == ("Fluke Ti300", "Ti300-14080123", PHOTO)
    assert (capture.captured_at, capture.calibration_date) == (datetime(2024, 2, 29, 13, 45, 1), date(2023, 11, 5))


def test_smartviews_summary_completes_the_metadata(read):
    properties = {
        "IRPROP_THERMAL_IMAGER_MODEL": '"Ti480 PRO"',
        "IRPROP_THERMAL_IMAGER_IR_LENSES": '"Tele 2x"',
        "IRPROP_IR_SENSOR_WIDTH": "32",
        "IRPROP_IR_SENSOR_HEIGHT": "24",
    }
    changes = {"ImageProperties.json": json.dumps(properties).encode("utf-16"), IMAGE_INFO: encode_image_info(16, 13)}
    frame = read(make_fluke_members(GRID) | changes)
    assert (frame.capture.camera, frame.capture.lens, frame.celsius.shape) == ("Fluke Ti480 PRO", "Tele 2x", (24, 32))


def test_a_header_of_several_rows_is_not_read_as_pixels(read):
    members = make_fluke_members(GRID)
    members[COUNTS] = struct.pack("<182xII66x", 31, 23) + members[COUNTS][64:]
    assert np.abs(read(members | {IMAGE_INFO: encode_image_info(32, 28)}).celsius - GRID).max() < 0.02


def test_the_curve_is_that_of_the_images_range(read):
    grid = GRID * 10 + 400
    members = make_fluke_members(grid, HIGH_RANGE_PIECES)
    members[CALIBRATION] = encode_curve(LOW_RANGE_PIECES, 1) + encode_curve(HIGH_RANGE_PIECES, 2, max_c=1200)
    assert np.abs(read(members | {IMAGE_INFO: encode_image_info(32, 25, range_id=2)}).celsius - grid).max() < 0.04
    with pytest.raises(InputError, match="calibration curve"):
        read(members | {IMAGE_INFO: encode_image_info(32, 25, range_id=3)})


@pytest.mark.parametrize("is_packed", [True, False])
def test_stored_temperatures_are_not_corrected_again(read, is_packed):
    frame = read(make_fluke_temperature_members(GRID, is_packed), emissivity=0.9)
    assert np.abs(frame.celsius - GRID).max() < 0.001
    assert (frame.capture.emissivity, frame.unapplied_corrections) == (0.5, ("emissivity",))


def test_readings_are_clamped_to_the_measuring_range(read):
    grid = make_spot_grid(background_c=-30, rise_k=250, sigma_px=8)
    frame = read(make_fluke_members(grid))
    assert np.abs(frame.celsius - grid.clip(-20, 150)).max() < 0.02
    assert np.array_equal(frame.clipped_mask, grid > 150)


def test_a_dead_pixel_has_no_reading(read):
    members = make_fluke_members(GRID)
    members[COUNTS] = members[COUNTS][:-2] + bytes(2)
    assert np.argwhere(~read(members).valid_mask).tolist() == [[23, 31]]


@pytest.mark.parametrize(("actual", "stored", "rise_k"), [(0.3, 1.0, 200), (1.0, 0.3, 100)])
def test_another_emissivity_keeps_the_readings_that_were_in_the_sensors_range(read, actual, stored, rise_k):
    grid = make_spot_grid(rise_k=rise_k, sigma_px=8)
    members = make_fluke_members(grid, emissivity=actual) | {IMAGE_INFO: encode_image_info(80, 61, emissivity=stored)}
    frame = read(members, emissivity=actual, distance_m=12)
    assert np.abs(frame.celsius - grid).max() < 0.05
    assert (frame.clipped_mask, frame.warnings, frame.unapplied_corrections) == (None, (), ("distance",))
    assert (frame.capture.emissivity, frame.capture.distance_m) == (actual, None)


def test_a_damaged_photo_or_summary_does_not_lose_the_temperatures(tmp_path):
    content = encode_zip(make_fluke_members(GRID) | {"ImageProperties.json": b"{"}, zipfile.ZIP_STORED)
    frame = read_content(tmp_path, content.replace(PHOTO, PHOTO[::-1]))
    assert np.abs(frame.celsius - GRID).max() < 0.02 and not frame.photo


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({CALIBRATION: None}, "calibration curve"),
        ({CALIBRATION: encode_curve([(-1, -1, -1, -1, -1)])}, "calibration curve"),
        ({CALIBRATION: encode_curve([(-180, 350, 6000, -10, 0)])}, "calibration curve"),
        ({CALIBRATION: encode_curve([(-180, 0, 6000, 30, 0), (40, 350, 6000, 30, 0)])}, "calibration curve"),
        ({CALIBRATION: encode_curve(LOW_RANGE_PIECES * 40)}, "limit of 100 pieces"),
        ({CALIBRATION: bytes(2**20 + 1)}, "limit of 1 MB"),
        ({COUNTS: bytes(32 * 2**20 + 1)}, "limit of 32 MB"),
        ({COUNTS: bytes(2 * 32 * 25 - 2)}, "do not fit"),
        ({COUNTS: None}, "0 temperatures"),
        ({IMAGE_INFO: encode_image_info(32, 25, emissivity=0.0)}, "emissivity must be above 0"),
        ({IMAGE_INFO: None}, "unpack it"),
        ({"a": b"PK\1\2" * 10_001}, "limit of 10,000 members"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_file_is_refused_with_the_cause(tmp_path, changes, cause):
    members = {name: content for name, content in (make_fluke_members(GRID) | changes).items() if content}
    with pytest.raises(InputError, match=cause):
        read_content(tmp_path, encode_zip(members, zipfile.ZIP_STORED))
