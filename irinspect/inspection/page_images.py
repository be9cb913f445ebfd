"""The images that the report page embeds, within limits that keep it small enough to send.

Frames are taken in order of importance: best views, other observations, then the rest. Each gets a JPEG. The first
ones also get their whole temperature grid, and later ones the readings round their peaks and references.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from importlib.metadata import version
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.grid_codec import MISSING_TENTHS, decode_tenths, encode_grid
from irinspect.inspection.previews import render_tenths, shrink_jpeg
from irinspect.inspection.survey import Survey
from irinspect.runtime.executors import map_with_prefetch

MAX_GRID_BYTES = 14_000_000
"""Of all whole grids. Each limit is on the bytes before Base64, which adds a third."""
MAX_PHOTO_BYTES = 6_000_000
MAX_THERMOGRAM_BYTES = 24_000_000
"""Of all JPEG thermograms, with the readings round their findings."""
MAX_FULL_SIZE_COUNT = 250
"""Of thermograms. Those after it are smaller."""
WINDOW_RADIUS_PX = 12
_FULL_SIZE, _LATER_FINDING_SIZE, _THUMBNAIL_SIZE = (720, 80), (400, 60), (200, 60)  # side in pixels, JPEG quality
_MAX_FULL_SIZE_PHOTO_COUNT = 80


class ImageRequest(NamedTuple):
    """A frame to embed, the peaks and references in it, and whether the page shows its photo."""

    frame: SurveyFrame
    pixels: list[tuple[int, int]]
    has_photo: bool


class _Source(NamedTuple):
    """The stored images of a frame, and how to embed them."""

    request: ImageRequest
    preview: bytes
    size: tuple[int, int]
    has_whole_grid: bool
    photo: bytes


def list_image_requests(survey: Survey) -> list[ImageRequest]:
    """Return a request for each frame of `survey`, in order of importance."""
    best_views = (fault.representative.file for fault in survey.active_faults)
    observed_files = (reviewed.file for reviewed in survey.findings)
    measured_files = (frame.file for frame in survey.measured_frames)
    requests = []
    for file in dict.fromkeys(chain(best_views, observed_files, measured_files, survey.frames)):
        frame, findings = survey.frames[file], [reviewed.finding for reviewed in survey.findings_by_file.get(file, ())]
        pixels = [pixel for item in findings for pixel in ((item.x, item.y), (item.reference_x, item.reference_y))]
        requests.append(ImageRequest(frame, pixels, bool(frame.photo_file or frame.photo_name)))
    return requests


def compute_cache_key(survey: Survey, requests: list[ImageRequest]) -> str:
    """Return a digest of everything that `encode_images` depends on."""
    identities = {record.file: record.identity for record in survey.records}
    digest = hashlib.sha256(version("irinspect").encode())
    for frame, pixels, _ in requests:
        photo_identity = frame.photo_file and identities.get(frame.photo_file)
        digest.update(
            repr(
                (frame.file, frame.preview_name, frame.scale_range_c, pixels, frame.photo_name, photo_identity)
            ).encode()
        )
    return digest.hexdigest()


def encode_images(survey: Survey, requests: list[ImageRequest]) -> Iterator[str]:
    """Yield the parts of a JSON array, on one line, with the images of the first frames of `requests`.

    An element has the frame's `file`, its `thermogram`, its `photo` if it is embedded, and `windows`: the x, y, width,
    height and encoded grid of each rectangle whose readings are embedded. The text is safe in a script element.
    """
    thermogram_bytes = 0
    yield "["
    for index, (values, byte_count) in enumerate(map_with_prefetch(_encode_source, _load_sources(survey, requests))):
        yield ("," if index else "") + values
        if (thermogram_bytes := thermogram_bytes + byte_count) > MAX_THERMOGRAM_BYTES:
            break
    yield "]"


def _load_sources(survey: Survey, requests: list[ImageRequest]) -> Iterator[_Source]:
    grid_bytes = photo_bytes = photo_count = 0
    for index, request in enumerate(requests):
        frame, photo = request.frame, b""
        preview = survey.load_preview(frame)
        grid_bytes += len(preview)
        if request.has_photo and photo_bytes < MAX_PHOTO_BYTES:
            photo_size = _FULL_SIZE if photo_count < _MAX_FULL_SIZE_PHOTO_COUNT else _LATER_FINDING_SIZE
            photo = shrink_jpeg(survey.load_photo(frame), *photo_size)
            photo_bytes, photo_count = photo_bytes + len(photo), photo_count + 1
        reduced_size = _LATER_FINDING_SIZE if request.pixels else _THUMBNAIL_SIZE
        size = _FULL_SIZE if index < MAX_FULL_SIZE_COUNT else reduced_size
        yield _Source(request, preview, size, grid_bytes <= MAX_GRID_BYTES, photo)


def _encode_source(source: _Source) -> tuple[str, int]:
    """Return the array element for `source`, and the bytes that count towards `MAX_THERMOGRAM_BYTES`."""
    frame, windows, window_bytes = source.request.frame, [], 0
    width, height = frame.metadata.width, frame.metadata.height
    if frame.scale_range_c is None:
        thermogram = shrink_jpeg(source.preview, *source.size)
    else:
        tenths = decode_tenths(source.preview, width, height)
        thermogram = render_tenths(tenths, frame.scale_range_c, *source.size)
        if source.has_whole_grid:
            windows = [(0, 0, width, height, source.preview)]
        else:
            windows = [_encode_window(tenths, x, y) for x, y in dict.fromkeys(source.request.pixels)]
            window_bytes = sum(len(window[-1]) for window in windows)
    values: dict[str, Any] = {
        "file": frame.file,
        "thermogram": _encode_base64(thermogram),
        "photo": _encode_base64(source.photo),
        "windows": [(*bounds, _encode_base64(grid)) for *bounds, grid in windows],
    }
    return json.dumps(values, separators=(",", ":")).replace("<", "\\u003c"), len(thermogram) + window_bytes


def _encode_window(tenths: NDArray[np.int16], x: int, y: int) -> tuple[int, int, int, int, bytes]:
    left, top = max(x - WINDOW_RADIUS_PX, 0), max(y - WINDOW_RADIUS_PX, 0)
    window = tenths[top : y + WINDOW_RADIUS_PX + 1, left : x + WINDOW_RADIUS_PX + 1]
    celsius = np.where(window == MISSING_TENTHS, np.nan, window / 10).astype(np.float32)
    return left, top, window.shape[1], window.shape[0], encode_grid(celsius)


def _encode_base64(content: Any) -> str:
    return base64.b64encode(content).decode()
