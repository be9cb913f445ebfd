"""Peaks that fail the search's margins, and that a thermographer would still look at."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from irinspect.thermal.blobs import PixelBox, find_local_peaks, grow_blob
from irinspect.thermal.scene import Scene
from irinspect.thermal.segmentation import Grid, Mask, get_quantile, pool_maxima

_CELL_SIZE_PX = 3  # multiplied by `Scene.scale`
_RING_KERNEL = np.pad(np.zeros((5, 5), np.uint8), 1, constant_values=1)  # in cells
_MAX_FITTING_COUNT, _MAX_WARM_PART_COUNT = 3, 2
_MIN_FITTING_MARGIN_K = 5.0
_MIN_PROMINENCE_K = 2.0
_WARM_QUANTILE, _MIN_WARM_MARGIN_K = 0.9, 2.0
_MAX_FLOOD_COUNT = 20


def find_weak_peaks(scene: Scene, spot_regions: Sequence[tuple[PixelBox, float]]) -> list[tuple[int, int]]:
    """Return the x, y of the frame's warmest separate parts, and of small fittings that are warmer than their wire.

    Args:
        scene: The frame.
        spot_regions: The box of each hot spot, and the temperature from which a pixel in that box belongs to it.
    """
    cell_px = max(round(_CELL_SIZE_PX * scene.scale), 1)
    cells = pool_maxima(scene.celsius, cell_px)
    free_mask = np.ones(cells.shape, bool)
    for (x1, y1, x2, y2), min_c in spot_regions:
        window = np.s_[y1 // cell_px : math.ceil(y2 / cell_px), x1 // cell_px : math.ceil(x2 / cell_px)]
        free_mask[window] &= cells[window] < min_c
    peaks = []
    for row, column in dict.fromkeys([*_find_warm_parts(cells, free_mask), *_find_fittings(cells, free_mask)]):
        top, left = row * cell_px, column * cell_px
        values = scene.celsius[top : top + cell_px, left : left + cell_px]
        y, x = divmod(int(values.argmax()), values.shape[1])
        peaks.append((left + x, top + y))
    return [(x, y) for x, y in peaks if scene.valid_mask[y, x]]


def _find_warm_parts(cells: Grid, free_mask: Mask) -> Iterator[tuple[int, int]]:
    """Yield the hottest cells whose topographic prominence is at least `_MIN_PROMINENCE_K`."""
    min_c = get_quantile(np.sort(cells[::2, ::2], axis=None), _WARM_QUANTILE) + _MIN_WARM_MARGIN_K
    peaks = find_local_peaks(cells, 2, min_c)
    peaks, part_count = peaks[free_mask[tuple(peaks.T)]], 0
    for _ in range(_MAX_FLOOD_COUNT):
        if not len(peaks) or part_count == _MAX_WARM_PART_COUNT:
            return
        row, column = peaks[0].tolist()
        blob = grow_blob(cells, column, row, float(cells[row, column]) - 2 * _MIN_PROMINENCE_K)
        peaks = peaks[~blob.mask[tuple(peaks.T)]]
        if cells[blob.mask].max() <= blob.peak_c:
            part_count += 1
            yield row, column


def _find_fittings(cells: Grid, free_mask: Mask) -> list[tuple[int, int]]:
    """Return the cells that exceed everything in a small ring around them by the largest margins."""
    margins_k = np.where(free_mask, cells - cv2.dilate(cells, _RING_KERNEL), np.float32(0))
    margins_k[cells < cv2.dilate(cells, np.ones((5, 5), np.uint8))] = 0
    margins_k[[0, -1]] = margins_k[:, [0, -1]] = 0  # a wire that leaves the frame
    peaks = find_local_peaks(margins_k, 2, _MIN_FITTING_MARGIN_K)[:_MAX_FITTING_COUNT]
    return [(row, column) for row, column in peaks.tolist()]
