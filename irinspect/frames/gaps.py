"""Filling of missing readings, for filters and networks that need a value in every pixel."""

import cv2
import numpy as np
from numpy.typing import NDArray


def fill_gaps(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Replace each NaN with the nearest reading, so that a gap adds no edge and no extreme value to the scene.

    Args:
        values: A two-dimensional grid. It is not modified.

    Returns:
        The filled grid: `values` itself if it has no NaN, and zeros if it has only NaN.
    """
    gap_mask = np.isnan(values)
    if not gap_mask.any():
        return values
    if gap_mask.all():
        return np.zeros_like(values)
    # Labels number the readings from 1, in row-major order.
    _, labels = cv2.distanceTransformWithLabels(
        np.ascontiguousarray(gap_mask).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[~gap_mask][labels.astype(np.intp) - 1]
