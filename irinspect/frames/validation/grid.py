"""The validation of one temperature grid, which `Frame` runs when it is constructed."""

from typing import NamedTuple

import numpy as np

from irinspect.frames.validation.clipping import compute_hole_bounds, find_plateau
from irinspect.frames.validation.edges import Grid, Mask
from irinspect.frames.validation.fill import find_fill_pixels
from irinspect.frames.validation.stuck_pixels import find_stuck_pixels

MIN_READING_C = -270.0
"""Absolute zero is stored as -273.15, -273.2 or -273."""
MAX_READING_C = 5000.0
_CEILING_TOLERANCE_K = 0.5


class ValidatedGrid(NamedTuple):
    celsius: Grid
    """Finite, or NaN where there is no reading. It is the input array itself if no pixel changed."""
    clipped_mask: Mask | None
    warnings: tuple[str, ...]


def validate_grid(celsius: Grid, clipped_mask: Mask | None = None, ceiling_c: float | None = None) -> ValidatedGrid:
    """Replace invalid pixels by NaN, and over-range pixels by a lower bound. No argument is modified.

    Args:
        celsius: Temperatures as decoded, with any sentinel values.
        clipped_mask: The pixels that the file marks as over-range.
        ceiling_c: The upper end of the camera's range, if the file states it.
    """
    grid = celsius
    min_index, max_index = int(grid.argmin()), int(grid.argmax())
    if not (grid.flat[min_index] > MIN_READING_C and grid.flat[max_index] < MAX_READING_C):
        grid = _invalidate_pixels(grid, ~((grid > MIN_READING_C) & (grid < MAX_READING_C)))
        if np.isnan(grid).all():
            return ValidatedGrid(grid, None, ())
        min_index = int(np.nanargmin(grid))
    if ceiling_c is not None:
        clipped_mask = _merge_masks(clipped_mask, grid >= ceiling_c - _CEILING_TOLERANCE_K)

    if (fill_mask := find_fill_pixels(grid, min_index)) is not None:
        grid = _invalidate_pixels(grid, fill_mask)
    if (stuck_mask := find_stuck_pixels(grid)) is not None:
        grid = _invalidate_pixels(grid, stuck_mask)
    warnings = [] if stuck_mask is None else [_describe_stuck_pixels(celsius, stuck_mask)]
    is_complete = grid is celsius
    if not is_complete:
        if np.isnan(grid).all():
            return ValidatedGrid(grid, None, ())
        max_index = int(np.nanargmax(grid))
        clipped_mask = None if clipped_mask is None else clipped_mask & ~np.isnan(grid)
    clipped_mask = _merge_masks(clipped_mask, find_plateau(grid, max_index))
    if not is_complete:
        grid, bounded_mask = _bound_holes(grid, celsius >= MAX_READING_C)
        clipped_mask = _merge_masks(clipped_mask, bounded_mask)
        if invalid_count := np.count_nonzero(np.isnan(grid)):
            warnings.insert(0, f"Pixels with no valid reading were ignored: {invalid_count:,} of {grid.size:,}.")
    if clipped_mask is not None:
        clipped_count = np.count_nonzero(clipped_mask)
        warnings.append(f"Pixels above the measuring range are given as a lower bound: {clipped_count:,}.")
    return ValidatedGrid(grid, clipped_mask, tuple(warnings))


def _invalidate_pixels(grid: Grid, mask: Mask) -> Grid:
    return np.where(mask, np.float32("nan"), grid)


def _merge_masks(first: Mask | None, second: Mask | None) -> Mask | None:
    """Return the union, or None if it is empty."""
    union = first if second is None else second if first is None else first | second
    return union if union is not None and union.any() else None


def _bound_holes(grid: Grid, overflow_mask: Mask) -> tuple[Grid, Mask]:
    """Return `grid` with a lower bound in each over-range hole, and the mask of those holes."""
    invalid_mask = np.isnan(grid)
    bounds = compute_hole_bounds(grid, invalid_mask, is_overflow=False)
    if overflow_mask.any():  # classified separately, since it may adjoin a no-data border
        bounds = np.fmax(bounds, compute_hole_bounds(grid, overflow_mask, is_overflow=True))
    return np.where(invalid_mask, bounds, grid), ~np.isnan(bounds)


def _describe_stuck_pixels(celsius: Grid, mask: Mask) -> str:
    y, x = np.argwhere(mask)[celsius[mask].argmax()]
    return (
        f"Stuck or dead pixels, with no gradient round them: {np.count_nonzero(mask):,}; "
        f"the highest read {celsius[y, x]:.1f} °C at x={x}, y={y}."
    )
