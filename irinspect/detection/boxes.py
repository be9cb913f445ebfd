"""Box geometry on NumPy arrays of (x1, y1, x2, y2) rows."""

import numpy as np
from numpy.typing import NDArray


def compute_areas(boxes: NDArray) -> NDArray:
    """Return the area of each of `boxes`."""
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def compute_intersections(first: NDArray, second: NDArray) -> NDArray:
    """Return the intersection area of every pair of boxes, shaped (len(first), len(second))."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return sides.clip(min=0).prod(axis=2)


def compute_iou(first: NDArray, second: NDArray) -> NDArray:
    """Return the intersection over union of every pair of boxes, shaped (len(first), len(second))."""
    intersections = compute_intersections(first, second)
    return intersections / np.maximum(compute_areas(first)[:, None] + compute_areas(second) - intersections, 1e-12)


def compute_containment(first: NDArray, second: NDArray) -> NDArray:
    """Return the fraction of each box of `first` that is inside each box of `second`."""
    return compute_intersections(first, second) / np.maximum(compute_areas(first)[:, None], 1e-12)
