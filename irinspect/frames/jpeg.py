"""The header segments of a JPEG file, where cameras store their metadata and raw counts."""

import re
from collections.abc import Iterator

from irinspect.runtime.errors import InputError

SIGNATURE = b"\xff\xd8\xff"
END_MARKER = b"\xff\xd9"
APP1 = 0xE1
MAX_SEGMENT_COUNT = 10_000
_START_OF_SCAN = 0xDA
_MARKER = re.compile(rb"\xff[^\0\xff]")
_MAX_GAP_BYTES = 2**20  # an erased memory card reads as fill bytes
_TRUNCATED_HEADER = "is cut short inside its JPEG header; copy it from the camera again."


def iter_segments(data: bytes) -> Iterator[tuple[int, memoryview]]:
    """Yield the marker and the payload of each segment before the compressed image.

    Raises:
        InputError: The header is truncated, or has more than `MAX_SEGMENT_COUNT` segments.
    """
    view, offset = memoryview(data), 2
    for _ in range(MAX_SEGMENT_COUNT):
        if not (match := _MARKER.search(data, offset, offset + _MAX_GAP_BYTES)) or match.end() + 2 > len(data):
            raise InputError(_TRUNCATED_HEADER)
        if (marker := match[0][1]) == _START_OF_SCAN:
            return
        start = match.end()
        if (offset := start + max(int.from_bytes(view[start : start + 2], "big"), 2)) > len(data):
            raise InputError(_TRUNCATED_HEADER)
        yield marker, view[start + 2 : offset]
    raise InputError(f"is over the limit of {MAX_SEGMENT_COUNT:,} segments in a JPEG header.")


def find_exif_block(data: bytes) -> bytes | None:
    """Return the payload of the EXIF segment, or None if there is none."""
    payloads = (payload for marker, payload in iter_segments(data) if marker == APP1)
    return next((bytes(payload) for payload in payloads if bytes(payload[:6]) == b"Exif\0\0"), None)


def find_image_end(data: bytes) -> int:
    """Return the offset after the end marker. Decoders silently fill a truncated image with grey.

    Raises:
        InputError: The end marker is missing.
    """
    offset = data.find(END_MARKER, 2 + sum(len(payload) + 4 for _, payload in iter_segments(data)))
    if offset < 0:
        raise InputError("is cut short; copy it from the camera again.")
    return offset + len(END_MARKER)
