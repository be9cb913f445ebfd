"""The video file formats, including those that start with the signature of a still image."""

import re
from itertools import islice
from pathlib import Path

import av
import simplejpeg

# FFmpeg also opens playlists, which could name any address on the network.
_CONTAINER_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv,dhav,h264,hevc,m4v,mpegvideo,mjpeg,mpjpeg,"
    "gif,apng,webp_anim",
}
_JPEG_SIGNATURE = b"\xff\xd8\xff"
_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".mpo")
_ANIMATION_PATTERN = re.compile(
    rb"\x89PNG(?:(?!IDAT).)*?acTL|RIFF....WEBPVP8X.*?ANIM\x06\0|....ftyp(?:avis|msf1)", re.DOTALL
)
_ASF_FILE_PROPERTIES_GUID = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_HEADER_BYTES = 65536
_HEADER_BYTES = 1024
_MJPEG_SCAN_BYTES = 16 * 2**20
_MAX_JPEG_HEADERS = 16


def open_video_file(path: Path) -> av.container.InputContainer:
    """Open the video file at `path` with FFmpeg, which may read no other file or address."""
    with path.open("rb") as stream:
        is_jpeg = stream.read(len(_JPEG_SIGNATURE)) == _JPEG_SIGNATURE
    # By its own probe, FFmpeg reads an MJPEG stream that is short or is named .jpg as one image.
    return av.open(f"file:{path}", format="mjpeg" if is_jpeg else None, container_options=_CONTAINER_OPTIONS)


def is_file_incomplete(path: Path, format_name: str) -> bool:
    """Return whether a GIF lacks its trailer, or an ASF file is under its declared size. FFmpeg reports neither."""
    file_size = path.stat().st_size
    with path.open("rb") as stream:
        if format_name == "gif":
            stream.seek(max(file_size - 64, 0))
            return not stream.read().rstrip(b"\0").endswith(b"\0;")
        if format_name == "asf":
            properties = stream.read(_ASF_HEADER_BYTES).partition(_ASF_FILE_PROPERTIES_GUID)[2]
            is_broadcast = int.from_bytes(properties[72:73]) & 1  # the size is then undefined
            return not is_broadcast and file_size < int.from_bytes(properties[24:32], "little")
    return False


def is_image_sequence(path: Path) -> bool:
    """Return whether the file at `path` is an MJPEG stream or an animated PNG, WebP or AVIF. False if unreadable."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            header = stream.read(_HEADER_BYTES)
            if not header.startswith(_JPEG_SIGNATURE):
                return bool(_ANIMATION_PATTERN.match(header))
            # Phones and stereo cameras append depth maps and second views to a photo.
            if path.suffix.lower() in _JPEG_SUFFIXES and re.search(rb"Exif\0|MPF\0|ns\.adobe\.com/xap", header):
                return False
            return _has_second_jpeg_frame(header + stream.read(_MJPEG_SCAN_BYTES))
    except OSError:
        return False


def _has_second_jpeg_frame(content: bytes) -> bool:
    """Return whether another JPEG in `content` has the size of the first. A thumbnail is smaller."""
    offsets = (match.start() for match in islice(re.finditer(_JPEG_SIGNATURE, content), _MAX_JPEG_HEADERS))
    first_size, *other_sizes = (_read_jpeg_size(memoryview(content)[offset:]) for offset in offsets)
    return first_size is not None and first_size in other_sizes


def _read_jpeg_size(content: memoryview) -> tuple[int, int] | None:
    try:
        return simplejpeg.decode_jpeg_header(content, strict=False)[:2]
    except ValueError:
        return None
