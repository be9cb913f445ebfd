"""Measurements at a known location in another frame of its scene. `GridStore.compute_results` stores their results."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.frames.gaps import fill_gaps
from irinspect.history.grid_store import Alignment, Grid, GridStore
from irinspect.thermal.registration import Registration

MIN_WARMING_K = 1.5
_MIN_VALID_FRACTION = 0.9
_FALLBACK_RADIUS_FACTOR = 5
# Change detection. Lengths are fractions of the frame's long side.
_MISALIGNMENT_FRACTION, _SPOT_SIDE_FRACTION = 0.013, 0.07
_MIN_CHANGE_AGREEMENT, _MAX_CHANGE_ZOOM = 0.7, 1.25
_MIN_NOISE_MULTIPLE, _MAX_WARMED_SPOT_COUNT = 4.0, 3
_SMOOTHING_SIGMA_PX, _MIN_STRUCTURE_QUANTILE = 1.0, 0.6


class Spot(NamedTuple):
    """The pixels of a fault and of its reference. `is_cold` is True for a body that is cooler than its reference."""

    x: int
    y: int
    reference_x: int
    reference_y: int
    is_cold: bool = False


class Reading(NamedTuple):
    """A `Spot` of one frame as another frame shows it.

    Attributes:
        x: The column that it maps to.
        y: The row.
        tolerance_px: How far from there its peak may be.
        is_located: Whether its surroundings were recognised, and are within the frame.
        peak_x: The column of the hottest pixel within the tolerance.
        peak_y: The row.
        max_c: The temperature of that pixel.
        delta_k: `max_c` minus the temperature of the reference.
        scale: The frame's pixels for each pixel of the spot's own frame.
    """

    x: float
    y: float
    tolerance_px: float
    is_located: bool
    peak_x: int
    peak_y: int
    max_c: float
    delta_k: float
    scale: float


class WarmedSpot(NamedTuple):
    """A peak of the later frame, its rise, and its pixel in the earlier frame."""

    x: int
    y: int
    max_c: float
    rise_k: float
    earlier_x: float
    earlier_y: float


def read_spot(store: GridStore, source_id: str, target_id: str, alignment: Alignment, spot: Spot) -> Reading | None:
    """Measure `spot` of the grid `source_id` in the grid `target_id`; None if that has no readings there."""
    registration = store.load_registration(source_id, target_id, alignment)
    source, target = store.load_grid(source_id), store.load_grid(target_id)
    x, y, tolerance_px, is_located = registration.locate_point(spot.x, spot.y)
    rows, columns = _list_disc_pixels(target, x, y, tolerance_px)
    if not len(rows) or np.isfinite(values := target[rows, columns]).mean() < _MIN_VALID_FRACTION:
        return None
    index = int(np.nanargmax(values))
    is_located &= min(x, y, target.shape[1] - 1 - x, target.shape[0] - 1 - y) >= tolerance_px
    if spot.is_cold:
        max_c = _transfer_value(registration, source, target, (spot.x, spot.y), source[spot.y, spot.x], tolerance_px)
    else:
        max_c = float(values[index])
    reference = spot.reference_x, spot.reference_y
    reference_c = _transfer_value(registration, source, target, reference, source[reference[::-1]], tolerance_px)
    if reference_c is None:  # it is out of view, so take a pixel of the same rank around the spot
        radius_px = _FALLBACK_RADIUS_FACTOR * tolerance_px
        reference_c = _transfer_value(
            registration, source, target, (spot.x, spot.y), source[reference[::-1]], radius_px
        )
    if max_c is None or reference_c is None:
        return None
    temperatures = round(max_c, 1), round(max_c - reference_c, 1)
    return Reading(
        x, y, tolerance_px, is_located, int(columns[index]), int(rows[index]), *temperatures, registration.scale
    )


def find_warmed_spots(store: GridStore, earlier_id: str, later_id: str, alignment: Alignment) -> list[WarmedSpot]:
    """Return the compact spots on warm structure that stand out more in the grid `later_id` than in `earlier_id`.

    Frames from different standpoints or distances differ at every edge, so they give no spots.
    """
    registration = store.load_registration(earlier_id, later_id, alignment)
    if alignment.agreement < _MIN_CHANGE_AGREEMENT or abs(np.log(registration.scale)) > np.log(_MAX_CHANGE_ZOOM):
        return []
    later = fill_gaps(store.load_grid(later_id))
    size, long_side = later.shape[::-1], max(later.shape)
    kernel = np.ones((2 * round(_MISALIGNMENT_FRACTION * long_side) + 1,) * 2, np.uint8)
    source, matrix = store.load_grid(earlier_id), registration.native_matrix
    earlier = cv2.warpAffine(fill_gaps(source), matrix, size, borderMode=cv2.BORDER_REPLICATE)
    valid_mask = cv2.warpAffine(np.isfinite(source).astype(np.uint8), matrix, size, flags=cv2.INTER_NEAREST)
    is_shared = cv2.erode(valid_mask, kernel, iterations=2, borderValue=(0,)) > 0
    if not is_shared.any():
        return []
    smoothed = cv2.GaussianBlur(later, (0, 0), _SMOOTHING_SIGMA_PX)
    earlier_peaks: NDArray = cv2.dilate(cv2.GaussianBlur(earlier, (0, 0), _SMOOTHING_SIGMA_PX), kernel)
    later_peaks = cv2.dilate(smoothed, kernel)
    # Sky and ground change with the weather, so only structure is compared, and with the structure around it.
    is_structure = is_shared & (earlier_peaks >= np.quantile(earlier_peaks[is_shared], _MIN_STRUCTURE_QUANTILE))
    changes = later_peaks - earlier_peaks
    changes = np.where(is_structure, changes - np.median(changes[is_structure]), 0).astype(np.float32)
    spot_kernel = np.ones((2 * round(_SPOT_SIDE_FRACTION * long_side) + 1,) * 2, np.uint8)
    rises = np.minimum(changes, cv2.morphologyEx(changes, cv2.MORPH_TOPHAT, spot_kernel))
    min_rise_k = max(MIN_WARMING_K, _MIN_NOISE_MULTIPLE * np.quantile(np.abs(changes[is_structure]), 0.75))
    is_warm_peak = (smoothed == later_peaks) & (smoothed >= np.median(later_peaks[is_structure]))
    rows, columns = np.nonzero(is_warm_peak & (rises >= min_rise_k))
    spots, inverse = list[WarmedSpot](), registration.invert()
    for index in np.argsort(-rises[rows, columns], kind="stable")[:_MAX_WARMED_SPOT_COUNT]:
        x, y = int(columns[index]), int(rows[index])
        is_separate = all(math.dist((x, y), spot[:2]) > len(spot_kernel) / 2 for spot in spots)
        if is_separate and (point := inverse.locate_point(x, y)).is_located:
            spots.append(WarmedSpot(x, y, round(float(later[y, x]), 1), round(float(rises[y, x]), 1), *point[:2]))
    return spots


def _transfer_value(
    registration: Registration, source: Grid, target: Grid, point: tuple[int, int], value_c: float, radius_px: float
) -> float | None:
    """Return the target's value that has the rank of `value_c` around `point`. One pixel could miss a thin part."""
    source_values = source[_list_disc_pixels(source, *point, radius_px / registration.scale)]
    target_values = target[_list_disc_pixels(target, *registration.map_point(*point), radius_px)]
    source_values, target_values = (values[np.isfinite(values)] for values in (source_values, target_values))
    if not len(source_values) or not len(target_values):
        return None
    rank = ((source_values < value_c).mean() + (source_values <= value_c).mean()) / 2
    return float(np.quantile(target_values, rank))


def _list_disc_pixels(grid: Grid, x: float, y: float, radius_px: float) -> tuple[NDArray, NDArray]:
    """Return the rows and columns of `grid` within `radius_px` of (`x`, `y`); none if that point is outside it."""
    height, width = grid.shape
    rows, columns = (
        np.mgrid[
            max(int(y - radius_px), 0) : min(max(int(y + radius_px) + 2, 0), height),
            max(int(x - radius_px), 0) : min(max(int(x + radius_px) + 2, 0), width),
        ]
        if 0 <= round(x) < width and 0 <= round(y) < height
        else np.empty((2, 0), int)
    )
    mask = np.hypot(columns - x, rows - y) <= max(radius_px, 1)
    return rows[mask], columns[mask]
