"""Template matching of the outlines around a point with those on a like unit."""

from typing import NamedTuple

import cv2
import numpy as np

from irinspect.thermal.scene import compute_scale
from irinspect.thermal.segmentation import Grid

# Lengths are multiplied by `Scene.scale`.
_SEARCH_RADIUS_PX = 10
_MIN_EDGE_DISTANCE_PX = 10  # nearer to the frame's edge, most of a patch is padding
_MIN_CORRELATION_BY_RADIUS = {40: 0.8, 20: 0.85}  # a small patch has less background, but matches by chance more often
_MIN_CONTRAST_K = 2.0


class PeerPoint(NamedTuple):
    """A point on a like unit, and that unit's size relative to the original."""

    x: float
    y: float
    size_ratio: float


def match_patch(celsius: Grid, x: int, y: int, point: PeerPoint, max_c: float) -> tuple[int, int] | None:
    """Find the pixel near `point` whose surroundings look like those of the pixel (`x`, `y`).

    Args:
        celsius: The grid, with its gaps filled.
        x: The pixel's column.
        y: The pixel's row.
        point: Where to search.
        max_c: The temperature of healthy structure. Capping at it removes a fault's heat and leaves its outline.

    Returns:
        The x, y of the best match, or None if its normalised cross-correlation is too low.
    """
    scale, (height, width) = compute_scale(celsius), celsius.shape
    if min(x, y, width - 1 - x, height - 1 - y) < _MIN_EDGE_DISTANCE_PX * scale:
        return None
    for radius_px, min_correlation in _MIN_CORRELATION_BY_RADIUS.items():
        template = _extract_patch(celsius, PeerPoint(x, y, 1), round(radius_px * scale), max_c)
        if pixel := _match_template(celsius, template, point, max_c, min_correlation):
            return pixel
    return None


def _match_template(
    celsius: Grid, template: Grid, point: PeerPoint, max_c: float, min_correlation: float
) -> tuple[int, int] | None:
    radius_px, search_px = len(template) // 2, round(_SEARCH_RADIUS_PX * compute_scale(celsius))
    area = _extract_patch(celsius, point, radius_px + search_px, max_c)
    if min(np.ptp(template), np.ptp(area)) < _MIN_CONTRAST_K:
        return None
    _, correlation, _, offsets = cv2.minMaxLoc(cv2.matchTemplate(area, template, cv2.TM_CCOEFF_NORMED))
    column, row = (
        round(start + (offset - search_px) * point.size_ratio) for start, offset in zip(point[:2], offsets, strict=True)
    )
    is_inside = 0 <= column < celsius.shape[1] and 0 <= row < celsius.shape[0]
    return (column, row) if is_inside and correlation >= min_correlation else None


def _extract_patch(celsius: Grid, point: PeerPoint, radius_px: int, max_c: float) -> Grid:
    x, y, ratio = point
    matrix = np.array([[ratio, 0, x - radius_px * ratio], [0, ratio, y - radius_px * ratio]], np.float64)
    size, flags = (2 * radius_px + 1, 2 * radius_px + 1), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(celsius, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.minimum(patch - max_c, 0, dtype=np.float32)
