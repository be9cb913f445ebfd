"""Selection of a hot spot's reference: a matched part of another phase, the same conductor, or else solid structure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.blobs import expand_box
from irinspect.thermal.conductors import read_conductor
from irinspect.thermal.hot_spots import HotSpot
from irinspect.thermal.joints import sample_line
from irinspect.thermal.outlines import find_outlined_pixels
from irinspect.thermal.patch_matching import PeerPoint, match_patch
from irinspect.thermal.phases import Reading
from irinspect.thermal.scene import SceneLevels
from irinspect.thermal.segmentation import Grid, Mask, erode_thin_parts, get_quantile

# Lengths are multiplied by `Scene.scale`.
_READING_RADIUS_PX = 3
_FAULT_MARGIN_PX = 8
_SEARCH_RADIUS_PX = 60
_TOLERANCE_K = 0.125
_MAX_RIM_STEP_K = 1.025  # both lie between the steps of a camera's readings, so that rounding decides no tie
_MIN_GAP_FRACTION = 0.3  # of the line between two phases
_MIN_CONTRAST_K = 2.0
_MAX_DEPRESSION_K = 10.0  # below the air. It allows for a camera's offset and for metal that mirrors the sky.
_MAX_LIKE_PART_DEPRESSION_K = 4.0  # below the structure near the spot
_MAX_OUTLINE_DEPRESSION_K = 4.0
_MIN_CLOUD_CONTRAST_K = 5.0  # above the clear sky
_MIN_STRUCTURE_PIXEL_COUNT = 50


@dataclass(frozen=True)
class ReferenceSelector:
    """Selects the references of one frame's spots.

    Attributes:
        celsius: The grid, with its gaps filled.
        valid_mask: True where `celsius` is a real reading.
        spots: Every spot of the frame. None of them can be a reference.
        levels: The frame's temperature levels.
        ambient_c: The air temperature, if it is known and agrees with the frame.
    """

    celsius: Grid
    valid_mask: Mask
    spots: Sequence[HotSpot]
    levels: SceneLevels
    ambient_c: float | None

    def match_like_part(self, spot: HotSpot, peer_points: Iterable[PeerPoint]) -> Reading | None:
        """Return the coolest reading at one of `peer_points` that is the same part as `spot` on another phase."""
        readings = filter(None, (self._read_matched_part(spot, point) for point in peer_points))
        return min((reading for reading in readings if self._is_other_phase(spot, reading)), default=None)

    def read_conductor(self, spot: HotSpot, equipment_boxes: NDArray) -> Reading | None:
        """Return the reading of a conductor of `spot` further on, outside `equipment_boxes` and other spots."""
        usable_mask = self.valid_mask.copy()
        for box in equipment_boxes.round().astype(int).tolist():
            usable_mask[expand_box(box, 0)] = False
        reading = read_conductor(self.celsius, usable_mask, spot, self.levels)
        return None if not reading or self._fault_mask[reading.y, reading.x] else reading

    def move_clear_of_spots(self, spot: HotSpot) -> Reading:
        """Return the nearest pixel that reads as the reference of `spot` does, and is clear of spots and of rims."""
        x, y = spot.reference_x, spot.reference_y
        window = expand_box((x, y, x + 1, y + 1), self._scale_length(_SEARCH_RADIUS_PX))
        values = self.celsius[window]
        mask = (abs(values - spot.reference_c) < _TOLERANCE_K) & (values - erode_thin_parts(values) < _MAX_RIM_STEP_K)
        rows, columns = np.nonzero(mask & self.valid_mask[window] & ~self._fault_mask[window])
        if len(rows):
            rows, columns = rows + window[0].start, columns + window[1].start
            index = np.hypot(columns - x, rows - y).argmin()
            x, y = int(columns[index]), int(rows[index])
        return Reading(float(self.celsius[y, x]), x, y)

    def replace_cold_reference(self, spot: HotSpot) -> HotSpot | None:
        """Return `spot` with a reference that is not sky, cloud or a blurred wire, or None if the frame has none.

        Unheated metal is near the air temperature, so anything far below that is one of those. So is anything colder
        than nearly all of the frame's sharply outlined structure, if it is background or colder sky is in view.
        """
        air_c = self.levels.unheated_c if self.ambient_c is None else self.ambient_c
        min_c = air_c - _MAX_DEPRESSION_K
        may_be_cloud = spot.basis == "background" or spot.reference_c > self.levels.p02_c + _MIN_CLOUD_CONTRAST_K
        may_be_cloud &= self.ambient_c is None or spot.reference_c < self.ambient_c
        is_cold = spot.reference_c < min_c or self._is_thin_or_sky(spot)
        if (is_cold or may_be_cloud) and (outline := self._outline_readings):
            coolest, typical = outline
            if is_cold or spot.reference_c < coolest.celsius - _MAX_OUTLINE_DEPRESSION_K:
                reference = typical if typical.celsius >= min_c else self._read_solid_structure(air_c)
                return _replace_reference(spot, reference)
        return _replace_reference(spot, self._read_solid_structure(air_c)) if is_cold else spot

    @cached_property
    def _outline_readings(self) -> tuple[Reading, Reading] | None:
        """A cool and a typical pixel of the sharply outlined structure, apart from the spots."""
        stride = max(self._scale_length(2), 1)
        usable_mask = (self.valid_mask & ~self._fault_mask)[::stride, ::stride]
        rows, columns = (stride * axis for axis in np.nonzero(find_outlined_pixels(self.celsius, stride) & usable_mask))
        if len(rows) < _MIN_STRUCTURE_PIXEL_COUNT:
            return None
        return self._read_quantile(rows, columns, 0.1), self._read_quantile(rows, columns, 0.4)

    def _read_solid_structure(self, air_c: float) -> Reading | None:
        """Return the median pixel of the structure that is near `air_c`, or None if there is too little of it."""
        min_c = max(air_c - _MAX_DEPRESSION_K, self.levels.threshold_c)
        mask = self.valid_mask & (erode_thin_parts(self.celsius) >= min_c)
        rows, columns = np.nonzero(mask & ~self._fault_mask & (self.celsius < air_c + _MAX_DEPRESSION_K))
        if len(rows) < _MIN_STRUCTURE_PIXEL_COUNT * self.levels.scale**2:
            return None
        return self._read_quantile(rows, columns, 0.5)

    def _read_quantile(self, rows: NDArray, columns: NDArray, fraction: float) -> Reading:
        values = self.celsius[rows, columns]
        index = int(np.argmax(values == get_quantile(np.sort(values), fraction)))
        return Reading(float(values[index]), int(columns[index]), int(rows[index]))

    @cached_property
    def _fault_mask(self) -> Mask:
        mask = np.zeros_like(self.valid_mask)
        for spot in self.spots:
            mask[expand_box(spot.box, self._scale_length(_FAULT_MARGIN_PX))] = True
        return mask

    def _is_thin_or_sky(self, spot: HotSpot) -> bool:
        """Return whether the reference is a background pixel with a much colder neighbour, as a thin wire has."""
        x, y = spot.reference_x, spot.reference_y
        neighbours = self.celsius[expand_box((x, y, x + 1, y + 1), 1)]
        return spot.basis == "background" and spot.reference_c - float(neighbours.min()) > _MAX_DEPRESSION_K / 2

    def _read_matched_part(self, spot: HotSpot, point: PeerPoint) -> Reading | None:
        """Return the centre of the warmest 3x3 patch where the outlines near `point` match those around `spot`."""
        if not (pixel := match_patch(self.celsius, spot.x, spot.y, point, spot.reference_c)):
            return None
        x, y = pixel
        window = expand_box((x, y, x + 1, y + 1), self._scale_length(_READING_RADIUS_PX) + 1)
        values = np.where(self.valid_mask[window], erode_thin_parts(self.celsius[window]), -np.inf)[1:-1, 1:-1]
        if not np.isfinite(values).any():
            return None
        row, column = divmod(int(values.argmax()), values.shape[1])
        x, y = column + window[1].start + 1, row + window[0].start + 1
        return Reading(float(self.celsius[y, x]), x, y)

    def _is_other_phase(self, spot: HotSpot, reading: Reading) -> bool:
        """Return whether `reading` is healthy metal with air between it and `spot`, unlike a switch's ends."""
        if not spot.reference_c - _MAX_LIKE_PART_DEPRESSION_K < reading.celsius < (spot.reference_c + spot.max_c) / 2:
            return False
        if self._fault_mask[reading.y, reading.x]:
            return False
        line = sample_line(self.celsius, (spot.x, spot.y), (reading.x, reading.y))
        return (
            float(np.mean(line < min(spot.reference_c - _MIN_CONTRAST_K, self.levels.threshold_c))) >= _MIN_GAP_FRACTION
        )

    def _scale_length(self, length_px: int) -> int:
        return round(length_px * self.levels.scale)


def _replace_reference(spot: HotSpot, reading: Reading | None) -> HotSpot | None:
    if not reading:
        return None
    return replace(spot, reference_c=reading.celsius, reference_x=reading.x, reference_y=reading.y, basis="elsewhere")
