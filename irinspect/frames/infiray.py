"""InfiRay IRG, which Autel's drones write too."""

import struct

import numpy as np

from irinspect.frames.frame import Capture, Frame

_SIGNATURES = (b"\xca\xac", b"\xba\xab", b"\x04\xa0")
_HEADER = struct.Struct("<2xHIHH18xI")


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of an InfiRay IRG file."""
    if data[:2] not in _SIGNATURES or len(data) < _HEADER.size:
        return False
    _, pixel_count, height, width, _ = _HEADER.unpack_from(data)
    return pixel_count == height * width


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of an InfiRay IRG file."""
    import infiray_irg

    _, celsius, _ = infiray_irg.load(data)
    header_bytes, pixel_count, _, _, emissivity = _HEADER.unpack_from(data)
    return Frame(
        celsius.astype(np.float32),
        "InfiRay IRG",
        has_temperatures=True,
        capture=Capture(emissivity=emissivity / 1e4),
        stored_photo=data[header_bytes + 3 * pixel_count :],  # after an 8-bit and a 16-bit grid
    )
