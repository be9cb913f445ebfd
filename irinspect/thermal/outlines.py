"""Solid structure, recognised by its sharp outline. A cloud can be as warm as steel, but its outline is soft."""

import cv2
import numpy as np

from irinspect.thermal.segmentation import Grid, Mask, erode_thin_parts

_MIN_STEP_K = 4.0
_MIN_STEP_FRACTION = 0.7  # of the temperature range in the wider neighbourhood


def find_outlined_pixels(celsius: Grid, stride: int) -> Mask:
    """Return the mask of `celsius[::stride, ::stride]` that is just inside a sharp outline at least 3 pixels wide."""
    samples, cores = (np.ascontiguousarray(grid[::stride, ::stride]) for grid in (celsius, erode_thin_parts(celsius)))
    near_kernel, middle_kernel, far_kernel = (np.ones((size, size), np.uint8) for size in (5, 9, 13))
    steps_k = cores - cv2.erode(samples, near_kernel)
    ranges_k = cv2.dilate(samples, middle_kernel) - cv2.erode(samples, far_kernel)
    return steps_k > np.maximum(_MIN_STEP_K, _MIN_STEP_FRACTION * ranges_k)
