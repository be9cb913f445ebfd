"""The search for compact spots far above their surroundings, anywhere in a frame and independent of the detector.

Every test is on a temperature difference, so a scene gives the same spots in summer and in winter.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.blobs import Blob, PixelBox, Window, expand_box, find_blobs, find_local_peaks, grow_blob
from irinspect.thermal.repair import find_sensor_window
from irinspect.thermal.scene import Scene, SceneLevels
from irinspect.thermal.segmentation import Grid, Mask, get_quantile
from irinspect.thermal.weak_peaks import find_weak_peaks

type SpotBasis = Literal["nearby", "elsewhere", "background"]

# Lengths and areas are multiplied by `Scene.scale` and its square. The limits were chosen on the training visits.
_PEAK_RADIUS_PX = 3
_MIN_SEPARATION_PX = 12
_MAX_LENGTH_PX = 150
_MAX_WEAK_LENGTH_PX = 280
_MAX_AREA_PX = 5000
_MAX_LOW_RISE_AREA_PX = 2000
_MIN_REFERENCE_PIXEL_COUNT = 12
MIN_RISE_K = 3.0
_CLEAR_RISE_K = 4.0
_SEVERE_RISE_K = 15.0
_MIN_MARGIN_K = 3.0
_MIN_EVEN_SCENE_MARGIN_K = 2.0
_REFERENCE_TOLERANCE_K = 0.05
_MAX_HEALTHY_RISE_K = 2.0
_DECIMAL_COUNT = 3
# Relative to `Scene.air_c`:
_MIN_SKY_DEPRESSION_K = 10.0
_MAX_TANK_RISE_K = 70.0
_MAX_TANK_RISE_OVER_ESTIMATE_K = 55.0  # lower, because sunlit steel and high camera ranges raise the estimate


@dataclass(frozen=True)
class HotSpot:
    """A peak pixel and its reference pixel.

    Attributes:
        box: The bounds of the pixels that reach half the rise.
        basis: The reference is structure at least 3 pixels wide, `nearby` or `elsewhere`, or else the `background`.
        is_clipped: Whether the peak exceeds the camera's range, so that `max_c` is a lower bound.
    """

    x: int
    y: int
    max_c: float
    box: PixelBox
    reference_c: float
    reference_x: int
    reference_y: int
    basis: SpotBasis
    is_clipped: bool


class SearchResult(NamedTuple):
    """A frame's spots and weak spots, each hottest first, its `Scene.contradicts_ambient`, and its levels."""

    spots: list[HotSpot]
    weak_spots: list[HotSpot]
    contradicts_ambient: bool
    levels: SceneLevels


def find_hot_spots(
    celsius: Grid, valid_mask: Mask, ambient_c: float | None = None, clipped_mask: Mask | None = None
) -> SearchResult:
    """Find the hot spots of a frame.

    Args:
        celsius: The grid, with its gaps filled.
        valid_mask: True where `celsius` is a real reading. Peaks and references are on such pixels only.
        ambient_c: The air temperature, if known.
        clipped_mask: True where `celsius` is a lower bound.

    Returns:
        The spots, and what the search measured of the scene.
    """
    window = find_sensor_window(valid_mask)
    top, left = window[0].start, window[1].start
    # Rounded differences from the maximum are bit-identical at any offset, so ties at a limit resolve the same way.
    origin_c = float(celsius.max())
    relative_ambient_c = None if ambient_c is None else round(ambient_c - origin_c, _DECIMAL_COUNT)
    relative = celsius[window] - origin_c
    scene = Scene(relative.round(_DECIMAL_COUNT, out=relative), valid_mask[window], relative_ambient_c)
    search = _HotSpotSearch(scene, None if clipped_mask is None else clipped_mask[window])
    spots = search.find_spots()
    return SearchResult(
        [_convert_to_frame(spot, celsius, left, top) for spot in spots],
        [_convert_to_frame(spot, celsius, left, top) for spot in search.find_weak_spots(spots)],
        scene.contradicts_ambient,
        scene.compute_levels(origin_c),
    )


def _convert_to_frame(spot: HotSpot, celsius: Grid, left: int, top: int) -> HotSpot:
    """Return a spot of the window at (`left`, `top`) with the coordinates and temperatures of the frame `celsius`."""
    x, y, reference_x, reference_y = spot.x + left, spot.y + top, spot.reference_x + left, spot.reference_y + top
    box = (spot.box[0] + left, spot.box[1] + top, spot.box[2] + left, spot.box[3] + top)
    max_c, reference_c = float(celsius[y, x]), float(celsius[reference_y, reference_x])
    return HotSpot(x, y, max_c, box, reference_c, reference_x, reference_y, spot.basis, spot.is_clipped)


class _HotSpotSearch:
    """Passes over a scene's peaks. Each pass has its candidates, a baseline to grow their blobs from, and a test."""

    def __init__(self, scene: Scene, clipped_mask: Mask | None) -> None:
        self.scene = scene
        self.clipped_mask = np.zeros_like(scene.valid_mask) if clipped_mask is None else clipped_mask

    def find_spots(self) -> list[HotSpot]:
        scene = self.scene
        peaks = find_local_peaks(scene.celsius, round(_PEAK_RADIUS_PX * scene.scale), scene.threshold_c)
        peaks = peaks[scene.valid_mask[tuple(peaks.T)]]
        peaks_c = scene.celsius[tuple(peaks.T)]
        # A peak below the structure's 90th percentile is a candidate only if it is far above its own neighbourhood.
        is_prominent = (peaks_c - scene.structure_p90_c).round(_DECIMAL_COUNT) >= _CLEAR_RISE_K / 2
        is_prominent |= peaks_c - scene.compute_local_structure_means(peaks) > 0.7 * _SEVERE_RISE_K
        passes = (
            (peaks[is_prominent], self._get_structure_baseline, self._test_against_structure),
            # A fault can be the only solid object in view, or so large that it is segmented as the structure.
            (self._select_isolated_peaks(peaks, peaks_c), lambda x, y: scene.median_c, self._test_against_background),
            # In a cubicle or a close-up the whole scene is within a few kelvin, so a low rise is significant.
            (peaks[:1], self._get_even_scene_baseline, self._test_against_even_scene),
            # The rise of a clipped peak is unknown, so it needs no margin over its ring.
            (peaks[self.clipped_mask[tuple(peaks.T)]], self._get_structure_baseline, self._test_clipped),
        )
        spots: list[HotSpot] = []
        for candidates, get_baseline, test_blob in passes:
            for blob in find_blobs(scene.celsius, candidates, get_baseline):
                if not any(self._is_duplicate(blob, spot) for spot in spots) and (spot := test_blob(blob)):
                    spots.append(spot)
                    scene.exclude_fault(blob)
        return sorted(spots, key=lambda spot: -spot.max_c)

    def find_weak_spots(self, spots: list[HotSpot]) -> list[HotSpot]:
        """Return the weak peaks that are apart from `spots`, each with the structure around it as its reference."""
        scene = self.scene
        weak_spots: list[HotSpot] = []
        for x, y in find_weak_peaks(scene, [(spot.box, (spot.max_c + spot.reference_c) / 2) for spot in spots]):
            blob = grow_blob(scene.celsius, x, y, float(scene.celsius[y, x]) - MIN_RISE_K)
            window = expand_box((x, y, x + 1, y + 1), scene.ring_width_px)
            cooler_mask = scene.celsius[window] < blob.peak_c - _MIN_EVEN_SCENE_MARGIN_K
            is_duplicate = any(self._is_duplicate(blob, spot) for spot in (*spots, *weak_spots))
            is_backdrop = blob.length_px > _MAX_WEAK_LENGTH_PX * scene.scale  # the ground or a wall
            if not (is_duplicate or is_backdrop) and np.count_nonzero(cooler_mask) >= _MIN_REFERENCE_PIXEL_COUNT:
                weak_spots.append(self._build_spot_from_ring(blob, window, cooler_mask))
        return sorted(weak_spots, key=lambda spot: -spot.max_c)

    def _select_isolated_peaks(self, peaks: NDArray[np.intp], peaks_c: NDArray[np.float32]) -> NDArray[np.intp]:
        """Return the peaks far above both the frame's median and the air. The air is estimated only if it is needed."""
        scene = self.scene
        is_selected = peaks_c > scene.median_c + _SEVERE_RISE_K
        if scene.ambient_c is None:
            # Thin wires read low and lower the estimate, so a fault must also exceed the frame's typical structure.
            is_above_structure = peaks_c > scene.structure_median_c + 2 * _CLEAR_RISE_K
            if (peaks_c > scene.p02_c + _MAX_TANK_RISE_OVER_ESTIMATE_K).any():
                is_above_structure |= peaks_c > self._get_max_tank_c()
            is_selected &= is_above_structure
        return peaks[is_selected & (peaks_c > scene.air_c + _SEVERE_RISE_K)] if is_selected.any() else peaks[:0]

    def _get_max_tank_c(self) -> float:
        is_estimate = self.scene.ambient_c is None
        return self.scene.air_c + (_MAX_TANK_RISE_OVER_ESTIMATE_K if is_estimate else _MAX_TANK_RISE_K)

    def _get_structure_baseline(self, x: int, y: int) -> float | None:
        scene = self.scene
        values = scene.sample_structure(expand_box((x, y, x + 1, y + 1), scene.ring_width_px))
        local_c = get_quantile(values, 0.5) if len(values) >= _MIN_REFERENCE_PIXEL_COUNT else scene.threshold_c
        baseline_c = min(local_c, scene.structure_p75_c)
        return baseline_c if scene.celsius[y, x] - baseline_c >= _CLEAR_RISE_K / 2 else None

    def _get_even_scene_baseline(self, x: int, y: int) -> float | None:
        baseline_c = self.scene.structure_median_c
        return baseline_c if self.scene.celsius[y, x] - baseline_c > MIN_RISE_K else None

    def _test_against_structure(self, blob: Blob) -> HotSpot | None:
        scene, is_compact = self.scene, self._is_compact(blob)
        if not is_compact and blob.peak_c - scene.threshold_c <= _SEVERE_RISE_K:
            return None
        window, ring_mask = scene.compute_ring(blob)
        ring_values, selected_mask = scene.celsius[window][ring_mask], ring_mask & scene.structure_mask[window]
        basis: SpotBasis = "nearby"
        if not self._is_structure(values := np.sort(scene.celsius[window][selected_mask]), ring_values):
            selected_mask = scene.structure_mask.copy()
            selected_mask[window] = False
            window, basis = np.s_[0:, 0:], "elsewhere"
            if not self._is_structure(values := np.sort(scene.celsius[selected_mask]), ring_values):
                return None
        rise_k, p90_margin_k, p98_margin_k = _compute_margins(blob, values, 0.5, 0.9, 0.98)
        # Sunlit steel also exceeds the ring's median, so require a margin over its 90th and 98th percentiles.
        is_distinct = rise_k >= _CLEAR_RISE_K and p90_margin_k >= 0.4 * rise_k and p98_margin_k >= _MIN_MARGIN_K
        is_distinct |= rise_k > _SEVERE_RISE_K and p90_margin_k >= 0.5 * rise_k  # the ring may hold a second fault
        is_severe = p90_margin_k > _SEVERE_RISE_K and (self._is_small(blob) or self._is_hotter_than_tanks(blob))
        if (is_compact and is_distinct) or is_severe:
            # Rims and surfaces that mirror the sky read low, and healthy fittings are a little warmer than steel.
            max_reference_c = get_quantile(values, 0.5) + min(_MAX_HEALTHY_RISE_K, rise_k / 5)
            warmer_values = values[len(values) // 2 : int(0.95 * len(values))]
            reference_c = min(float(warmer_values.mean(dtype=np.float64)), max_reference_c)
            return self._build_spot(blob, window, selected_mask, reference_c, basis)
        return None

    def _test_against_background(self, blob: Blob) -> HotSpot | None:
        if not (self._is_compact(blob) or self._is_hotter_than_tanks(blob)):
            return None
        window, ring_mask = self.scene.compute_ring(blob)
        values = np.sort(self.scene.celsius[window][ring_mask])
        if len(values) < _MIN_REFERENCE_PIXEL_COUNT or blob.peak_c - get_quantile(values, 0.95) <= _SEVERE_RISE_K:
            return None
        # The warmest part of the ring that is not another fault is usually the wire, a better reference than the sky.
        reference_c = get_quantile(values[values < blob.peak_c - _SEVERE_RISE_K], 0.99)
        return self._build_spot(blob, window, ring_mask, reference_c, "background")

    def _test_against_even_scene(self, blob: Blob) -> HotSpot | None:
        scene = self.scene
        if blob.pixel_count > _MAX_LOW_RISE_AREA_PX * scene.scale**2 or not self._is_small(blob):
            return None
        window, ring_mask = scene.compute_ring(blob)
        if len(values := np.sort(scene.celsius[window][ring_mask])) < _MIN_REFERENCE_PIXEL_COUNT:
            return None
        p90_margin_k, p98_margin_k = _compute_margins(blob, values, 0.9, 0.98)
        if scene.extends_out_of_view(
            blob
        ):  # it may be the corner of a large object; at the bottom edge, usually of the ground
            is_distinct = p98_margin_k > max(_MIN_MARGIN_K, 0.3 * scene.contrast_k) and blob.box[3] < len(scene.celsius)
        else:
            rise_k = blob.peak_c - scene.structure_median_c
            is_distinct = p90_margin_k > _MIN_EVEN_SCENE_MARGIN_K and rise_k > 0.5 * scene.contrast_k
        return self._build_spot_from_ring(blob, window, ring_mask) if is_distinct else None

    def _test_clipped(self, blob: Blob) -> HotSpot | None:
        window, ring_mask = self.scene.compute_ring(blob)
        ring_mask &= self.scene.celsius[window] < blob.peak_c - MIN_RISE_K
        if not self._is_small(blob) or np.count_nonzero(ring_mask) < _MIN_REFERENCE_PIXEL_COUNT:
            return None
        return self._build_spot_from_ring(blob, window, ring_mask)

    def _is_duplicate(self, blob: Blob, spot: HotSpot) -> bool:
        distance_px = math.hypot(spot.x - blob.x, spot.y - blob.y)
        return bool(blob.mask[spot.y, spot.x]) or distance_px < _MIN_SEPARATION_PX * self.scene.scale

    def _is_small(self, blob: Blob) -> bool:
        scale = self.scene.scale
        return blob.pixel_count < _MAX_AREA_PX * scale**2 and blob.length_px < _MAX_LENGTH_PX * scale

    def _is_compact(self, blob: Blob) -> bool:
        return self._is_small(blob) and not self.scene.extends_out_of_view(blob)

    def _is_hotter_than_tanks(self, blob: Blob) -> bool:
        return self._is_clipped(blob) or blob.peak_c > self._get_max_tank_c()

    def _is_clipped(self, blob: Blob) -> bool:
        window = expand_box(blob.box, 0)
        return bool((blob.mask[window] & self.clipped_mask[window]).any())

    def _is_structure(self, sorted_values: NDArray[np.float32], ring_values: NDArray[np.float32]) -> bool:
        """Return whether `sorted_values` can give a reference.

        In a frame that is nearly all sky, the warmer half of the sky is segmented as structure. It is recognised by
        being far below both the air and the wires that cross the ring.
        """
        if len(sorted_values) < _MIN_REFERENCE_PIXEL_COUNT or not len(ring_values):
            return False
        median_c = get_quantile(sorted_values, 0.5)
        ring_values = np.sort(ring_values)
        sky_c, wire_c = get_quantile(ring_values, 0.1), get_quantile(ring_values, 0.995)
        has_warm_wires = wire_c - median_c >= max(_CLEAR_RISE_K, median_c - sky_c)
        return not has_warm_wires or median_c >= self.scene.air_c - _MIN_SKY_DEPRESSION_K

    def _build_spot_from_ring(self, blob: Blob, window: Window, ring_mask: Mask) -> HotSpot:
        """Take the ring's structure as the reference or, if it has none below the peak, the ring's 90th percentile."""
        celsius, selected_mask = self.scene.celsius[window], ring_mask & self.scene.structure_mask[window]
        values, ring_values = np.sort(celsius[selected_mask]), np.sort(celsius[ring_mask])
        if self._is_structure(values, ring_values):
            median_c = get_quantile(values, 0.5)
            if blob.peak_c - median_c > _MIN_EVEN_SCENE_MARGIN_K:
                return self._build_spot(blob, window, selected_mask, median_c, "nearby")
        return self._build_spot(blob, window, ring_mask, get_quantile(ring_values, 0.9), "background")

    def _build_spot(self, blob: Blob, window: Window, mask: Mask, reference_c: float, basis: SpotBasis) -> HotSpot:
        """Take the nearest pixel of `mask` that reads `reference_c` as the reference, so that a report can mark it."""
        celsius, is_clipped = self.scene.celsius, self._is_clipped(blob)
        x, y = self._find_plateau_centre(blob) if is_clipped else (blob.x, blob.y)
        if not (
            candidate_mask := mask & self.scene.valid_mask[window]
        ).any():  # `mask` is in a gap: use the readings that filled it
            window, candidate_mask = np.s_[0:, 0:], self.scene.valid_mask
        errors_k = np.abs(celsius[window] - reference_c)
        tolerance_k = max(errors_k[candidate_mask].min(), _REFERENCE_TOLERANCE_K)
        rows, columns = np.nonzero(candidate_mask & (errors_k <= tolerance_k))
        rows, columns = rows + window[0].start, columns + window[1].start
        index = np.hypot(columns - x, rows - y).argmin()
        row, column = int(rows[index]), int(columns[index])
        return HotSpot(x, y, blob.peak_c, blob.box, float(celsius[row, column]), column, row, basis, is_clipped)

    def _find_plateau_centre(self, blob: Blob) -> tuple[int, int]:
        """Return the innermost of a clipped blob's maxima, which is the best estimate of where the true peak is."""
        window = expand_box(blob.box, 0)
        plateau_mask = blob.mask[window] & self.scene.valid_mask[window] & (self.scene.celsius[window] == blob.peak_c)
        depths = cv2.distanceTransform(np.pad(plateau_mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        row, column = divmod(int(depths.argmax()), depths.shape[1])
        return blob.box[0] + column, blob.box[1] + row


def _compute_margins(blob: Blob, sorted_values: NDArray[np.float32], *fractions: float) -> list[float]:
    """Return the peak's excess over each quantile, rounded so that a difference of exactly a limit meets that limit."""
    return [round(blob.peak_c - get_quantile(sorted_values, fraction), _DECIMAL_COUNT) for fraction in fractions]
