"""The temperatures of detected equipment, and the detection to which a pixel belongs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.blobs import Window, expand_box
from irinspect.thermal.segmentation import KERNEL_3X3, Grid, Mask, compute_structure_threshold

_MIN_CONTRAST_K = 3.0
_RIM_WIDTH_PX = 3
_MIN_CORE_FRACTION = 0.2
_MAX_DISTANCE_FRACTION = 0.05  # of the frame's longer side


@dataclass(frozen=True)
class Measurement:
    """The temperature statistics of a set of pixels."""

    max_c: float
    mean_c: float
    min_c: float
    pixel_count: int

    @classmethod
    def from_values(cls, values_c: NDArray[np.float32]) -> Measurement | None:
        """Return the statistics of `values_c` without its NaN, or None if it has no other value."""
        if values_c.size and np.isnan(values_c.min()):
            values_c = values_c[~np.isnan(values_c)]
        if not values_c.size:
            return None
        return cls(float(values_c.max()), float(values_c.mean(dtype=np.float64)), float(values_c.min()), values_c.size)


class EquipmentMatch(NamedTuple):
    """The detection to which a pixel belongs, and the pixel's position relative to its box."""

    detection_index: int
    position: Literal["on", "next to"]


def segment_equipment(celsius: Grid, box: Sequence[float]) -> tuple[Window, Mask]:
    """Separate equipment from the backdrop in its box, and from the one-pixel rim that blurs into the backdrop.

    Args:
        celsius: The grid, with its gaps filled.
        box: x1, y1, x2, y2.

    Returns:
        The box as a window of the grid, and the mask of the equipment in it.
    """
    x1, y1 = int(box[0]), int(box[1])
    pixel_box = (x1, y1, max(math.ceil(box[2]), x1 + 1), max(math.ceil(box[3]), y1 + 1))
    window = expand_box(pixel_box, 0)
    inner = celsius[window]
    threshold_c = compute_structure_threshold(inner, cap_quantile=0.9)
    warm_mask = inner >= threshold_c
    if warm_mask.all():
        return window, warm_mask
    # The backdrop is the class that continues outside the box.
    outer = celsius[expand_box(pixel_box, _RIM_WIDTH_PX)]
    rim_pixel_count = outer.size - inner.size
    cool_rim_pixel_count = np.count_nonzero(outer < threshold_c) - np.count_nonzero(~warm_mask)
    cool_rim_fraction = cool_rim_pixel_count / rim_pixel_count if rim_pixel_count else 1
    has_contrast = inner[warm_mask].mean() - inner[~warm_mask].mean() > _MIN_CONTRAST_K
    if cool_rim_fraction >= (0.1 if has_contrast else 0.5):
        mask = warm_mask
    elif has_contrast and warm_mask.mean() < 0.6:  # cool equipment before a warm wall, with its parts above the wall
        mask = ~warm_mask | (inner > np.median(outer[outer >= threshold_c]) + _MIN_CONTRAST_K)
    else:
        return window, np.ones_like(warm_mask)
    core_mask = cv2.erode(mask.view(np.uint8), KERNEL_3X3).view(bool)
    if core_mask.sum() < _MIN_CORE_FRACTION * mask.sum():
        return window, mask
    return window, core_mask | (inner == inner[mask].max())  # erosion must not hide a maximum on a thin part


def measure_equipment(celsius: Grid, valid_mask: Mask, box: Sequence[float]) -> Measurement | None:
    """Return the statistics of the equipment in `box`, or None if it has no pixel in `valid_mask`."""
    return measure_segment(celsius, valid_mask, *segment_equipment(celsius, box))


def measure_segment(celsius: Grid, valid_mask: Mask, window: Window, mask: Mask) -> Measurement | None:
    """Do as `measure_equipment`, for the `window` and `mask` that `segment_equipment` returned."""
    return Measurement.from_values(celsius[window][mask & valid_mask[window]])


def find_nearest_equipment(x: int, y: int, boxes: NDArray, long_side_px: int) -> EquipmentMatch | None:
    """Find the detection to which a pixel belongs.

    Args:
        x: The pixel's column.
        y: The pixel's row.
        boxes: The detections' x1, y1, x2, y2, a row each.
        long_side_px: The longer side of the frame.

    Returns:
        The smallest box that contains the pixel (a bushing, not its transformer), or else the nearest. None if every
        box is more than 5% of `long_side_px` away.
    """
    if not len(boxes):
        return None
    point = np.array([x + 0.5, y + 0.5])
    distances = np.hypot(*np.maximum(np.maximum(boxes[:, :2] - point, point - boxes[:, 2:]), 0).T)
    index = int(np.lexsort(((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), distances))[0])
    if distances[index] > _MAX_DISTANCE_FRACTION * long_side_px:
        return None
    return EquipmentMatch(index, "next to" if distances[index] else "on")
