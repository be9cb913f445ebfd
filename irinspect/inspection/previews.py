"""Images for the reports. A thermogram is drawn from its grid, since the camera's JPEG need not align with it."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.palettes import build_palette
from irinspect.frames.frame import MAX_PIXELS, Frame
from irinspect.frames.plain_image import count_jpeg_pixels
from irinspect.inspection.grid_codec import MISSING_TENTHS, encode_grid

_MAX_SIDE_PX = 1024
_MAX_FULL_SIZE_PHOTO_BYTES = 150_000
_MIN_SCALE_RANGE_K = 2.0
_PERCENTILE_SAMPLE_COUNT = 20_000
_MISSING_READING_BGR = (128, 128, 128)


def encode_preview(frame: Frame) -> bytes:
    """Return what a run stores to show `frame`: its encoded grid or, without temperatures, a JPEG."""
    if frame.has_temperatures:
        return encode_grid(frame.pixels)
    image = frame.pixels
    if image.dtype != np.uint8:
        image = _quantise_values(image, *compute_scale_range(image, None))
    return _encode_jpeg(cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image)


def encode_photo(jpeg_bytes: bytes) -> bytes:
    """Return an embedded photo re-encoded, so that a corrupt one cannot stop a report; empty if it is unusable."""
    if not 0 < count_jpeg_pixels(jpeg_bytes) <= MAX_PIXELS:
        return b""
    flag = cv2.IMREAD_REDUCED_COLOR_2 if len(jpeg_bytes) > _MAX_FULL_SIZE_PHOTO_BYTES else cv2.IMREAD_COLOR
    image = cv2.imdecode(np.frombuffer(jpeg_bytes, np.uint8), flag)
    return b"" if image is None else _encode_jpeg(image)


def render_thermogram(celsius: NDArray, min_c: float, max_c: float) -> bytes:
    """Return `celsius` as a JPEG in the iron palette, scaled from `min_c` to `max_c`."""
    return _encode_jpeg(_apply_palette(_quantise_values(celsius, min_c, max_c), np.isnan(celsius)))


def render_tenths(
    tenths: NDArray[np.int16], scale_range_c: tuple[float, float], max_side_px: int, quality: int
) -> bytes:
    """Return the result of `decode_tenths` as a JPEG in the iron palette.

    Args:
        tenths: The grid.
        scale_range_c: The ends of the colour scale.
        max_side_px: The grid is reduced by the smallest whole factor that makes it fit.
        quality: The JPEG quality, from 0 to 100.
    """
    values: NDArray = tenths
    if (step := math.ceil(max(tenths.shape) / max_side_px)) > 1:
        # The maximum of each block, since its mean would hide a hot spot of a few pixels.
        values = cv2.dilate(tenths, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    min_c, max_c = scale_range_c
    gain = 25.5 / (max_c - min_c)
    levels = cv2.addWeighted(values, gain, values, 0, -10 * min_c * gain, dtype=cv2.CV_8U)  # it saturates
    return _encode_jpeg(_apply_palette(levels, values == MISSING_TENTHS), max_side_px, quality)


def shrink_jpeg(jpeg_bytes: bytes, max_side_px: int, quality: int) -> bytes:
    """Return a stored preview or photo reduced to `max_side_px`, at the JPEG `quality`; empty if it is unusable."""
    image = cv2.imdecode(np.frombuffer(jpeg_bytes, np.uint8), cv2.IMREAD_COLOR) if jpeg_bytes else None
    return b"" if image is None else _encode_jpeg(image, max_side_px, quality)


def compute_scale_range(values: NDArray, max_finding_c: float | None) -> tuple[float, float]:
    """Return the ends of the colour scale: towards `max_finding_c`, but not so far that the equipment is black."""
    stride = values.size // _PERCENTILE_SAMPLE_COUNT | 1  # odd, so that it does not sample the same columns in each row
    samples = values.ravel()[::stride]
    samples = np.sort(samples[np.isfinite(samples)]) if np.isfinite(samples).any() else np.zeros(1)
    low, body, high = (float(samples[int(quantile * (len(samples) - 1))]) for quantile in (0.02, 0.98, 0.999))
    if max_finding_c is not None:
        high = min(max(high, max_finding_c), body + max(1.5 * (body - low), 15))
    return float(np.floor(low)), float(np.ceil(max(high, low + _MIN_SCALE_RANGE_K)))


def _quantise_values(values: NDArray, low: float, high: float) -> NDArray[np.uint8]:
    return np.nan_to_num((values.astype(np.float32) - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)


def _apply_palette(levels: NDArray, missing_mask: NDArray[np.bool_]) -> NDArray:
    image = cv2.applyColorMap(levels, _get_iron_palette())
    if missing_mask.any():
        image[missing_mask] = _MISSING_READING_BGR
    return image


@cache
def _get_iron_palette() -> NDArray[np.uint8]:
    return np.ascontiguousarray(build_palette("iron")[:, np.newaxis, ::-1])


def _encode_jpeg(image: NDArray, max_side_px: int = _MAX_SIDE_PX, quality: int = 90) -> bytes:
    height, width = image.shape[:2]
    if (scale_factor := max_side_px / max(width, height)) < 1:
        size = max(round(width * scale_factor), 1), max(round(height * scale_factor), 1)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
