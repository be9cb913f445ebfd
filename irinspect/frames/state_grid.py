"""State Grid JPEG: an ordinary image followed by a float32 temperature matrix and its settings."""

import struct
from dataclasses import replace

import numpy as np

from irinspect.frames import exif, jpeg
from irinspect.frames.frame import Frame, check_size
from irinspect.runtime.errors import InputError

END_MARKER = bytes.fromhex("3766071a123a4c9fa95d21d2da7d26bc")
TRUNCATED_MATRIX = "its State Grid temperature matrix is cut short; copy it from the camera again."
_HEADER = struct.Struct("<HHH14s")
_SETTINGS = struct.Struct("<ffBIBf32s32s32sdd")


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a State Grid JPEG."""
    return data.startswith(jpeg.SIGNATURE) and END_MARKER in data


def starts_with_header(trailer: bytes) -> bool:
    """Return whether the bytes after a JPEG's end begin as State Grid data does, with the time as 14 digits."""
    return len(trailer) >= _HEADER.size and _HEADER.unpack_from(trailer)[3].isdigit()


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of a State Grid JPEG."""
    end = data.rindex(END_MARKER) - 4
    (start,) = struct.unpack_from("<I", data, end)
    if start + _HEADER.size > end:
        raise InputError("its State Grid data offset points outside the file; copy it from the camera again.")
    _, width, height, timestamp = _HEADER.unpack_from(data, start)
    check_size(width, height)
    matrix_offset = start + _HEADER.size
    settings_offset = matrix_offset + 4 * width * height
    if settings_offset + _SETTINGS.size > end:
        raise InputError(TRUNCATED_MATRIX)
    celsius = np.frombuffer(data, "<f4", width * height, matrix_offset).reshape(height, width).astype(np.float32)
    settings = _SETTINGS.unpack_from(data, settings_offset)
    emissivity, _, field_of_view, distance, _, reflected, make, model, serial_number, longitude, latitude = settings
    tags = exif.read_capture(jpeg.find_exif_block(data))
    capture = replace(
        tags,
        camera=exif.format_camera_name(make.decode(errors="replace"), model.decode(errors="replace")) or tags.camera,
        serial_number=exif.parse_identifier(serial_number) or tags.serial_number,
        lens=exif.format_lens(None, field_of_view) or tags.lens,
        captured_at=exif.parse_time(timestamp.decode(errors="replace")) or tags.captured_at,
        # The format writes 0 for a setting that is not stored.
        emissivity=emissivity or None,
        reflected_c=reflected or None,
        distance_m=float(distance) or None,
        **exif.build_position(latitude, longitude),
    )
    return Frame(
        exif.orient_pixels(celsius, tags.orientation), "State Grid JPEG", has_temperatures=True, capture=capture
    )
