"""Whole-frame statistics, against which the hot-spot search tests its candidates."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.blobs import Blob, Window, expand_box
from irinspect.thermal.segmentation import (
    KERNEL_3X3,
    Grid,
    Mask,
    compute_structure_threshold,
    erode_thin_parts,
    get_quantile,
)

# Lengths in pixels are for a frame whose longer side is `_BASE_SIZE_PX`, and are multiplied by `Scene.scale`.
_BASE_SIZE_PX = 384
_MIN_SCALE = 0.4
_RING_GAP_PX, _RING_WIDTH_PX = 3, 40
_MIN_EDGE_LENGTH_PX = 150
_MIN_EDGE_STEP_K = 4.0
_AIR_QUANTILE = 0.25
_MAX_AIR_ABOVE_SKY_K = 55.0
_MIN_EXCLUDED_RISE_K = 10.0
_MAX_UNHEATED_RISE_K = 15.0
_MAX_DROP_AT_BORDER = 0.7  # of the range from a blob's peak to its coolest pixel


def compute_scale(celsius: Grid) -> float:
    """Return the size of the grid `celsius` relative to 384 pixels."""
    return max(max(celsius.shape) / _BASE_SIZE_PX, _MIN_SCALE)


class SceneLevels(NamedTuple):
    """The attributes of the same names of a `Scene`, in the temperatures of its frame."""

    scale: float
    threshold_c: float
    structure_median_c: float
    unheated_c: float
    p02_c: float


class Scene:
    """A frame's structure mask and temperature levels. Every level shifts with the frame's temperatures.

    Filled gaps count in the statistics, so that losing a border or some rows barely shifts a percentile.

    Attributes:
        celsius: The grid, with its gaps filled.
        valid_mask: True where `celsius` is a real reading.
        ambient_c: The air temperature, if the user gave it.
        scale: The frame's size relative to 384 pixels.
        ring_width_px: The width of the ring in which a blob's reference is sought.
        threshold_c: The threshold between sky and structure.
        structure_mask: True on structure that is at least 3 pixels wide, except on excluded faults.
        p02_c: The 2nd percentile of the frame.
        median_c: The median of the frame.
        contrast_k: The range from the frame's 2nd to its 90th percentile.
        structure_median_c: The median of the structure, capped at the frame's 90th percentile.
        structure_p75_c: The 75th percentile of the structure.
        structure_p90_c: The 90th percentile of the structure.
    """

    def __init__(self, celsius: Grid, valid_mask: Mask, ambient_c: float | None) -> None:
        self.celsius, self.valid_mask, self.ambient_c = celsius, valid_mask, ambient_c
        self.scale = compute_scale(celsius)
        self.ring_width_px = round(_RING_WIDTH_PX * self.scale)
        self._stride = max(round(2 * self.scale), 1)
        self.threshold_c = compute_structure_threshold(celsius, cap_quantile=0.98)
        self.structure_mask = erode_thin_parts(celsius) >= self.threshold_c
        frame_values = np.sort(celsius[:: 2 * self._stride, :: 2 * self._stride], axis=None)
        self.p02_c, self.median_c, p90_c = (get_quantile(frame_values, fraction) for fraction in (0.02, 0.5, 0.9))
        self.contrast_k = p90_c - self.p02_c
        self.structure_median_c, self.structure_p75_c, self.structure_p90_c = p90_c, self.threshold_c, self.threshold_c
        if len(values := self.sample_structure(np.s_[:, :])):
            self.structure_median_c = min(get_quantile(values, 0.5), p90_c)
            self.structure_p75_c, self.structure_p90_c = get_quantile(values, 0.75), get_quantile(values, 0.9)

    @cached_property
    def air_c(self) -> float:
        """`ambient_c` or, without it, `unheated_c`. It is used only to search."""
        return self.unheated_c if self.ambient_c is None else self.ambient_c

    @property
    def contradicts_ambient(self) -> bool:
        """Whether even the unheated structure reads far above `ambient_c`, as it does in a camera's high range."""
        if self.ambient_c is None:
            return False
        limit_c = self.ambient_c + _MAX_UNHEATED_RISE_K
        return self.structure_median_c > limit_c and self.unheated_c > limit_c

    @cached_property
    def unheated_c(self) -> float:
        """The reading of the frame's unheated structure, which estimates the air temperature.

        Unheated steel and wires are near the air temperature, and are the warm side of the frame's long edges. The
        outline of a fault is left out, because it is short or is too far above the coldest part of the frame.
        """
        kernel = np.ones((2 * self._stride + 1,) * 2, np.uint8)
        maxima, minima = (
            apply(self.celsius, kernel)[:: self._stride, :: self._stride] for apply in (cv2.dilate, cv2.erode)
        )
        _, labels, statistics, _ = cv2.connectedComponentsWithStats((maxima - minima > _MIN_EDGE_STEP_K).view(np.uint8))
        lengths_px = statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) * self._stride
        is_long_edge = lengths_px >= _MIN_EDGE_LENGTH_PX * self.scale
        is_long_edge[0] = False  # label 0 is the background
        is_unheated = cv2.dilate(maxima, KERNEL_3X3) < self.p02_c + _MAX_AIR_ABOVE_SKY_K
        warm_sides = np.sort(maxima[is_long_edge[labels.astype(np.intp)] & is_unheated]).astype(np.float32, copy=False)
        return get_quantile(warm_sides, _AIR_QUANTILE) if len(warm_sides) else self.median_c

    def compute_levels(self, origin_c: float) -> SceneLevels:
        """Return the scene's levels for a frame that reads `origin_c` where `celsius` is zero."""
        levels_c = (self.threshold_c, self.structure_median_c, self.unheated_c, self.p02_c)
        return SceneLevels(self.scale, *(level_c + origin_c for level_c in levels_c))

    def compute_ring(self, blob: Blob) -> tuple[Window, Mask]:
        """Return a window, and the mask in it of the ring around `blob`."""
        return blob.compute_ring(_RING_GAP_PX * self.scale, self.ring_width_px)

    def extends_out_of_view(self, blob: Blob) -> bool:
        """Return whether `blob` may be part of a larger object beyond the frame's edge.

        Filling a no-data border extends every blob that touches it to the edge. Such a blob counts only if its
        temperature has not tapered off there.
        """
        if not blob.touches_edge:
            return False
        edge_mask = blob.mask.copy()
        edge_mask[1:-1, 1:-1] = False
        cutoff_c = blob.peak_c - _MAX_DROP_AT_BORDER * (blob.peak_c - self.celsius[blob.mask].min())
        return bool(self.valid_mask[edge_mask].any() or self.celsius[edge_mask].max() >= cutoff_c)

    def sample_structure(self, window: Window) -> NDArray[np.float32]:
        """Return a sorted sample of the temperatures of the structure in `window`."""
        sample = np.s_[:: self._stride, :: self._stride]
        return np.sort(self.celsius[window][sample][self.structure_mask[window][sample]])

    def compute_local_structure_means(self, points: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the mean of the structure within a ring's width of each (y, x), or `threshold_c` where it has none."""
        weights = self.structure_mask[:: self._stride, :: self._stride].astype(np.float32)
        kernel_size = (2 * self.ring_width_px // self._stride + 1,) * 2
        indices = tuple(points.T // self._stride)
        sums = cv2.blur(weights * self.celsius[:: self._stride, :: self._stride], kernel_size)[indices]
        fractions = cv2.blur(weights, kernel_size)[indices]
        return np.where(fractions > 1e-4, sums / np.maximum(fractions, 1e-4), self.threshold_c)

    def exclude_fault(self, blob: Blob) -> None:
        """Remove a strong fault from `structure_mask`, so that it neither hides another nor becomes its reference."""
        if blob.peak_c - self.structure_median_c > _MIN_EXCLUDED_RISE_K:
            margin_px = round(2 * self.scale)
            window, kernel = expand_box(blob.box, margin_px), np.ones((2 * margin_px + 1,) * 2, np.uint8)
            self.structure_mask[window] &= cv2.dilate(blob.mask[window].view(np.uint8), kernel) == 0
