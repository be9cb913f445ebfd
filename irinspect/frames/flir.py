"""FLIR radiometric JPEG: an FFF frame, split into APP1 segments."""

from irinspect.frames import exif, fff, jpeg, plain_image
from irinspect.frames.frame import Frame
from irinspect.runtime.errors import InputError

# A chunk starts with "FLIR\0", a version, its index and the last index.
_CHUNK_SIGNATURE = b"FLIR\0"
_CHUNK_INDEX_OFFSET = 6
_CHUNK_HEADER_BYTES = 8


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a FLIR radiometric JPEG."""
    return data.startswith(jpeg.SIGNATURE) and bool(_find_chunks(data))


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of a FLIR radiometric JPEG."""
    chunks = _find_chunks(data)
    indices = {chunk[_CHUNK_INDEX_OFFSET] for chunk in chunks}
    if indices != set(range(max(indices) + 1)):
        raise InputError("part of its FLIR raw data is missing; copy it from the camera again.")
    jpeg.find_image_end(data)
    block = b"".join(chunk[_CHUNK_HEADER_BYTES:] for chunk in chunks)
    tags = exif.read_capture(jpeg.find_exif_block(data))
    return fff.decode_records(block, "FLIR JPEG", tags) or plain_image.decode_frame(data)


def _find_chunks(data: bytes) -> list[memoryview]:
    """Return the FLIR segments, sorted by index."""
    chunks = (
        payload
        for marker, payload in jpeg.iter_segments(data)
        if marker == jpeg.APP1 and len(payload) >= _CHUNK_HEADER_BYTES and bytes(payload[:5]) == _CHUNK_SIGNATURE
    )
    return sorted(chunks, key=lambda chunk: chunk[_CHUNK_INDEX_OFFSET])
