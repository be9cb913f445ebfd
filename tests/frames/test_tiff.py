from datetime import datetime

import numpy as np
import pytest
from factories import encode_image, encode_tiff, make_spot_grid, read_content, read_table
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

import irinspect
from irinspect import InputError, read_frame, read_frames
from irinspect.frames.read import read_as_stored

GRID = make_spot_grid(0, 30).round(1)
NO_DATA_MASK = np.zeros(GRID.shape, bool)
NO_DATA_MASK[5:20, 5:20] = True
STACK = np.stack([GRID, GRID + 5, GRID + 10])
THUMBNAIL = np.zeros((30, 40, 3), np.uint8)


def make_gdal_tags(no_data=None, **items):
    xml = "".join(f'<Item name="{role.upper()}" sample="0" role="{role}">{text}</Item>' for role, text in items.items())
    tags = [(42112, "s", 0, f"<GDALMetadata>{xml}</GDALMetadata>", True)]
    return tags + ([] if no_data is None else [(42113, "s", 0, no_data, True)])


def assert_grid(frame, expected):
    assert np.allclose(frame.celsius, expected, atol=0.011, equal_nan=True)


@pytest.mark.parametrize("no_data", ["-3.4028234663852886e+38", "3.4028235e38", "nan", "99.9", "-32767", "255"])
def test_only_the_tagged_float_is_missing(tmp_path, no_data):
    content = encode_tiff(np.where(NO_DATA_MASK, np.float32(no_data), GRID), extratags=make_gdal_tags(no_data))
    assert_grid(read_content(tmp_path, content), np.where(NO_DATA_MASK, np.nan, GRID))


@pytest.mark.parametrize(("dtype", "no_data"), [("uint16", 65535), ("uint16", 40000), ("int16", 32767), ("int32", -1)])
def test_the_tagged_count_is_missing(tmp_path, dtype, no_data):
    counts = np.where(NO_DATA_MASK, no_data, (GRID + 273.15) * 100).round().astype(dtype)
    content = encode_tiff(counts, extratags=make_gdal_tags(str(no_data)))
    assert_grid(read_content(tmp_path, content, scale=0.01), np.where(NO_DATA_MASK, np.nan, GRID))
    assert read_as_stored(tmp_path / "image.dat").pixels.max() == counts[~NO_DATA_MASK].max()


@pytest.mark.parametrize(
    ("values", "items"),
    [
        (GRID * 1.8 + 32, {"unittype": "degF"}),
        (GRID + 273.15, {"unittype": "K"}),
        (GRID, {"unittype": "degrees_Celsius"}),
        ((GRID * 10).round().astype("int16"), {"scale": 0.1, "unittype": "C"}),
        ((GRID * 100 + 4000).round().astype("uint16"), {"scale": 0.01, "offset": -40}),
        ((GRID * 100 + 27315).round().astype("uint16"), {"scale": 0.01, "unittype": "kelvin"}),
    ],
)
def test_gdal_calibration_is_applied_in_place_of_the_flags(tmp_path, values, items):
    frame = read_content(tmp_path, encode_tiff(values, extratags=make_gdal_tags(**items)), scale=0.04, unit="K")
    assert_grid(frame, GRID)
    assert frame.unit_assumed == ("unittype" not in items)


def test_imagej_calibration_is_applied(tmp_path):
    metadata = {"cf": 0, "c0": -40.0, "c1": 0.01, "vunit": "Celsius"}
    content = encode_tiff((GRID * 100 + 4000).round().astype("uint16"), imagej=True, metadata=metadata)
    assert_grid(read_content(tmp_path, content), GRID)


def test_an_elevation_model_has_no_temperatures(tmp_path):
    frame = read_content(tmp_path, encode_tiff(GRID, extratags=make_gdal_tags(unittype="metre")))
    assert frame.celsius is None and "'metre'" in frame.note


def test_a_mask_page_and_an_alpha_band_mark_missing_pixels(tmp_path):
    mask_page = (~NO_DATA_MASK, {"subfiletype": 4, "photometric": "mask"})
    bands = np.dstack([GRID, np.float32(255) * ~NO_DATA_MASK])
    for content in (
        encode_tiff(GRID, (GRID[::2, ::2], {"subfiletype": 1}), mask_page, metadata=None),
        encode_tiff(bands, photometric="minisblack", extrasamples=["unassalpha"]),
    ):
        assert_grid(read_content(tmp_path, content), np.where(NO_DATA_MASK, np.nan, GRID))


@pytest.mark.parametrize(
    "pages",
    [
        ((THUMBNAIL, {"subfiletype": 1}), GRID),
        (THUMBNAIL, GRID),
        (np.zeros((120, 160, 3), np.uint8), GRID),
        (GRID, GRID[::2, ::2], GRID[::4, ::4]),
    ],
    ids=["thumbnail", "untagged thumbnail", "photo", "untagged overviews"],
)
def test_the_temperature_page_is_selected(tmp_path, pages):
    (tmp_path / "a.tif").write_bytes(encode_tiff(*pages, metadata=None))
    (frame,) = read_frames(tmp_path / "a.tif")
    assert_grid(frame, GRID)


STACKS = {
    "pages": encode_tiff(*STACK, compression="zlib"),
    "bigtiff": encode_tiff(*STACK, bigtiff=True),
    "imagej": encode_tiff(STACK, imagej=True, byteorder=">", truncate=True),
    "one page": encode_tiff(STACK, photometric="minisblack", truncate=True),
}


@pytest.mark.parametrize("name", STACKS)
def test_every_frame_of_a_stack_is_read(tmp_path, name):
    (path := tmp_path / "a.tif").write_bytes(STACKS[name])
    assert np.array_equal([frame.celsius for frame in read_frames(path)], STACK)
    assert "only the first" in read_frame(path).warnings[0]
    with pytest.raises(InputError, match="sequence"):
        read_as_stored(path)


def test_a_truncated_stack_keeps_its_complete_frames(tmp_path):
    (directory := tmp_path / "in").mkdir()
    (directory / "a.tif").write_bytes(STACKS["imagej"][:-100])
    irinspect.detect(directory, tmp_path / "run")
    rows = [(row["file"], row["status"]) for row in read_table(tmp_path / "run/frames.csv")]
    assert rows == [("a.tif#1", "ok"), ("a.tif#2", "ok"), ("a.tif#3", "failed")]


def test_bigtiff_keeps_its_orientation_and_time(tmp_path):
    content = encode_tiff(GRID, bigtiff=True, datetime="2026:05:04 10:11:12", extratags=[(274, "H", 1, 3, True)])
    frame = read_content(tmp_path, content)
    assert_grid(frame, GRID[::-1, ::-1])
    assert frame.capture.captured_at == datetime(2026, 5, 4, 10, 11, 12)


@pytest.mark.parametrize("format_name", ["TIFF", "JPEG"])
@pytest.mark.parametrize(("lens_model", "expected_lens"), [("Tele 12", "Tele 12"), ("", "13.5 mm")])
def test_serial_number_and_lens(tmp_path, format_name, lens_model, expected_lens):
    exif = Image.Exif()
    exif[0x8769] = {0xA431: "A 017", 0xA434: lens_model, 0x920A: IFDRational(27, 2)}
    content = encode_image(np.zeros((8, 8), np.uint8), format_name, exif=exif.tobytes())
    capture = read_content(tmp_path, content).capture
    assert (capture.serial_number, capture.lens) == ("A 017", expected_lens)


@pytest.mark.parametrize("format_name", ["TIFF", "JPEG"])
@pytest.mark.parametrize(
    ("references", "seconds", "expected"),
    [
        (("S", "W"), (36, 1), (-33.86, -70.66)),
        (("S\0\0", "w"), (36, 1), (-33.86, -70.66)),
        (("N", "E"), (0, 0), (33.85, 70.65)),
        (("N", "E"), (5, 0), (None, None)),
        (("", ""), (36, 1), (None, None)),
    ],
)
def test_gps_position(tmp_path, format_name, references, seconds, expected):
    exif = Image.Exif()
    latitude, longitude = ((IFDRational(a), IFDRational(b), IFDRational(*seconds)) for a, b in ((33, 51), (70, 39)))
    exif[0x8825] = {1: references[0], 2: latitude, 3: references[1], 4: longitude}
    content = encode_image(np.zeros((8, 8), np.uint8), format_name, exif=exif.tobytes())
    capture = read_content(tmp_path, content).capture
    assert (capture.latitude, capture.longitude) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "max_c", "invalid_count"),
    [
        ("integer_nodata", 45, 168),
        ("default_nodata", 20, 0),
        ("gdal_unit", 9, 0),
        ("mask_page", 60, 2400),
        ("preview_first", 60, 0),
        ("single_ifd_stack", 80, 0),
        ("stuck_pixel", 26.2, 4),
    ],
)
def test_exported_samples(data, name, max_c, invalid_count):
    *_, frame = read_frames(data.parent / f"cases/tiff/{name}.tif", scale=0.01)
    assert np.nanmax(frame.celsius) == pytest.approx(max_c, abs=0.06)
    assert np.count_nonzero(~frame.valid_mask) == invalid_count
