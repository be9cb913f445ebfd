"""Dead and stuck sensor elements: small clusters that differ from their surroundings with no gradient round them."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irinspect.frames.validation.edges import FAR_DISTANCE_PX, Grid, Mask, label_regions, sample_edges

_MIN_CONTRAST_K = 10.0
_MIN_HOT_CLUSTER_CONTRAST_K = 4.0
"""For several hot pixels, which would be graded. A single pixel or a cold cluster of this contrast is harmless."""
_MAX_SIDE_PX = 3
_RADIUS_PX = _MAX_SIDE_PX - 1 + FAR_DISTANCE_PX
"""Of the window round a cluster's corner, which holds the cluster and its edge profile."""
_MAX_CORNER_SLOPE = 0.1
_MIN_UNIFORMITY = 0.6
"""The smallest step at a cluster's edge, as a fraction of the largest."""
# The spill is the gradient outside a cluster as a fraction of its step. A point source under a Gaussian blur of
# 0.55 pixels, which is sharper than real optics, has a spill of 0.24 if it fills one pixel and 0.04 if it fills four.
_MAX_FLAT_SPILL = 0.02
_MAX_SPILL_IF_CONSTANT = 0.1
_NOISE_K = 0.1
_MAX_CORNER_COUNT = 50_000
_MAX_CORNER_FRACTION = 0.25
"""A grid with more step corners is noise, not an image."""


def find_stuck_pixels(grid: Grid) -> Mask | None:
    """Return the mask of dead and stuck pixels in `grid` (°C, NaN for invalid pixels), or None if there is none."""
    if min(grid.shape) <= 2 * _RADIUS_PX:
        return None
    ys, xs, background = _find_seeds(grid)
    if not len(ys):
        return None
    side = 2 * _RADIUS_PX + 1
    windows = sliding_window_view(np.pad(grid, _RADIUS_PX, constant_values=np.nan), (side, side))[ys, xs]
    indices, dy, dx = np.nonzero(_select_stuck_clusters(windows, background))
    if not len(indices):
        return None
    mask = np.zeros(grid.shape, bool)
    mask[ys[indices] + dy - _RADIUS_PX, xs[indices] + dx - _RADIUS_PX] = True
    return mask


def _find_seeds(grid: Grid) -> tuple[NDArray[np.intp], NDArray[np.intp], Grid]:
    """Return y, x and the background of each pixel that may be a convex corner of a cluster.

    The mixed second difference of each 2x2 cell finds corners in one pass over the grid, since it is small along
    blurred edges and straight ones. The other tests are prefilters, which leave no seed in most frames.
    """
    flat, (height, width) = grid.ravel(), grid.shape
    differences = (flat[1:] - flat[:-1])[None]
    mixed = cv2.absdiff(differences[:, :-width], differences[:, width:], dst=differences[:, :-width])[0]
    cells = np.flatnonzero(mixed > _MIN_HOT_CLUSTER_CONTRAST_K)
    if not 0 < len(cells) <= min(_MAX_CORNER_COUNT, _MAX_CORNER_FRACTION * grid.size):
        return cells[:0], cells[:0], flat[:0]
    values = flat[cells + np.array([[0], [1], [width + 1], [width], [0]])]
    top, right, bottom, left = np.abs(values[1:] - values[:-1])
    tolerance = _MAX_CORNER_SLOPE * mixed[cells] + _NOISE_K
    corners = np.flatnonzero(np.maximum(np.minimum(top, bottom), np.minimum(left, right)) < tolerance)
    corners = corners[cells[corners] % width < width - 1]  # the flat differences wrap round at the end of a row
    if not len(corners):
        return corners, corners, flat[:0]
    is_lower, is_right = bottom[corners] > top[corners], right[corners] > left[corners]
    seeds = cells[corners] + width * is_lower + is_right
    inward_y, inward_x = width * (2 * is_lower - 1), 2 * is_right - 1
    background = flat.take(seeds - inward_y - inward_x, mode="clip")
    contrast = flat[seeds] - background
    is_seed = (contrast > _MIN_HOT_CLUSTER_CONTRAST_K) | (contrast < -_MIN_CONTRAST_K)
    ys, xs = np.divmod(seeds, width)
    beyond = flat.take(seeds + _MAX_SIDE_PX * np.array([inward_y, inward_x]), mode="clip")
    edge_distances = [np.where(is_lower, height - 1 - ys, ys), np.where(is_right, width - 1 - xs, xs)]
    is_in_grid = np.array(edge_distances) >= _MAX_SIDE_PX
    is_seed &= ~(is_in_grid & (np.abs(beyond - background) > (1 - _MIN_UNIFORMITY) * np.abs(contrast))).any(axis=0)
    if (is_in_corner := is_seed & ~is_in_grid.any(axis=0)).any():
        # Only two sides are visible in a corner of the grid, so more evidence is needed: an extreme value.
        is_seed &= ~is_in_corner | np.isin(flat[seeds], (np.nanmin(grid), np.nanmax(grid)))
    return ys[is_seed], xs[is_seed], background[is_seed]


def _select_stuck_clusters(windows: Grid, background: Grid) -> Mask:
    """Return, for each window, the mask of the cluster at its centre if that cluster is stuck."""
    contrast = windows[:, _RADIUS_PX, _RADIUS_PX] - background
    is_member = (windows - background[:, None, None]) / contrast[:, None, None] > 0.5
    is_margin = np.ones(windows.shape[1:], bool)
    is_margin[FAR_DISTANCE_PX:-FAR_DISTANCE_PX, FAR_DISTANCE_PX:-FAR_DISTANCE_PX] = False
    # The windows are stacked into one image. A cluster that reaches a margin is rejected, so none spans two windows.
    stacked_labels, areas = label_regions(is_member.reshape(-1, windows.shape[2]))
    labels = stacked_labels.reshape(windows.shape)
    is_stuck = np.zeros(len(areas), bool)
    is_stuck[labels[:, _RADIUS_PX, _RADIUS_PX]] = True
    is_stuck[labels[:, is_margin]] = False
    is_stuck &= areas <= _MAX_SIDE_PX**2
    if not is_stuck.any():
        return is_stuck[labels]
    edges = sample_edges(windows.reshape(stacked_labels.shape), stacked_labels * is_stuck[stacked_labels], len(areas))
    step = edges.inside - edges.rim
    step_k = np.maximum(np.abs(step), _NOISE_K)
    # The far sample finds the gradient in an export that was enlarged by repeating pixels.
    fall_k = np.where(edges.rim == edges.near, edges.rim - edges.far, edges.rim - edges.near)
    # A dead pixel may lie on a hot spot, so round a cold cluster only a gradient that continues its step counts.
    spill = np.where(step > 0, fall_k, np.maximum(-fall_k, 0)) / step_k
    is_flat = spill < _MAX_FLAT_SPILL + _NOISE_K / step_k
    is_constant = edges.compute_max(edges.inside) == -edges.compute_max(-edges.inside)
    min_step_k, max_step_k = -edges.compute_max(-step_k), edges.compute_max(step_k)
    min_contrast_k = np.where(areas > 1, _MIN_HOT_CLUSTER_CONTRAST_K, _MIN_CONTRAST_K)
    is_stuck &= min_step_k > np.maximum(min_contrast_k, _MIN_UNIFORMITY * max_step_k)
    is_stuck &= edges.compute_mean(is_flat) >= 0.5
    # On an edge in the scene, the spills of opposite sides cancel.
    is_stuck &= np.where(
        is_constant,
        np.abs(edges.compute_mean(spill)) < _MAX_SPILL_IF_CONSTANT,
        edges.compute_mean(np.abs(spill)) < _MAX_FLAT_SPILL,
    )
    return is_stuck[labels]
