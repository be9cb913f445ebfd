import io
import struct
import zlib
from datetime import datetime
from functools import partial

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from factories import (
    encode_image,
    encode_tiff,
    make_flir_jpeg,
    make_ramp,
    make_spot_grid,
    make_state_grid_jpeg,
    read_content,
)
from PIL import Image, ImageOps

from irinspect import InputError, read_frame
from irinspect.frames.corrections import find_invalid_settings
from irinspect.frames.exif import orient_boxes, orient_pixels
from irinspect.frames.read import is_still_image

GREY = (make_ramp() * 5).astype(np.uint8)


@pytest.fixture
def read(tmp_path):
    return partial(read_content, tmp_path)


@pytest.mark.parametrize("encoding", ["plain", "swapped png", "png", "jpeg-ls"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("header_order", "<>")
def test_flir_encodings_and_byte_orders(read, encoding, order, header_order):
    frame = read(make_flir_jpeg(make_ramp(), encoding, order, header_order, chunk_bytes=700))
    assert np.abs(frame.celsius - make_ramp()).max() < 0.01
    assert (frame.capture.camera, frame.capture.captured_at) == ("Test cam", datetime(2020, 9, 13, 14, 26, 40))


def test_an_impossible_stored_emissivity_is_refused(read):
    with pytest.raises(InputError, match="emissivity of 0"):
        read(make_flir_jpeg(make_ramp(), emissivity=0))


@pytest.mark.parametrize("padding", [b"", b"\0" * 500])
def test_state_grid_temperatures_and_metadata(read, padding):
    frame = read(make_state_grid_jpeg(make_ramp()) + padding, "named.png")
    assert np.array_equal(frame.celsius, make_ramp())
    capture = frame.capture
    assert (capture.camera, capture.latitude, capture.longitude) == ("Maker M1", 30.25, 120.5)
    assert capture.captured_at == datetime(2024, 2, 29, 13, 45, 1)


@pytest.mark.parametrize(
    "options", [{}, {"byteorder": ">"}, {"compression": "lzw"}, {"bigtiff": True, "tile": (16, 16)}]
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_tiff_layouts(read, dtype, options):
    frame = read(encode_tiff(make_ramp().astype(dtype), **options))
    assert np.array_equal(frame.celsius, make_ramp())
    assert frame.unit_assumed


@pytest.mark.parametrize("format_name", ["TIFF", "PNG"])
def test_all_sixteen_bits_are_kept(read, format_name):
    counts = (7000 + np.arange(768)).astype(np.uint16).reshape(24, 32)
    frame = read(encode_image(counts, format_name))
    assert np.array_equal(frame.pixels, counts)
    assert frame.celsius is None


@pytest.mark.parametrize(
    ("mode", "format_name"),
    [
        ("RGBA", "PNG"),
        ("LA", "PNG"),
        ("P", "PNG"),
        ("CMYK", "JPEG"),
        ("RGB", "BMP"),
        ("RGB", "WEBP"),
        ("RGB", "TIFF"),
        ("L", "JPEG"),
    ],
)
def test_plain_images_have_no_temperatures(read, mode, format_name):
    frame = read(
        encode_image(Image.fromarray(GREY).convert(mode), format_name)
        + b"another maker's data" * (format_name == "JPEG")
    )
    assert frame.celsius is None
    assert np.abs(np.atleast_3d(frame.pixels)[..., 0].astype(int) - GREY).max() < 8


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_pillow_applies_it(read, orientation):
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(encode_image(GREY, "PNG", orientation)))))
    for format_name in ("PNG", "TIFF", "JPEG"):
        assert np.abs(read(encode_image(GREY, format_name, orientation)).pixels.astype(int) - expected).max() < 5, (
            format_name
        )
    assert np.abs(read(make_flir_jpeg(GREY / 5, orientation=orientation)).celsius - expected / 5).max() < 0.01
    tagged = encode_tiff((GREY / 5).astype(np.float32), extratags=[(274, "H", 1, orientation, True)])
    assert np.allclose(read(tagged).celsius, expected / 5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_rotate_with_their_pixels(orientation):
    rng = np.random.default_rng(orientation)
    for _ in range(20):
        (x1, x2), (y1, y2) = (np.sort(rng.choice(side + 1, 2, replace=False)) for side in (32, 24))
        mask = np.zeros((24, 32), bool)
        mask[y1:y2, x1:x2] = True
        ys, xs = (oriented := orient_pixels(mask, orientation)).nonzero()
        box = orient_boxes(np.array([[x1 / 32, y1 / 24, x2 / 32, y2 / 24]]), orientation) * (oriented.shape[::-1] * 2)
        assert box[0] == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])


def test_a_huge_declared_size_is_refused_before_decoding(read):
    header = struct.pack(">4sIIBBBBB", b"IHDR", 60000, 60000, 8, 0, 0, 0, 0)
    content = encode_image(GREY, "PNG")
    with pytest.raises(InputError, match="60000x60000 pixels, over the limit"):
        read(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def test_sixteen_bit_colour_is_kept(read):
    counts = (7000 + np.arange(3072)).astype(np.uint16).reshape(24, 32, 4)
    planar = encode_tiff(np.moveaxis(counts[..., :3], 2, 0), photometric="rgb", planarconfig="separate")
    for content in (imagecodecs.png_encode(counts), encode_tiff(counts, photometric="rgb"), planar):
        assert np.array_equal(read(content).pixels, counts[..., :3])


def test_a_stored_air_transmission_is_used_until_the_distance_is_corrected(read):
    grid = make_ramp() + 40
    attenuated = make_flir_jpeg(grid, air_transmission=0.8)
    # The air and the reflected surroundings are both at 20 °C, so transmission acts as emissivity does.
    assert read(attenuated).celsius == pytest.approx(read(make_flir_jpeg(grid, emissivity=0.8)).celsius, abs=0.01)
    assert read(attenuated, distance_m=0.01).celsius == pytest.approx(grid, abs=0.1)


@pytest.mark.parametrize(
    ("letters", "longitude", "expected"),
    [
        (b"N\0W\0", 97.5, (50.7, -97.5)),
        (b"N\0W\0", -97.5, (50.7, -97.5)),
        (b"S\0E\0", 97.5, (-50.7, 97.5)),
        (bytes(4), 97.5, (None, None)),
    ],
)
def test_a_flir_position_takes_its_sign_from_the_hemisphere(read, letters, longitude, expected):
    capture = read(
        make_flir_jpeg(make_ramp(), gps_record=struct.pack("<I4x4s4xdd", 1, letters, 50.7, longitude))
    ).capture
    assert (capture.latitude, capture.longitude) == expected


def test_pixels_at_the_ceiling_stay_clipped_after_a_correction(read):
    grid = make_spot_grid(rise_k=135, sigma_px=4).clip(max=150)
    for corrections in ({}, {"emissivity": 0.8}):
        assert np.array_equal(read(make_flir_jpeg(grid), **corrections).clipped_mask, grid > 149.5)


def test_a_correction_that_removes_the_equipment_is_refused_and_one_that_removes_the_sky_is_not(read):
    with pytest.raises(InputError, match=r"emissivity of 0\.30 and a reflected temperature of 20\.0"):
        read(make_flir_jpeg(make_spot_grid(-10, 8)), emissivity=0.3)
    frame = read(make_flir_jpeg(make_spot_grid(-30, 70, sigma_px=8)), emissivity=0.3)
    assert frame.valid_mask.mean() < 0.2 and np.nanmax(frame.celsius) > 70


def test_state_grid_settings_of_zero_are_not_stored(read):
    capture = read(make_state_grid_jpeg(make_ramp(), distance_m=0, reflected_c=0)).capture
    assert (capture.distance_m, capture.reflected_c, find_invalid_settings(capture)) == (None, None, [])


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("format_name", ["HEIF", "AVIF"])
def test_a_phone_photo_is_whole_and_upright(tmp_path, monkeypatch, format_name, orientation):
    stored = GREY.repeat(6, axis=0).repeat(6, axis=1)
    image = Image.fromarray(stored).convert("RGB")
    if format_name == "AVIF":
        content = encode_image(image, "AVIF", orientation, quality=90, speed=10)
    else:
        monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 64)
        (exif := Image.Exif())[0x0112] = orientation
        heif = pillow_heif.from_bytes("RGB", image.size, image.tobytes())
        heif.save(buffer := io.BytesIO(), exif=exif.tobytes(), quality=90)
        content = buffer.getvalue()
        assert b"grid" in content
    frame = read_content(tmp_path, content)
    assert np.abs(frame.pixels[..., 1].astype(int) - orient_pixels(stored, orientation)).max() < 8
    assert is_still_image(tmp_path / "image.dat")
    with pytest.raises(InputError, match="damaged or cut short"):
        read_content(tmp_path, content[:-100])


@pytest.mark.parametrize("name", ["visitor.heic", "visitor.avif"])
def test_a_photo_is_the_same_in_phone_formats(data, name):
    expected, actual = (read_frame(data.parent / "cases/photos" / file).pixels for file in ("visitor.jpg", name))
    assert np.abs(actual.astype(int) - expected).mean() < 3


def test_an_mp4_is_not_a_still_image(tmp_path):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypisom\0\0\0\0isommp41" + bytes(100))
    assert not is_still_image(tmp_path / "a.heic")


@pytest.mark.parametrize(
    ("segment", "trailer", "maker"),
    [(b"IJPEG\0", b"", "InfiRay"), (b"SDMP\0", b"", "HIKMICRO"), (b"", b"RADIOMETRICIMAGE", "HIKMICRO")],
)
def test_an_unsupported_radiometric_jpeg_is_named(read, segment, trailer, maker):
    jpeg = encode_image(GREY)
    assert maker in read(jpeg[:2] + struct.pack(">HH", 0xFFE2, len(segment) + 2) + segment + jpeg[2:] + trailer).note
