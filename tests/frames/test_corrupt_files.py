"""For any bytes, a parser gives a valid result or an error that names the file."""

import random
import struct

import numpy as np
import pytest
from factories import encode_image, encode_tiff, make_flir_jpeg, make_ramp, make_state_grid_jpeg, read_content
from maker_factories import encode_zip, make_fluke_members, make_testo_bmt
from parsers import build_parser_samples

from irinspect import InputError, read_frame
from irinspect.frames.discover import InputFile
from irinspect.frames.sequence import expand_sequences
from irinspect.inspection.previews import encode_photo

PARSERS = build_parser_samples()
NOISE = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
SAMPLES = {
    **{name: encode_image(NOISE, name) for name in ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF")},
    **{f"flir {encoding}": make_flir_jpeg(make_ramp(), encoding) for encoding in ("plain", "swapped png", "jpeg-ls")},
    "state grid": make_state_grid_jpeg(make_ramp()),
    "fluke": encode_zip(make_fluke_members(make_ramp())),
    "testo": make_testo_bmt(make_ramp()),
    "float tiff": encode_tiff(make_ramp()),
    "deflate tiff": encode_tiff(make_ramp(), compression="zlib"),
}
INSERTIONS = (
    b"",
    b"-",
    b"\0",
    b"\xff",
    b"\n",
    b",",
    b"[]",
    b"{}",
    b"null",
    b"1e999",
    b"1e308",
    b"nan",
    b"9" * 400,
    "²".encode(),
)


@pytest.mark.parametrize("name", PARSERS)
def test_a_mutated_file_is_parsed_or_named_in_the_error(name, tmp_path):
    (original, parse), rng, error_count = PARSERS[name], random.Random(0), 0
    (path := tmp_path / "sample.dat").write_bytes(original)
    parse(path)
    for _ in range(150):
        content = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            offset = rng.randrange(len(content))
            content[offset : offset + rng.randint(0, 4)] = rng.choice(INSERTIONS)
        path.write_bytes(content)
        try:
            parse(path)
        except InputError as error:
            assert "sample.dat" in str(error)
            error_count += 1
    assert error_count > 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xff\xd8" + b"\xff" * 2**22, "cut short"),
        (b"\xff\xd8" + b"\xff\xe5\0\2" * 20_000, "over the limit"),
        (b"1 2 3 " + b"4" * 10**6 + b"x\n", "no table"),
    ],
    ids=["erased", "segments", "digits"],
)
def test_unbounded_content_is_refused(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_frame(tmp_path / "a.jpg")


def test_a_sequence_of_too_many_frames_is_one_failure(tmp_path):
    (tmp_path / "a.seq").write_bytes((b"FFF\0" + bytes(28)) * 130_000)
    (input_file,) = expand_sequences([InputFile(tmp_path / "a.seq", "a.seq")])
    assert "over the limit" in input_file.unreadable


def test_a_frame_whose_records_are_empty_still_ends(tmp_path):
    (tmp_path / "a.seq").write_bytes((b"FFF\0" + bytes(16) + struct.pack(">IIIH30x", 100, 32, 1, 1)) * 2)
    assert [input_file.span for input_file in expand_sequences([InputFile(tmp_path / "a.seq", "a.seq")])] == [
        (0, 64),
        (64, 128),
    ]


@pytest.mark.filterwarnings("ignore:Image size")
@pytest.mark.parametrize("side", [12_000, 30_000])
def test_a_huge_photo_is_refused_or_if_embedded_left_out(tmp_path, side):
    photo = encode_image(np.zeros((8, 8), np.uint8))
    offset = photo.index(b"\xff\xc0") + 5
    (tmp_path / "a.jpg").write_bytes(oversized := photo[:offset] + struct.pack(">HH", side, side) + photo[offset + 4 :])
    assert encode_photo(photo) and not encode_photo(oversized)
    with pytest.raises(InputError, match="over the limit of 120 megapixels"):
        read_frame(tmp_path / "a.jpg")


@pytest.mark.parametrize("filler", [b"", b"\0", b"\xff"])
def test_a_jpeg_with_missing_data_is_refused(tmp_path, filler):
    """As recovery programs and broken transfers leave them: the end marker is there, but not all before it."""
    original = encode_image(np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8))
    half = len(original) // 2
    (tmp_path / "a.jpg").write_bytes(original[:half] + filler * half + original[-2:])
    with pytest.raises(InputError, match="cut short"):
        read_frame(tmp_path / "a.jpg")


@pytest.mark.parametrize("offset", [-2, 20, None], ids=["before the end marker", "in the header", "after the end"])
def test_padding_is_not_missing_data(tmp_path, offset):
    original = encode_image(np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8))
    (tmp_path / "a.jpg").write_bytes(original)
    (tmp_path / "b.jpg").write_bytes(original[:offset] + bytes(3000) + (original[offset:] if offset else b""))
    assert np.array_equal(read_frame(tmp_path / "a.jpg").pixels, read_frame(tmp_path / "b.jpg").pixels)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_truncated_file_is_refused(tmp_path, name):
    content = SAMPLES[name]
    for fraction in (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97):
        with pytest.raises(InputError, match=r"image\.dat: "):
            read_content(tmp_path, content[: int(len(content) * fraction)])


def read_with_inverted_byte(directory, content, offset):
    return read_content(directory, content[:offset] + bytes([content[offset] ^ 0xFF]) + content[offset + 1 :])


@pytest.mark.parametrize(("name", "pixel_bytes"), [("flir plain", 2), ("state grid", 4), ("float tiff", 4)])
def test_a_damaged_byte_of_an_uncompressed_grid_changes_only_its_pixel(tmp_path, name, pixel_bytes):
    content, expected = SAMPLES[name], read_content(tmp_path, SAMPLES[name]).celsius
    start = content.index(b"FFF\0") + 128 + 0x470 + 32 if pixel_bytes == 2 else content.index(make_ramp().tobytes())
    for offset in np.random.default_rng(1).integers(expected.size * pixel_bytes, size=40):
        actual = read_with_inverted_byte(tmp_path, content, start + offset).celsius
        assert set(np.flatnonzero(actual != expected)) <= {offset // pixel_bytes}
        # The scene is smooth, so an error of more than 10 K is a stuck pixel, and is discarded.
        assert np.nanmax(np.abs(actual - expected)) < 11


@pytest.mark.parametrize(("name", "signature"), [("flir swapped png", b"IDAT"), ("deflate tiff", b"x\x9c")])
def test_a_damaged_byte_of_a_grid_with_a_checksum_is_refused(tmp_path, name, signature):
    start = SAMPLES[name].index(signature) + 8
    for offset in range(start, start + 60, 2):
        with pytest.raises(InputError, match="damaged"):
            read_with_inverted_byte(tmp_path, SAMPLES[name], offset)


@pytest.mark.parametrize("name", ["flir plain", "flir jpeg-ls", "state grid"])
def test_damage_to_the_camera_image_changes_no_temperature(tmp_path, name):
    content, expected = SAMPLES[name], read_content(tmp_path, SAMPLES[name]).celsius
    start = content.index(b"\xff\xda\0\x0c") + 14
    for offset in range(start, start + 12):
        assert np.array_equal(read_with_inverted_byte(tmp_path, content, offset).celsius, expected)
