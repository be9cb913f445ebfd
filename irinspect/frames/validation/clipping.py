"""Pixels that exceed the range of the camera or of the export."""

import numpy as np

from irinspect.frames.validation.edges import DIRECTION_COUNT, Grid, Mask, label_regions, sample_edges

_MIN_PLATEAU_AREA_PX = 9
_MIN_PLATEAU_RATIO = 6
"""Of the pixels at the maximum to those at the next lower value. Rounding a smooth peak gives about 1."""
_MIN_PLATEAU_RISE_K = 20.0
"""Over the median of the frame."""
_MIN_PLATEAU_STEP_K = 0.1
_MIN_PLATEAU_GRADIENT_RATIO = 0.15
"""A cut peak meets its flanks at an angle, and they continue to fall by at least this fraction of the first step."""
_MIN_PEAK_FLANK_RISE_K = 2.0
_MIN_PEAK_RISE_K = 5.0
"""Of a hole's rim, over the 90th percentile of the frame."""
_MIN_CEILING_FLANK_RISE_K = 0.3
_MIN_CEILING_RISE_K = 10.0
_CEILING_TOLERANCE_K = 0.3
_MAX_RIM_DEFICIT = 0.02
"""Of a rim's maximum below the frame's, as a fraction of the range above the median."""


def find_plateau(grid: Grid, max_index: int) -> Mask | None:
    """Return the mask of a flat top at the maximum of `grid`, which is at flat index `max_index`, or None."""
    y, x = divmod(max_index, grid.shape[1])
    max_c = grid[y, x]
    if np.count_nonzero(grid[y : y + 4, max(x - 3, 0) : x + 4] == max_c) < 2:
        return None
    is_max = grid == max_c
    area = np.count_nonzero(is_max)
    if area < _MIN_PLATEAU_AREA_PX:
        return None
    lower = grid[grid < max_c]
    if not lower.size or area <= _MIN_PLATEAU_RATIO * np.count_nonzero(lower == lower.max()):
        return None
    edges = sample_edges(grid, is_max.astype(np.int32), label_count=2)
    step_k, gradient_k = (edges.compute_mean(fall)[1] for fall in (edges.inside - edges.rim, edges.rim - edges.far))
    is_cut = step_k > _MIN_PLATEAU_STEP_K and gradient_k > _MIN_PLATEAU_GRADIENT_RATIO * step_k
    return is_max if is_cut and max_c - np.median(lower) > _MIN_PLATEAU_RISE_K else None


def compute_hole_bounds(grid: Grid, holes: Mask, is_overflow: bool) -> Grid:
    """Return the lower bound of each pixel of `holes` that is at the summit of a hot spot, and NaN elsewhere.

    Args:
        grid: Temperatures in °C, with NaN for invalid pixels and at least one valid pixel.
        holes: The invalid pixels to classify.
        is_overflow: Whether the file stored `holes` as +inf or a huge value, so that less evidence is needed.

    Returns:
        A grid that holds the highest reading on the rim of each such hole.
    """
    labels, areas = label_regions(holes)
    edges = sample_edges(grid, labels, len(areas))
    rim_mean_c, rim_max_c = edges.compute_mean(edges.rim), edges.compute_max(edges.rim)
    rise = edges.rim - edges.far
    flank_rises = [edges.compute_mean(rise, edges.directions == direction) for direction in range(DIRECTION_COUNT)]
    has_flanks = np.count_nonzero(~np.isnan(flank_rises), axis=0) >= 2
    has_flanks &= is_overflow | (areas > 1)  # a single missing pixel is a dead one
    min_flank_rise_k = np.where(has_flanks, np.fmin.reduce(flank_rises), 0)

    readings = grid[~np.isnan(grid)]
    median_c, warm_c, hot_c, max_c = np.quantile(readings, [0.5, 0.9, 0.998, 1])
    is_peak = (min_flank_rise_k > _MIN_PEAK_FLANK_RISE_K) & (rim_mean_c > warm_c + _MIN_PEAK_RISE_K)
    is_peak &= rim_max_c >= np.maximum(hot_c, edges.compute_max(edges.near))
    # Where the range ends, the slope of the rim leads past the highest valid reading within two pixels.
    extrapolated_c = rim_mean_c + 2 * edges.compute_mean(np.abs(edges.rim - edges.near))
    is_at_ceiling = (extrapolated_c > max_c - _CEILING_TOLERANCE_K) & (rim_mean_c > warm_c)
    is_at_ceiling &= rim_max_c >= hot_c
    is_at_ceiling &= rim_max_c > median_c + _MIN_CEILING_RISE_K
    is_over_range = is_peak | (is_at_ceiling & (min_flank_rise_k > _MIN_CEILING_FLANK_RISE_K))
    if is_overflow:
        touches_maximum = rim_max_c > max_c - _MAX_RIM_DEFICIT * (max_c - median_c)
        is_over_range |= touches_maximum & (edges.compute_mean(rise) > _MIN_PEAK_FLANK_RISE_K)
    if (is_over_range & is_at_ceiling).any():  # noise breaks the contour of an over-range region into small holes
        is_over_range |= is_at_ceiling
    return np.where(is_over_range, rim_max_c, np.float32("nan"))[labels]
