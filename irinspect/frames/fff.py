"""FLIR's FFF frame: a file by itself, part of a JPEG, or one of a sequence. The layout is from ExifTool's FLIR tags."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from mmap import mmap

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from irinspect.frames import exif, jpeg, plain_image
from irinspect.frames.frame import ABSOLUTE_ZERO_C, Capture, Corrections, Frame, check_size
from irinspect.frames.radiometry import Radiometry
from irinspect.runtime.errors import InputError

SIGNATURE = b"FFF\0"
_FORMAT_NAME = "FLIR FFF"
_RAW, _PHOTO, _CAMERA, _GPS = 0x01, 0x0E, 0x20, 0x2B
_MAX_RECORD_COUNT = 1000
_IMAGE_HEADER_BYTES = 32
_MAX_PADDING_BYTES = 8
_MIN_CEILING_K = 300
_MIN_CORRECTED_C = -100
"""Below this, the reflection leaves so little signal that the temperature is noise."""
_FLOAT_OFFSETS = {
    "emissivity": 0x20,
    "distance_m": 0x24,
    "reflected_k": 0x28,
    "air_k": 0x2C,
    "window_k": 0x30,
    "window_transmission": 0x34,
    "stored_air_transmission": 0x38,
    "humidity": 0x3C,
    "r1": 0x58,
    "b": 0x5C,
    "f": 0x60,
    "alpha1": 0x70,
    "alpha2": 0x74,
    "beta1": 0x78,
    "beta2": 0x7C,
    "x": 0x80,
    "r2": 0x30C,
}


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a FLIR FFF file or sequence."""
    return data.startswith(SIGNATURE)


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of a FLIR FFF file or sequence."""
    if (frame := decode_records(data, _FORMAT_NAME, Capture())) is None:
        raise InputError("is a FLIR frame without raw data; export it as a radiometric JPEG.")
    return frame


def decode_records(data: bytes, format_name: str, tags: Capture) -> Frame | None:
    """Decode an FFF block, whose container has the metadata `tags`. Return None if it holds no raw counts."""
    if data[:4] not in (SIGNATURE, b"AFF\0"):
        raise InputError("its FLIR raw data is damaged: there is no FFF header.")
    records: dict[int, bytes] = {}
    for record_type, start, length in iter_record_entries(data):
        if record_type in (_RAW, _CAMERA, _GPS, _PHOTO) and record_type not in records:
            # JPEG-LS has an end marker, and the last frame of a sequence may lack the padding after it.
            if start + length > len(data) + (_MAX_PADDING_BYTES if data.endswith(jpeg.END_MARKER) else 0):
                raise InputError("its FLIR raw data is cut short; copy it from the camera again.")
            records[record_type] = data[start : start + length]
    if _RAW not in records:
        return None
    if _CAMERA not in records:
        raise InputError("holds FLIR raw data but no calibration; copy it from the camera again.")
    camera = records[_CAMERA]
    radiometry = _parse_radiometry(camera)
    if format_name == _FORMAT_NAME and radiometry.stored_air_transmission == 1:
        # Our reference values for the Duo Pro R's FFF frames, which store exactly 1, use the atmosphere model.
        radiometry = replace(radiometry, stored_air_transmission=0)
    counts = exif.orient_pixels(_decode_counts(records[_RAW]), tags.orientation)
    (ceiling_k,) = struct.unpack_from(_get_byte_order(camera) + "f", camera, 0x98)
    frame = Frame(
        radiometry.compute_celsius(counts),
        format_name,
        has_temperatures=True,
        ceiling_c=ceiling_k + ABSOLUTE_ZERO_C if ceiling_k > _MIN_CEILING_K else None,
        capture=_complete_capture(tags, records, radiometry),
        stored_photo=records.get(_PHOTO, b"")[_IMAGE_HEADER_BYTES:],
    )
    return replace(frame, remeasure=partial(_remeasure_frame, frame, radiometry, counts))


def iter_record_entries(data: bytes | mmap, start: int = 0) -> Iterator[tuple[int, int, int]]:
    """Yield the type, offset and length of each record of the frame at byte `start`."""
    order = ">" if 100 <= struct.unpack_from(">I", data, start + 0x14)[0] < 200 else "<"
    offset, record_count = struct.unpack_from(order + "II", data, start + 0x18)
    for index in range(min(record_count, _MAX_RECORD_COUNT)):
        entry = struct.unpack_from(order + "H10xII", data, start + offset + 32 * index)
        if entry[0]:
            yield entry


def _remeasure_frame(
    frame: Frame, radiometry: Radiometry, counts: NDArray[np.uint16], corrections: Corrections
) -> Frame:
    """`ceiling_c` holds for the stored settings only, so the clipped pixels carry over as a mask."""
    celsius = radiometry.apply_corrections(corrections).compute_celsius(counts)
    is_defective = ~frame.valid_mask & ~np.isnan(radiometry.compute_celsius(counts))
    celsius[is_defective | (celsius < _MIN_CORRECTED_C)] = np.nan
    return replace(frame, pixels=celsius, ceiling_c=None, capture=replace(frame.capture, **corrections))  # type: ignore[arg-type]


def _get_byte_order(record: bytes) -> str:
    """A record starts with a small number, in a byte order that need not be the header's."""
    return "<" if struct.unpack_from("<H", record)[0] < 0x100 else ">"


def _decode_counts(record: bytes) -> NDArray[np.uint16]:
    order = _get_byte_order(record)
    width, height = struct.unpack_from(order + "HH", record, 2)
    check_size(width, height)
    image = record[_IMAGE_HEADER_BYTES:]
    counts = np.empty((height, width), np.uint16)
    if image.startswith(plain_image.PNG_SIGNATURE):
        imagecodecs.png_decode(image, out=counts)
        # Most cameras fill the PNG in the wrong byte order and a few in the right one; only one order is smooth.
        return min(counts.byteswap(), counts, key=_compute_total_variation)
    if image.startswith(jpeg.SIGNATURE) and len(image) != counts.nbytes:
        imagecodecs.jpegls_decode(image, out=counts)
        return counts
    return np.frombuffer(image, order + "u2", width * height).astype(np.uint16).reshape(height, width)


def _compute_total_variation(counts: NDArray[np.uint16]) -> int:
    return int(np.abs(np.diff(counts[::4].astype(np.int32))).sum())


def _parse_radiometry(camera: bytes) -> Radiometry:
    order = _get_byte_order(camera)
    values = {name: struct.unpack_from(order + "f", camera, offset)[0] for name, offset in _FLOAT_OFFSETS.items()}
    if values["humidity"] > 2:  # some cameras store per cent
        values["humidity"] /= 100
    return Radiometry(o=struct.unpack_from(order + "i", camera, 0x308)[0], **values)


def _complete_capture(tags: Capture, records: dict[int, bytes], radiometry: Radiometry) -> Capture:
    """Add the camera and its measurement settings to `tags`, and the time and position if EXIF lacks them."""
    camera, gps = records[_CAMERA], records.get(_GPS, b"")
    order = _get_byte_order(camera)
    if tags.captured_at is None and len(camera) >= 0x38E:
        seconds, minutes_west = struct.unpack_from(order + "I4xh", camera, 0x384)
        if seconds:
            tags = replace(tags, captured_at=datetime(1970, 1, 1) + timedelta(seconds=seconds - 60 * minutes_west))
    if tags.latitude is None and len(gps) >= 0x20 and any(gps[:4]):
        latitude, longitude = struct.unpack_from(order + "dd", gps, 0x10)
        position = exif.build_position(
            exif.apply_hemisphere(latitude, gps[0x08:0x0A], "NS"),
            exif.apply_hemisphere(longitude, gps[0x0A:0x0C], "EW"),
        )
        tags = replace(tags, **position)
    (field_of_view,) = struct.unpack_from(order + "f", camera, 0x1B4)
    return replace(
        tags,
        serial_number=exif.parse_identifier(camera[0x104:0x114]) or tags.serial_number,
        lens=exif.format_lens(exif.parse_identifier(camera[0x170:0x190]), field_of_view) or tags.lens,
        camera=exif.format_camera_name("", camera[0xD4:0xF4].decode(errors="replace")) or tags.camera,
        emissivity=radiometry.emissivity,
        reflected_c=radiometry.reflected_k + ABSOLUTE_ZERO_C,
        distance_m=radiometry.distance_m,
    )
