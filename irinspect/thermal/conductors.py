"""Tracing of the conductors that leave a hot spot, to read them where the spot no longer heats them."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.blobs import expand_box
from irinspect.thermal.hot_spots import HotSpot
from irinspect.thermal.phases import Reading
from irinspect.thermal.scene import SceneLevels
from irinspect.thermal.segmentation import Grid, Mask, erode_thin_parts

# Lengths are multiplied by `Scene.scale`.
_STEP_PX = 4
_MIN_STEP_COUNT, _MAX_STEP_COUNT = 7, 24
_MAX_WIDTH_PX = 13
_MAX_WIDTH_RATIO = 1.7  # to the median width so far; more is a fitting, a junction or a crossing
_MAX_BLUR_K = 1.5  # between a pixel and its coolest neighbour; more means that the wire is too thin to measure
_MAX_DEPRESSION_K = 3.0  # below the spot's nearby structure
# Fractions of the spot's rise:
_MIN_CONDUCTED_FRACTION = 0.15
_MAX_END_SLOPE_FRACTION = 0.05
_MAX_REMAINING_FRACTION = 0.4


def read_conductor(celsius: Grid, usable_mask: Mask, spot: HotSpot, levels: SceneLevels) -> Reading | None:
    """Read a conductor of `spot` further on.

    A conductor is a slender part of even width that starts at the spot. It carries the spot's heat, so its temperature
    falls and then levels off. Porcelain and steel that only touch the spot in the image show no such fall.

    Args:
        celsius: The grid, with its gaps filled.
        usable_mask: True where a pixel can be part of a conductor.
        spot: The spot, with solid structure as its reference.
        levels: The frame's temperature levels.

    Returns:
        The coolest reading at the end of a conductor that is at least 3 pixels wide, or None if there is none.
    """
    step_px = max(_STEP_PX * levels.scale, 2)
    window = expand_box(spot.box, round(_MAX_STEP_COUNT * step_px))
    top, left, values = window[0].start, window[1].start, celsius[window]
    _, labels = cv2.connectedComponents((values >= (spot.max_c + spot.reference_c) / 2).view(np.uint8))
    spot_mask = labels == labels[spot.y - top, spot.x - left]
    steps = (cv2.distanceTransform((~spot_mask).view(np.uint8), cv2.DIST_L2, 5) / step_px).astype(np.intp)
    solid = (values >= max(levels.threshold_c, spot.reference_c - 2 * _MAX_DEPRESSION_K)).view(np.uint8)
    kernel = np.ones((2 * round(_MAX_WIDTH_PX * levels.scale / 2) + 1,) * 2, np.uint8)
    slender_mask = cv2.morphologyEx(solid, cv2.MORPH_TOPHAT, kernel).view(bool) & usable_mask[window] & (steps > 0)
    cores, readings = erode_thin_parts(values), []
    for rows, columns in _trace_branches(slender_mask, steps, cores):
        profile_c, rise_k = values[rows, columns], spot.max_c - spot.reference_c
        end_c = float(profile_c[-1])
        if (
            end_c - cores[rows[-1], columns[-1]] <= _MAX_BLUR_K
            and -_MAX_DEPRESSION_K < end_c - spot.reference_c < _MAX_REMAINING_FRACTION * rise_k
            and profile_c[0] - end_c > _MIN_CONDUCTED_FRACTION * rise_k
            and np.ptp(profile_c[-3:]) < max(_MAX_END_SLOPE_FRACTION * rise_k, 0.5)
        ):
            readings.append(Reading(end_c, int(columns[-1]) + left, int(rows[-1]) + top))
    return min(readings, default=None)


def _trace_branches(mask: Mask, steps: NDArray[np.intp], cores: Grid) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield the rows and columns of the centre line of each long, even branch of `mask`, a pixel for each step."""
    _, labels = cv2.connectedComponents(mask.view(np.uint8))
    for label in np.unique(labels[mask & (steps == 1)]):
        rows, columns = np.nonzero(labels == label)
        branch_steps = steps[rows, columns]
        areas = np.bincount(branch_steps)[1 : _MAX_STEP_COUNT + 1]
        if len(areas) < _MIN_STEP_COUNT:
            continue
        typical_area = np.median(areas[:_MIN_STEP_COUNT])
        is_even = (areas < _MAX_WIDTH_RATIO * typical_area) & (areas > typical_area / _MAX_WIDTH_RATIO)
        is_even[:2] = True  # the clamp's own tail
        order = np.lexsort((-cores[rows, columns], branch_steps))
        centres = order[np.unique(branch_steps[order], return_index=True)[1]][: len(areas)]
        jumps = np.hypot(np.diff(rows[centres]), np.diff(columns[centres]))
        is_even[1:] &= jumps < 2.5 * np.median(jumps)
        if (step_count := int(np.argmin([*is_even, False])) - 1) >= _MIN_STEP_COUNT:
            yield rows[centres[:step_count]], columns[centres[:step_count]]
