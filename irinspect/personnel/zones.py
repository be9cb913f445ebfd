"""The zones of a camera's view: work areas, in which the rules apply, and restricted zones, which nobody may enter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

ZoneType = Literal["work_area", "restricted"]  # no `type` statement: Settings reads its arguments
# A person whose feet are below the frame is on its bottom edge, which a drawn polygon can miss by a few pixels.
_MAX_Y_FRACTION = 0.99


@dataclass(frozen=True)
class Zone:
    """A polygon on the ground. Its (x, y) vertices are fractions of the frame's width and height."""

    name: str
    zone_type: ZoneType
    polygon: tuple[tuple[float, float], ...]


def find_zone_names(
    zones: Sequence[Zone], zone_type: ZoneType, person_boxes: NDArray, frame_size: tuple[int, int]
) -> list[str]:
    """Return for each person the name of the first zone in which they stand, or "".

    Args:
        zones: The zones of the source.
        zone_type: The type of zone to search.
        person_boxes: The people, in pixels. Each stands at the centre of the bottom edge of the box.
        frame_size: The frame's width and height.
    """
    contours = {zone.name: np.array(zone.polygon, np.float32) for zone in zones if zone.zone_type == zone_type}
    width, height = frame_size
    points = (((x1 + x2) / 2 / width, min(y2 / height, _MAX_Y_FRACTION)) for x1, _, x2, y2 in person_boxes.tolist())
    return [
        next((name for name, contour in contours.items() if cv2.pointPolygonTest(contour, point, False) >= 0), "")
        for point in points
    ]


def compute_work_area_mask(zones: Sequence[Zone], person_boxes: NDArray, frame_size: tuple[int, int]) -> list[bool]:
    """Return whether the rules apply to each of `person_boxes`. Without a work area in `zones`, they apply to all."""
    if not any(zone.zone_type == "work_area" for zone in zones):
        return [True] * len(person_boxes)
    return list(map(bool, find_zone_names(zones, "work_area", person_boxes, frame_size)))


def has_crossing_edges(polygon: Sequence[tuple[float, float]]) -> bool:
    """Return whether two edges of the closed `polygon` cross, as they do if its vertices are out of order."""
    starts = np.array(polygon)
    ends = np.roll(starts, -1, axis=0)
    edge_x, edge_y = (ends - starts).T[:, :, None]
    start_sides, end_sides = (
        np.sign(edge_x * (points[:, 1] - starts[:, 1:]) - edge_y * (points[:, 0] - starts[:, :1]))
        for points in (starts, ends)
    )
    is_straddled = start_sides * end_sides < 0  # [i, j]: the ends of edge j are on opposite sides of edge i
    return bool((is_straddled & is_straddled.T).any())
