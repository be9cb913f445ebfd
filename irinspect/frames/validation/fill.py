"""Regions of one constant value that an export wrote where it had no reading.

Sky that a camera clamps to the bottom of its range is constant too, and is valid: the scene approaches it gradually.
"""

import numpy as np

from irinspect.frames.validation.edges import Grid, Mask, label_regions, sample_edges

_MIN_SIDE_PX = 8
_MIN_AREA_PX = 10
_MAX_DEAD_LINE_WIDTH_PX = 2
_MIN_STEP_K = 1.0
_MIN_STEP_TO_GRADIENT_RATIO = 4.0
_MIN_STEP_FRACTION = 0.4
_MIN_STEP_FRACTION_AT_MINIMUM = 0.75
"""Higher, since the minimum may be clamped sky."""
_MIN_NOISY_FRACTION = 0.1
"""Of adjacent pixels that differ. Below it the scene is noise-free, so a constant region is not an anomaly."""
_MAX_NONZERO_FILL_FRACTION = 0.5


def find_fill_pixels(grid: Grid, min_index: int) -> Mask | None:
    """Return the mask of constant borders, dead lines and cold constant patches, or None if there is none.

    Args:
        grid: Temperatures in °C, with NaN for invalid pixels.
        min_index: The flat index of the lowest valid value.
    """
    if min(grid.shape) < _MIN_SIDE_PX:
        return None
    constant_rows, constant_columns = _find_constant_rows(grid), _find_constant_rows(grid.T)
    has_constant_lines = constant_rows.any() or constant_columns.any()
    cold_values = {float(grid.flat[min_index])} if _has_step_edge(grid, min_index) else set()
    edge_values = _find_corner_values(grid, float(grid.flat[min_index]))
    if not (has_constant_lines or cold_values or edge_values):
        return None
    mask = np.zeros(grid.shape, bool)
    if has_constant_lines:
        mask[_select_border_rows(grid[:, ~constant_columns], constant_rows)] = True
        mask[:, _select_border_rows(grid[~constant_rows].T, constant_columns)] = True
        edge_values |= _get_dead_line_values(grid, constant_rows) | _get_dead_line_values(grid.T, constant_columns)
        grid = np.where(mask, np.float32("nan"), grid)
    for value in cold_values | edge_values:
        mask |= _find_step_regions(grid, value, must_touch_border=value not in cold_values)
    return mask if mask.any() else None


def _find_constant_rows(grid: Grid) -> Mask:
    is_constant = grid[:, 0] == grid[:, -1]
    is_constant &= grid[:, 0] == grid[:, grid.shape[1] // 2]
    if is_constant.any():
        rows = grid[is_constant]
        is_constant[is_constant] = np.fmin.reduce(rows, axis=1) == np.fmax.reduce(rows, axis=1)
    return is_constant


def _select_border_rows(grid: Grid, is_constant: Mask) -> Mask:
    """Select the constant rows at the top and the bottom that end in a straight line against a noisy scene."""
    selected = np.zeros_like(is_constant)
    if is_constant.all() or grid.shape[1] < 2:
        return selected
    for order in (slice(None), slice(None, None, -1)):
        if row_count := int(is_constant[order].argmin()):
            scene_row = grid[order][row_count]
            offsets = np.abs(scene_row - grid[order][row_count - 1])
            selected[order][:row_count] = (
                np.mean(offsets == 0) < 0.5
                and np.mean(offsets > _MIN_STEP_K) > 0.1
                and np.mean(np.abs(np.diff(scene_row)) > 0) > _MIN_NOISY_FRACTION
            )
    return selected


def _get_dead_line_values(grid: Grid, is_constant: Mask) -> set[float]:
    """Return the values of thin runs of constant rows, unless so many rows are constant that the scene is."""
    starts, ends = np.flatnonzero(np.diff(is_constant, prepend=False, append=False)).reshape(-1, 2).T
    values = set(grid[starts[ends - starts <= _MAX_DEAD_LINE_WIDTH_PX], 0].tolist())
    return values if len(values) <= _MIN_SIDE_PX else set()


def _has_step_edge(grid: Grid, index: int) -> bool:
    """Whether the pixel has equal neighbours, and every other neighbour is a step above it. This is a prefilter."""
    y, x = divmod(index, grid.shape[1])
    offsets = grid[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] - grid[y, x]
    return int(np.count_nonzero(offsets == 0)) > 1 and not ((offsets > 0) & (offsets <= _MIN_STEP_K)).any()


def _find_corner_values(grid: Grid, min_c: float) -> set[float]:
    """Return the values of constant corners, as a rotated or undistorted image has. This is a prefilter."""
    values = set()
    for corner in (grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]):
        value = float(corner[0, 0])
        if value == corner[0, 3] == corner[3, 0] == corner[1, 1]:
            offsets = np.abs(corner.diagonal() - value)
            if value in (0, min_c) or offsets[(offsets != 0).argmax()] > _MIN_STEP_K:
                values.add(value)
    return values


def _find_step_regions(grid: Grid, value: float, must_touch_border: bool) -> Mask:
    """Return the regions of `value` whose edge is a step with no gradient outside it."""
    labels, areas = label_regions(grid == value)
    edges = sample_edges(grid, labels, len(areas))
    step, gradient = np.abs(edges.rim - edges.inside), np.abs(edges.near - edges.rim)
    is_step = step > np.maximum(_MIN_STEP_K, _MIN_STEP_TO_GRADIENT_RATIO * gradient)
    min_step_fraction = _MIN_STEP_FRACTION if (grid < value).any() else _MIN_STEP_FRACTION_AT_MINIMUM
    is_fill = (areas >= _MIN_AREA_PX) & (edges.compute_mean(is_step) > min_step_fraction)
    is_fill &= edges.compute_mean(gradient > 0) > _MIN_NOISY_FRACTION
    if value != 0:
        is_fill &= areas < _MAX_NONZERO_FILL_FRACTION * grid.size
    if must_touch_border:
        is_fill &= np.isin(np.arange(len(areas)), np.concatenate([*labels[[0, -1]], *labels.T[[0, -1]]]))
    return is_fill[labels]
