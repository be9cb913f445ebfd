"""Preparation of a validated grid for the analysis: gaps are filled and single-pixel spikes are removed."""

import cv2
import numpy as np

from irinspect.frames.gaps import fill_gaps
from irinspect.thermal.blobs import Window
from irinspect.thermal.segmentation import Grid, Mask

_FIRST_RING_KERNEL = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_SECOND_RING_KERNEL = np.pad(np.zeros((3, 3), np.uint8), 1, constant_values=1)
_MIN_SPIKE_STEP_K = 2.0
_MIN_SPILL_FRACTION = 0.05
_SENSOR_ASPECT_RATIOS = (4 / 3, 5 / 4)


def repair_grid(celsius: Grid) -> tuple[Grid, Mask]:
    """Give each missing reading and each spike a neighbour's value.

    Optics spread even the smallest real source over its neighbours, so a pixel that is hot alone is noise. `Frame`
    invalidates only the spikes that are high enough to prove a sensor defect; a lower one is still no hot spot.

    Args:
        celsius: The temperatures of a frame, with NaN where there is no reading.

    Returns:
        The grid without NaN, and the mask of the pixels that still hold their reading.
    """
    repaired = fill_gaps(celsius)
    adjacent = cv2.dilate(repaired, _FIRST_RING_KERNEL)
    spike_mask = repaired - adjacent > _MIN_SPIKE_STEP_K
    if min(celsius.shape) >= 3 and spike_mask.any():
        distant = cv2.dilate(repaired, _SECOND_RING_KERNEL)
        spike_mask &= adjacent - distant < _MIN_SPILL_FRACTION * (repaired - distant)
        repaired = np.where(spike_mask, adjacent, repaired).astype(np.float32, copy=False)
    return repaired, repaired == celsius


def find_sensor_window(valid_mask: Mask) -> Window:
    """Return the window of a grid that the sensor covered: the whole grid, unless an export added a no-data margin.

    A margin is recognised by the readings having a sensor's aspect ratio while the grid has not. Any other border
    replaced readings, and stays in the window, so that lengths scale as they do in the complete frame.
    """
    if not _has_sensor_aspect_ratio(*valid_mask.shape):
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(valid_mask).view(np.uint8))
        if width and _has_sensor_aspect_ratio(height, width):
            return np.s_[top : top + height, left : left + width]
    return np.s_[0:, 0:]


def _has_sensor_aspect_ratio(height: int, width: int) -> bool:
    return max(height, width) / min(height, width) in _SENSOR_ASPECT_RATIOS
