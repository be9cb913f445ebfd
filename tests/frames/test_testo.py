"""Testo BMT files."""

from datetime import datetime

import numpy as np
import pytest
from factories import encode_image, make_ramp, make_spot_grid, read_content
from maker_factories import PHOTO, make_testo_bmt

from irinspect import InputError, read_frame
from irinspect.frames.plain_image import count_jpeg_pixels

SAMPLE = make_testo_bmt(make_ramp())


def test_the_metadata_of_a_real_file(data):
    frame = read_frame(data / "cameras/testo/testo872_house.bmt")
    capture = frame.capture
    assert (capture.camera, capture.serial_number, capture.lens) == ("testo 872", "60774997", None)
    assert capture.captured_at == datetime(2018, 1, 6, 13, 51, 32)
    assert (capture.emissivity, capture.reflected_c, frame.ceiling_c) == pytest.approx((0.9, 21, 110), abs=0.001)
    assert count_jpeg_pixels(frame.photo) == 1024 * 768


@pytest.mark.parametrize(("order", "has_photo"), [("<", False), (">", True)])
def test_each_byte_order_with_or_without_a_photo(tmp_path, order, has_photo):
    grid = make_ramp() + 500  # counts above 32,767
    frame = read_content(tmp_path, make_testo_bmt(grid, order, has_photo=has_photo), emissivity=0.9)
    assert np.abs(frame.celsius - grid).max() < 0.01
    assert (frame.photo, frame.unapplied_corrections) == (PHOTO if has_photo else b"", ("emissivity",))
    capture = frame.capture
    assert (capture.serial_number, capture.lens, capture.emissivity) == ("61234567", "30°", 0.75)
    assert (capture.captured_at, capture.reflected_c) == (datetime(2024, 2, 29, 13, 45, 1), None)


def test_the_ends_of_the_counts_range_are_not_temperatures(tmp_path):
    grid = make_spot_grid(rise_k=200, sigma_px=6)
    is_over_range = grid > 149.5
    grid[is_over_range], grid[:5, :5] = 1001, -101
    frame = read_content(tmp_path, make_testo_bmt(grid))
    assert np.array_equal(frame.clipped_mask, is_over_range) and np.array_equal(frame.valid_mask, grid > -101)
    assert np.nanmax(frame.celsius) == pytest.approx(150, abs=0.001)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_testo_bmt(make_ramp(), depth=5), "unknown type of matrix"),
        (SAMPLE.replace(b'"Ir"', b'"Xy"'), "without a thermogram"),
        (SAMPLE.replace(b'"Serial" size="8"', b'"Serial" size="4"'), "cut short or damaged"),
        (SAMPLE.replace(b'<xml size="', b'<xml size="99999'), "limit of 1 MB"),
        (SAMPLE.replace(b"\x18\0\0\0\x20\0\0\0", b"\xff\xff\0\0" * 2), "limit of 25 megapixels"),
        (SAMPLE[:-1], "cut short or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_content(tmp_path, content)


@pytest.mark.parametrize("format_name", ["BMP", "JPEG"])
def test_a_bmt_without_an_index_is_named(tmp_path, format_name):
    frame = read_content(tmp_path, encode_image(np.zeros((8, 8), np.uint8), format_name), "IR000001.BMT")
    assert frame.celsius is None and "Testo BMT" in frame.note
