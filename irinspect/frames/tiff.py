"""TIFF and BigTIFF: float temperatures, integer counts or an image, as one frame or a stack of them."""

import io
import struct
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray

from irinspect.frames import exif, plain_image, tiff_calibration
from irinspect.frames.frame import MAX_GRID_PIXELS, MAX_PIXELS, Frame, check_size
from irinspect.frames.stored_grid import StoredGrid
from irinspect.runtime.errors import InputError

MAX_PAGE_COUNT = 120_000
FIRST_FRAME_WARNING = "The file holds several frames, and only the first was read."
_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DESCRIPTION_SEARCH_BYTES = 2048
_TRUNCATED = "is cut short; copy or export it again."
_DIRECT_COLOUR_MODELS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_ALPHA_SAMPLES = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


class _FrameLocation(NamedTuple):
    page_index: int
    page_offset: int
    plane_index: int = 0
    """ImageJ writes one page for a whole stack, whose planes follow each other."""
    mask_offset: int | None = None


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a TIFF file."""
    return data[:4] in _SIGNATURES


def decode_frame(data: bytes) -> Frame | StoredGrid:
    """Decode the first frame."""
    with tifffile.TiffFile(stream := io.BytesIO(data)) as file:
        locations = _locate_frames(file)
        decoded = _decode_location(file, stream, locations[0])
    return decoded if len(locations) == 1 else replace(decoded, warnings=(FIRST_FRAME_WARNING,))


def count_frames(path: Path, stream: BinaryIO) -> int:
    """Return the number of frames in the TIFF at `path`, open as `stream`. It is 1 for a damaged file."""
    with suppress(Exception):  # tifffile raises many types for damaged data
        return 1 if _is_single_page(stream) else len(_load_frame_locations(path, path.stat().st_mtime_ns))
    return 1


def read_stack_frame(path: Path, frame_index: int) -> Frame | StoredGrid:
    """Decode one frame of a stack, without reading the others."""
    location = _load_frame_locations(path, path.stat().st_mtime_ns)[frame_index]
    with path.open("rb") as stream, tifffile.TiffFile(stream) as file:
        return _decode_location(file, stream, location)


def _is_single_page(stream: BinaryIO) -> bool:
    """A test that is much faster than tifffile, since a run applies it to every file before it starts."""
    stream.seek(0)
    header = stream.read(_DESCRIPTION_SEARCH_BYTES)
    if b"+" in header[:4] or b"ImageJ=" in header or b'"truncated"' in header:
        return False
    order = "<" if header.startswith(b"II") else ">"
    stream.seek(struct.unpack_from(order + "I", header, 4)[0])
    (tag_count,) = struct.unpack(order + "H", stream.read(2))
    stream.seek(12 * tag_count, io.SEEK_CUR)
    return stream.read(4) == bytes(4)


@lru_cache(maxsize=4)
def _load_frame_locations(path: Path, modified_ns: int) -> list[_FrameLocation]:
    with tifffile.TiffFile(path) as file:
        return _locate_frames(file)


def _locate_frames(file: tifffile.TiffFile) -> list[_FrameLocation]:
    """Return the full-size images of the greatest bit depth, leaving out thumbnails, overviews and masks."""
    pages: list[Any] = list(islice(file.pages, MAX_PAGE_COUNT + 1))
    if len(pages) > MAX_PAGE_COUNT:
        raise InputError(f"is over the limit of {MAX_PAGE_COUNT:,} pages; split it into parts.")
    images = [page for page in pages if not page.is_mask and not page.is_reduced] or pages[:1]
    if not images:
        raise InputError("is cut short or holds no image; copy or export it again.")
    main = max(images, key=lambda page: (page.bitspersample > 8, page.imagewidth))
    images = [
        page
        for page in images
        if (page.bitspersample > 8) == (main.bitspersample > 8) and 2 * page.imagewidth > main.imagewidth + 1
    ] or [main]
    mask_offsets: dict[int, int] = {}
    owner_index, image_indices = main.index, {page.index for page in images}
    for page in pages:
        if page.index in image_indices:
            owner_index = page.index
        elif page.is_mask and not page.is_reduced:
            mask_offsets[owner_index] = page.offset
    plane_count = _count_planes(file, main) if len(images) == 1 else 1
    return [
        _FrameLocation(page.index, page.offset, plane_index, mask_offsets.get(page.index))
        for page in images
        for plane_index in range(plane_count)
    ]


def _count_planes(file: tifffile.TiffFile, page: Any) -> int:
    if page.is_imagej:
        plane_count = int((file.imagej_metadata or {}).get("images", 1))
    else:
        plane_count = file.series[0].size // page.size if '"truncated"' in page.description else 1
    if plane_count > MAX_PAGE_COUNT:
        raise InputError(f"is over the limit of {MAX_PAGE_COUNT:,} frames; split it into parts.")
    return max(plane_count, 1)


def _read_page(file: tifffile.TiffFile, offset: int, index: int) -> Any:
    page = file.pages.first
    if page.offset != offset:
        file.filehandle.seek(offset)
        page = tifffile.TiffPage(file, index)
    segments = zip(page.dataoffsets, page.databytecounts, strict=True)
    if any(start + byte_count > file.filehandle.size for start, byte_count in segments):
        raise InputError(_TRUNCATED)
    return page


def _read_bands(file: tifffile.TiffFile, page: Any, plane_index: int = 0) -> NDArray:
    """Return the samples of a page as (height, width, bands)."""
    if page.imagedepth > 1:
        raise InputError(f"is a volume of {page.imagedepth} slices; export each slice as a page.")
    limit = MAX_GRID_PIXELS if page.bitspersample > 8 else MAX_PIXELS
    check_size(page.imagewidth, page.imagelength * max(page.samplesperpixel // 4, 1), limit)
    if plane_index:
        start = page.dataoffsets[0] + plane_index * page.nbytes
        if not page.is_contiguous or start + page.nbytes > file.filehandle.size:
            raise InputError(_TRUNCATED)
        file.filehandle.seek(start)
        values = file.filehandle.read_array(page.dtype.newbyteorder(file.byteorder), page.size)
    else:
        values = page.asarray(maxworkers=1)
    band_count, _, height, width, _ = page.shaped
    return np.moveaxis(values.reshape(band_count, height, width, -1), 0, 2).reshape(height, width, -1)


def _decode_location(file: tifffile.TiffFile, stream: BinaryIO, location: _FrameLocation) -> Frame | StoredGrid:
    page = _read_page(file, location.page_offset, location.page_index)

    def get_tag(code: int) -> Any:
        """Writers store the tags that all pages share on the first one."""
        return page.tags.valueof(code) if code in page.tags else file.pages.first.tags.valueof(code)

    capture = exif.read_tiff_capture(get_tag)
    if page.bitspersample < 8 or (page.bitspersample == 8 and page.photometric not in _DIRECT_COLOUR_MODELS):
        if location.plane_index:
            raise InputError("is a stack of palette images with one page; export each frame as its own file.")
        return plain_image.decode_tiff_page(stream, location.page_index, capture)
    has_alpha = page.samplesperpixel == 2 and any(sample in _ALPHA_SAMPLES for sample in page.extrasamples)
    if page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP and page.samplesperpixel > 1 and not has_alpha:
        raise InputError(f"has {page.samplesperpixel} bands of floats; export the temperature band alone.")
    bands = _read_bands(file, page, location.plane_index)
    values = exif.orient_pixels(plain_image.remove_alpha(bands), capture.orientation)
    calibration = tiff_calibration.read_calibration(
        get_tag, file.imagej_metadata if file.pages.first.is_imagej else None
    )
    if values.ndim > 2 or (values.itemsize == 1 and not calibration.states_temperatures):
        return plain_image.build_frame(values.astype(np.uint8) if values.itemsize == 1 else values, "TIFF", capture)

    masks = [tiff_calibration.find_no_data_pixels(get_tag, bands[..., 0]), bands[..., 1] == 0 if has_alpha else None]
    if location.mask_offset is not None:
        mask = _read_bands(file, _read_page(file, location.mask_offset, location.page_index + 1))[..., 0]
        if mask.shape != bands.shape[:2]:
            raise InputError(f"has a mask of {mask.shape[1]}x{mask.shape[0]} pixels, which is not the image's size.")
        masks.append(mask == 0)
    stated_masks = [mask for mask in masks if mask is not None]
    invalid_mask = exif.orient_pixels(np.any(stated_masks, axis=0), capture.orientation) if stated_masks else None
    format_name = "float TIFF" if values.dtype.kind == "f" else f"{8 * values.itemsize}-bit TIFF"
    return calibration.apply_to_grid(StoredGrid(values, format_name, capture, invalid_mask=invalid_mask))
