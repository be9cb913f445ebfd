"""Segmentation of a temperature grid into sky and structure."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

type Grid = NDArray[np.float32]
type Mask = NDArray[np.bool_]

KERNEL_3X3 = np.ones((3, 3), np.uint8)
CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_THRESHOLD_SAMPLE_COUNT = 4000
_MIN_CLASS_GAP_K = 10.0
_MIN_EXPLAINED_VARIANCE = 0.87  # a linear gradient, as in a clear sky, gives 0.75
_OUTLIER_QUANTILE = 0.002


class _OtsuSplit(NamedTuple):
    upper_start_index: int
    mean_gap_k: float
    explained_variance: float


def erode_thin_parts(celsius: Grid) -> Grid:
    """Return the 3x3 minimum filter of `celsius`. It removes wires and edges, which blur with the sky and read low."""
    return cv2.erode(celsius, KERNEL_3X3).astype(np.float32, copy=False)


def pool_maxima(celsius: Grid, cell_px: int) -> Grid:
    """Return the maximum of each square of `celsius` whose side is `cell_px`."""
    maxima = cv2.dilate(celsius, np.ones((cell_px, cell_px), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(maxima[::cell_px, ::cell_px], np.float32)


def sample_circles(celsius: Grid, x: int, y: int, radii_px: Sequence[float]) -> Grid:
    """Return `celsius` at `CIRCLE_ANGLES` on circles round (`x`, `y`), a row for each of `radii_px`."""
    columns = (x + np.outer(radii_px, np.cos(CIRCLE_ANGLES))).astype(np.float32)
    rows = (y + np.outer(radii_px, np.sin(CIRCLE_ANGLES))).astype(np.float32)
    samples = cv2.remap(celsius, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return samples.astype(np.float32, copy=False)


def get_quantile(sorted_values: NDArray[np.floating], fraction: float) -> float:
    """Return the element of `sorted_values` at the quantile `fraction`, without interpolation."""
    return float(sorted_values[int(fraction * (len(sorted_values) - 1))])


def compute_structure_threshold(celsius: Grid, cap_quantile: float) -> float:
    """Return Otsu's threshold between sky and structure.

    Args:
        celsius: A grid, or a part of one, without NaN.
        cap_quantile: Values above this quantile are capped, so that a fault cannot set the threshold.
    """
    odd_stride = celsius.size // _THRESHOLD_SAMPLE_COUNT | 1  # an even stride would sample the same columns
    samples = np.sort(celsius.ravel()[::odd_stride]).astype(np.float64)
    floor_c = get_quantile(samples, _OUTLIER_QUANTILE) - _MIN_CLASS_GAP_K  # a few cold outliers are not a class
    samples = np.minimum(np.maximum(samples, floor_c), get_quantile(samples, cap_quantile))
    index = _split_by_otsu(samples).upper_start_index
    # With three classes (sky, structure, and hot ground or a large fault), only the lowest is sky.
    if index and samples[index - 1] - samples[0] > _MIN_CLASS_GAP_K:
        lower_split = _split_by_otsu(samples[:index])
        if lower_split.mean_gap_k > _MIN_CLASS_GAP_K and lower_split.explained_variance > _MIN_EXPLAINED_VARIANCE:
            index = lower_split.upper_start_index
    return float(samples[max(index - 1, 0)] + samples[index]) / 2


def _split_by_otsu(sorted_values: NDArray[np.float64]) -> _OtsuSplit:
    if sorted_values[0] == sorted_values[-1]:
        return _OtsuSplit(0, 0.0, 0.0)
    count = len(sorted_values)
    deviations = sorted_values - sorted_values.sum() / count
    lower_counts, lower_sums = np.arange(1.0, count), deviations.cumsum()[:-1]
    between_variances = lower_sums * lower_sums / (lower_counts * lower_counts[::-1])
    index = int(between_variances.argmax()) + 1
    mean_gap_k = -float(lower_sums[index - 1]) * count / (index * (count - index))
    return _OtsuSplit(index, mean_gap_k, float(between_variances[index - 1] * count / (deviations @ deviations)))
