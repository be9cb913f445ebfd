"""The component of detected equipment on which a hot spot lies."""

from collections.abc import Sequence

import numpy as np

from irinspect.thermal.grading import Component
from irinspect.thermal.segmentation import Grid

_VOLTAGE_HEATED_LABELS = frozenset({"arrester", "insulator"})
_MIN_ASPECT_RATIO = 1.6  # the axis of a squatter box is unknown
_BODY_START, _BODY_END = 0.15, 0.88  # fractions of the box's length
_MAX_BODY_OFFSET = 0.3  # from the axis, as a fraction of the box's width
_MAX_TERMINAL_OFFSET = 1.0
_SLANTING_BODY_START, _MAX_SLANTING_OFFSET = 0.18, 0.15  # fractions of the box's diagonal
_MAX_SLANTING_BODY_RISE_K = 15.0  # a hot slanting joint can look like such a unit to the detector
_MIN_DIAGONAL_CONTRAST_K = 4.0
_DIAGONAL_FRACTIONS = np.array([0.1, 0.17, 0.24, 0.76, 0.83, 0.9])  # both diagonals cross the unit in the middle
_MAX_BODY_RISE_K = 40.0  # leakage current cannot heat more, so a hotter spot is a joint in front of the body


def classify_component(
    x: int, y: int, rise_k: float, label: str, box: Sequence[float], celsius: Grid | None = None
) -> Component:
    """Return the component at a hot spot.

    Args:
        x: The column of the spot's peak.
        y: The row of the spot's peak.
        rise_k: The spot's difference from its reference.
        label: The label of the detection that the spot is on or next to.
        box: That detection's x1, y1, x2, y2.
        celsius: The grid, with its gaps filled. Without it, a slanting unit is taken as upright or horizontal.

    Returns:
        `body` along the axis of an arrester or insulator, `terminal` at the top of slender upright equipment or at
        either end of horizontal or slanting equipment, and otherwise `other`.
    """
    if label in _VOLTAGE_HEATED_LABELS and celsius is not None and (axis := _find_slanting_axis(celsius, box)):
        start, end = axis
        point = (complex(x + 0.5, y + 0.5) - start) / (end - start)
        if abs(point.imag) > _MAX_SLANTING_OFFSET:
            return "other"
        if _SLANTING_BODY_START < point.real < 1 - _SLANTING_BODY_START:
            return "body" if rise_k <= _MAX_SLANTING_BODY_RISE_K else "other"
        return "terminal"
    width, height = max(box[2] - box[0], 1), max(box[3] - box[1], 1)
    if max(width, height) < _MIN_ASPECT_RATIO * min(width, height):
        return "other"
    x_fraction, y_fraction = (x + 0.5 - box[0]) / width, (y + 0.5 - box[1]) / height
    position, offset = (y_fraction, abs(x_fraction - 0.5)) if height > width else (x_fraction, abs(y_fraction - 0.5))
    if _BODY_START < position < _BODY_END:
        is_body = label in _VOLTAGE_HEATED_LABELS and offset < _MAX_BODY_OFFSET and rise_k <= _MAX_BODY_RISE_K
        return "body" if is_body else "other"
    is_base = position >= _BODY_END and height > width
    is_tank = width > height and label not in _VOLTAGE_HEATED_LABELS
    return "other" if is_base or is_tank or offset > _MAX_TERMINAL_OFFSET else "terminal"


def _find_slanting_axis(celsius: Grid, box: Sequence[float]) -> tuple[complex, complex] | None:
    """Return the ends, as x + iy, of the diagonal of `box` that is on the unit while the other is on the backdrop."""
    x1, y1, x2, y2 = box
    diagonals = (complex(x1, y1), complex(x2, y2)), (complex(x2, y1), complex(x1, y2))
    points = np.array([start + _DIAGONAL_FRACTIONS * (end - start) for start, end in diagonals])
    rows, columns = points.imag.clip(0, celsius.shape[0] - 1), points.real.clip(0, celsius.shape[1] - 1)
    values_c = np.sort(celsius[rows.astype(int), columns.astype(int)])
    for index, diagonal in enumerate(diagonals):
        if values_c[index, 1] - values_c[1 - index, 3] > _MIN_DIAGONAL_CONTRAST_K:
            return diagonal
    return None
