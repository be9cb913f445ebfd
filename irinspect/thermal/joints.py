"""Merging of the peaks that lie on one joint."""

import math
from collections.abc import Iterable

import numpy as np

from irinspect.thermal.hot_spots import HotSpot
from irinspect.thermal.scene import SceneLevels
from irinspect.thermal.segmentation import Grid

_MAX_DISTANCE_PX, _MAX_SATELLITE_DISTANCE_PX = 40, 24  # multiplied by `Scene.scale`
_MAX_SATELLITE_RISE_FRACTION = 0.25  # of the hotter peak's rise
_MIN_RISE_FRACTION = 0.15  # of the cooler peak's rise


def merge_joint_peaks(celsius: Grid, spots: Iterable[HotSpot], levels: SceneLevels) -> list[HotSpot]:
    """Keep only the hottest spot of each joint.

    Bare metal has a low emissivity, so one hot joint can show several peaks. The metal between them is still warm,
    whereas the sky or the conductor between two joints is not.

    Args:
        celsius: The grid, with its gaps filled.
        spots: The spots, hottest first.
        levels: The frame's temperature levels.

    Returns:
        The spots that no hotter one is joined to, in order.
    """
    selected_spots: list[HotSpot] = []
    for spot in spots:
        if not any(is_same_joint(celsius, spot, hotter_spot, levels) for hotter_spot in selected_spots):
            selected_spots.append(spot)
    return selected_spots


def sample_line(celsius: Grid, start: tuple[int, int], end: tuple[int, int]) -> Grid:
    """Return the readings of `celsius` along the straight line between the pixels `start` and `end`, each x, y."""
    columns, rows = np.linspace(start, end, round(math.dist(start, end)) + 1).round().astype(int).T
    return celsius[rows, columns]


def is_same_joint(celsius: Grid, spot: HotSpot, hotter_spot: HotSpot, levels: SceneLevels) -> bool:
    """Return whether `spot` is on the joint of `hotter_spot`, in the grid `celsius` with the levels `levels`."""
    start, end = (spot.x, spot.y), (hotter_spot.x, hotter_spot.y)
    if (distance_px := math.dist(start, end) / levels.scale) > _MAX_DISTANCE_PX:
        return False
    min_c, rise_k = float(sample_line(celsius, start, end).min()), spot.max_c - spot.reference_c
    # A weak peak close to a strong one, on the same structure, is its conducted heat or its reflection.
    is_weak = rise_k < _MAX_SATELLITE_RISE_FRACTION * (hotter_spot.max_c - hotter_spot.reference_c)
    is_satellite = is_weak and distance_px < _MAX_SATELLITE_DISTANCE_PX and min_c > levels.threshold_c
    return is_satellite or min_c - spot.reference_c > _MIN_RISE_FRACTION * rise_k
