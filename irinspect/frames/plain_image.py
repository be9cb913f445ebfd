"""Images without temperatures: JPEG, PNG (16-bit too), BMP, WebP, HEIC, AVIF and TIFF of up to 8 bits."""

import io
import math
import re
from importlib import import_module
from typing import BinaryIO

import imagecodecs
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ImageFile, JpegImagePlugin, TiffImagePlugin
from PIL.Image import DecompressionBombError

from irinspect.frames import exif, jpeg, state_grid
from irinspect.frames.frame import MAX_PIXELS, Capture, Frame, check_size
from irinspect.runtime.errors import InputError

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
SIGNATURE_BYTES = 64
"""How much of a file `matches_format` needs."""
_PNG_BIT_DEPTH_OFFSET = 24
_LOST_DATA_WARNING = re.compile("premature end|bad Huffman|instead of RST", re.IGNORECASE)
_MAX_STRAY_BYTES = 64
_MAX_BOX_COUNT = 1000

# The classes are named directly, because importing ultralytics makes `PIL.Image.open` install a package when it meets
# a bad file. HEIF's brands for image sequences (msf1, avis, hevc) are videos, and are not listed.
_PLUGINS = {
    re.escape(jpeg.SIGNATURE): ("PIL.JpegImagePlugin", "JpegImageFile"),
    re.escape(PNG_SIGNATURE): ("PIL.PngImagePlugin", "PngImageFile"),
    rb"BM....\0\0\0\0": ("PIL.BmpImagePlugin", "BmpImageFile"),
    rb"RIFF....WEBP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    rb"....ftyp(avif|mif[12](....){1,8}avif)": ("PIL.AvifImagePlugin", "AvifImageFile"),
    rb"....ftyp(hei[cxms]|mif[12])": ("pillow_heif.as_plugin", "HeifImageFile"),
}


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of an image without temperatures."""
    return _find_plugin(data) is not None


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of an image without temperatures."""
    if (plugin := _find_plugin(data)) is None:
        raise InputError("is not a JPEG, PNG, BMP, WebP, HEIC or AVIF image.")
    if data.startswith(jpeg.SIGNATURE) and state_grid.starts_with_header(data[jpeg.find_image_end(data) :][:32]):
        raise InputError(state_grid.TRUNCATED_MATRIX)
    if data[4:8] == b"ftyp":
        _require_complete_boxes(data)
    module_name, class_name = plugin
    with getattr(import_module(module_name), class_name)(io.BytesIO(data)) as image:
        check_size(image.width, image.height, MAX_PIXELS)
        pixels = _decode_pixels(image, data)
        capture = exif.read_capture(image.info.get("exif"))  # libheif applies the rotation, and resets this tag
    return build_frame(exif.orient_pixels(pixels, capture.orientation), image.format, capture)


def decode_tiff_page(stream: BinaryIO, page_index: int, capture: Capture) -> Frame:
    """Decode a TIFF page of up to 8 bits in any colour model. Pillow applies its orientation."""
    stream.seek(0)
    with TiffImagePlugin.TiffImageFile(stream) as image:
        image.seek(page_index)
        check_size(image.width, image.height, MAX_PIXELS)
        return build_frame(_convert_to_array(image), "TIFF", capture)


def build_frame(pixels: NDArray, format_name: str, capture: Capture) -> Frame:
    """Return the frame of an upright image, with a note on where its temperatures may be."""
    camera = (capture.camera or "").upper()
    if camera.startswith("DJI"):
        note = "is a DJI image without raw data; use the original R-JPEG, whose name ends in _T."
    elif camera.startswith("FLIR"):
        note = "comes from a FLIR camera but has no raw data, which editors drop on saving; use the original file."
    else:
        note = (
            "is an image with no temperature data that can be read; use a radiometric file, "
            "or export a matrix of temperatures with the camera's software."
        )
    if pixels.itemsize > 1:
        format_name = f"{8 * pixels.itemsize}-bit {format_name}"
    return Frame(pixels, format_name, note=note, capture=capture)


def count_jpeg_pixels(data: bytes) -> int:
    """Return the pixel count that a JPEG's header declares, or 0 if the header is invalid or the count excessive."""
    try:
        return math.prod(JpegImagePlugin.JpegImageFile(io.BytesIO(data)).size)
    except SyntaxError, OSError, DecompressionBombError:
        return 0


def remove_alpha(bands: NDArray) -> NDArray:
    """Convert (height, width, bands) to grey or RGB."""
    return bands[..., :3] if bands.shape[2] >= 3 else bands[..., 0]


def _find_plugin(data: bytes) -> tuple[str, str] | None:
    return next((plugin for signature, plugin in _PLUGINS.items() if re.match(signature, data, re.DOTALL)), None)


def _require_complete_boxes(data: bytes) -> None:
    """Check the lengths of a HEIF file's top-level boxes, since libheif decodes a truncated grid of tiles silently."""
    offset = 0
    for _ in range(_MAX_BOX_COUNT):
        size, box_type = int.from_bytes(data[offset : offset + 4]), data[offset + 4 : offset + 8]
        size = int.from_bytes(data[offset + 8 : offset + 16]) if size == 1 else size
        offset += size
        if offset > len(data) and box_type in (b"meta", b"mdat"):  # phones append other data, in no box
            raise InputError("is damaged or cut short; copy it from the camera again.")
        if not size or offset >= len(data):
            return


def _decode_pixels(image: ImageFile.ImageFile, data: bytes) -> NDArray:
    if image.format == "JPEG" and image.mode in ("L", "RGB"):
        return _decode_complete_jpeg(data, "GRAY" if image.mode == "L" else "RGB")
    if image.format == "PNG" and data[_PNG_BIT_DEPTH_OFFSET] == 16:  # Pillow keeps only the top byte of 16-bit colour
        return remove_alpha(np.atleast_3d(imagecodecs.png_decode(data)))
    return _convert_to_array(image)


def _convert_to_array(image: ImageFile.ImageFile) -> NDArray:
    return np.asarray(image if image.mode in ("L", "RGB", "I;16") else image.convert("RGB"))


def _decode_complete_jpeg(data: bytes, colour_space: str) -> NDArray:
    """libjpeg only warns of missing image data, as it does of harmless padding, so the warning's text decides."""
    try:
        return remove_alpha(simplejpeg.decode_jpeg(data, colour_space, strict=True))
    except ValueError as warning:
        scan = data[: jpeg.find_image_end(data) - len(jpeg.END_MARKER)]
        zero_count = len(scan) - len(scan.rstrip(b"\0"))
        unused = re.search(r"(\d+) extraneous bytes before marker 0xd9", str(warning))
        is_padding = not unused or abs(int(unused[1]) - zero_count) < _MAX_STRAY_BYTES
        if _LOST_DATA_WARNING.search(str(warning)) or not is_padding:
            raise InputError("is cut short, or has lost part of its image; copy it from the camera again.") from None
    return imagecodecs.jpeg8_decode(data)
