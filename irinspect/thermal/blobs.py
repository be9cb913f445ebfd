"""Blobs: a local temperature peak, the connected pixels that reach half its rise, and the ring around them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.segmentation import Grid, Mask

type Window = tuple[slice, slice]
type PixelBox = tuple[int, int, int, int]
_CONNECTIVITY, _MASK_FILL_VALUE = 8, 1
_FLOOD_FILL_FLAGS = _CONNECTIVITY | _MASK_FILL_VALUE << 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY


@dataclass(frozen=True, eq=False)
class Blob:
    """The region around the peak pixel (`x`, `y`). `box` is x1, y1, x2, y2, and `mask` has the shape of the frame."""

    x: int
    y: int
    peak_c: float
    box: PixelBox
    mask: Mask
    pixel_count: int

    @property
    def length_px(self) -> int:
        """The longer side of the box."""
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @property
    def touches_edge(self) -> bool:
        """Whether the box reaches an edge of the frame."""
        return 0 in self.box[:2] or self.box[2] == self.mask.shape[1] or self.box[3] == self.mask.shape[0]

    def compute_ring(self, min_gap_px: float, width_px: int) -> tuple[Window, Mask]:
        """Return a window of the frame, and the mask in it of a ring that is `width_px` wide.

        The ring starts one blob radius away, and at least `min_gap_px`, to exclude the heat conducted from the blob.
        """
        gap_px = max(min_gap_px, self.pixel_count**0.5 / 2)
        window = expand_box(self.box, round(gap_px + width_px))
        distances = cv2.distanceTransform((~self.mask[window]).view(np.uint8), cv2.DIST_L2, 3)
        return window, (distances > gap_px) & (distances <= gap_px + width_px)


def expand_box(box: PixelBox, margin_px: int) -> Window:
    """Return the row and column slices of `box` with `margin_px` added on each side."""
    x1, y1, x2, y2 = box
    return slice(max(y1 - margin_px, 0), y2 + margin_px), slice(max(x1 - margin_px, 0), x2 + margin_px)


def find_local_peaks(celsius: Grid, radius_px: int, min_c: float) -> NDArray[np.intp]:
    """Return the (y, x) of each pixel over `min_c` that is the maximum within `radius_px`, hottest first."""
    local_maxima = cv2.dilate(celsius, np.ones((2 * radius_px + 1,) * 2, np.uint8))
    indices = np.flatnonzero((celsius == local_maxima) & (celsius > min_c))
    indices = indices[np.argsort(-celsius.ravel()[indices], kind="stable")]
    return np.stack(np.divmod(indices, celsius.shape[1]), axis=1)


def grow_blob(celsius: Grid, x: int, y: int, baseline_c: float) -> Blob:
    """Return the pixels connected to (`x`, `y`) that reach half of its rise over `baseline_c`."""
    peak_c = float(celsius[y, x])
    padded_mask = np.zeros((celsius.shape[0] + 2, celsius.shape[1] + 2), np.uint8)
    pixel_count, _, _, (left, top, width, height) = cv2.floodFill(
        celsius, padded_mask, (x, y), 0, (peak_c - baseline_c) / 2, 1e9, _FLOOD_FILL_FLAGS
    )
    return Blob(x, y, peak_c, (left, top, left + width, top + height), padded_mask[1:-1, 1:-1].view(bool), pixel_count)


def find_blobs(
    celsius: Grid, peaks: NDArray[np.intp], get_baseline: Callable[[int, int], float | None]
) -> Iterator[Blob]:
    """Yield the blob of each peak, unless it contains a hotter pixel or overlaps an earlier blob.

    Args:
        celsius: The grid.
        peaks: (y, x) rows, hottest first.
        get_baseline: Returns the temperature from which the peak at x, y rises, or None to skip that peak.
    """
    visited_mask = np.zeros(celsius.shape, bool)
    for y, x in peaks.tolist():
        if visited_mask[y, x] or (baseline_c := get_baseline(x, y)) is None:
            continue
        blob = grow_blob(celsius, x, y, baseline_c)
        window = expand_box(blob.box, 0)
        is_secondary = (blob.mask[window] & (visited_mask[window] | (celsius[window] > blob.peak_c))).any()
        visited_mask[window] |= blob.mask[window]
        if not is_secondary:
            yield blob
