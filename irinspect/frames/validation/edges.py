"""Temperature profiles across the edges of regions.

Optics blur every real edge, so the profile distinguishes a region of the scene from one that software or a
defective sensor element wrote.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

type Grid = NDArray[np.float32]
type Mask = NDArray[np.bool_]

DIRECTION_COUNT = 4
FAR_DISTANCE_PX = 4


@dataclass(frozen=True)
class EdgeSamples:
    """Parallel arrays with one element for each side of a region's pixel that faces two valid pixels."""

    label_count: int
    labels: NDArray[np.int32]
    directions: NDArray[np.intp]
    inside: Grid
    rim: Grid
    """One pixel outside the region."""
    near: Grid
    """Two pixels outside."""
    far: Grid
    """Four pixels outside, or `near` where that pixel is invalid."""

    def compute_mean(self, values: NDArray, selected: Mask | slice = slice(None)) -> NDArray[np.float64]:
        """Return the mean of `values` for each label, or NaN for a label with no `selected` sample."""
        labels = self.labels[selected]
        totals = np.bincount(labels, values[selected], self.label_count)
        with np.errstate(invalid="ignore"):
            return totals / np.bincount(labels, minlength=self.label_count)

    def compute_max(self, values: Grid) -> Grid:
        """Return the maximum of `values` for each label, or NaN for a label with no sample."""
        maxima = np.full(self.label_count, np.nan, np.float32)
        np.fmax.at(maxima, self.labels, values)
        return maxima


def label_regions(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Return the label image of the 8-connected regions of `mask`, and each label's area. Label 0 has area 0."""
    label_count, image = cv2.connectedComponents(np.ascontiguousarray(mask).view(np.uint8))
    labels = image.astype(np.int32, copy=False)
    return labels, np.bincount(labels[mask], minlength=label_count)


def sample_edges(grid: Grid, labels: NDArray[np.int32], label_count: int) -> EdgeSamples:
    """Sample `grid` outwards from each labelled region: to the right, to the left, down and up."""
    values = np.pad(grid, FAR_DISTANCE_PX, constant_values=np.nan).ravel()
    padded_labels = np.pad(labels, FAR_DISTANCE_PX).ravel()
    stride = grid.shape[1] + 2 * FAR_DISTANCE_PX
    steps = np.array([1, -1, stride, -stride])
    is_outside = padded_labels == 0
    is_readable = is_outside & ~np.isnan(values)
    members = np.flatnonzero(~is_outside)
    by_direction = [members[is_readable[members + step] & is_readable[members + 2 * step]] for step in steps]
    indices = np.concatenate(by_direction)
    directions = np.repeat(np.arange(DIRECTION_COUNT), [len(part) for part in by_direction])
    step = steps[directions]
    near, far_indices = values[indices + 2 * step], indices + FAR_DISTANCE_PX * step
    far = np.where(is_readable[far_indices], values[far_indices], near)
    return EdgeSamples(
        label_count, padded_labels[indices], directions, values[indices], values[indices + step], near, far
    )
