"""The features of a hot-spot candidate. None changes if a constant is added to the frame's temperatures."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.detections import Detections
from irinspect.thermal.blobs import expand_box
from irinspect.thermal.detector_evidence import MIN_HOT_SPOT_SCORE
from irinspect.thermal.findings import Observation
from irinspect.thermal.hot_spots import HotSpot
from irinspect.thermal.scene import SceneLevels
from irinspect.thermal.segmentation import CIRCLE_ANGLES, Grid, get_quantile, pool_maxima, sample_circles

type Features = dict[str, float]
HOT_SPOT_FEATURE = "log_hot_spot_score"
# Lengths are multiplied by `Scene.scale`.
_MARGIN_PX = 10
_MAX_EDGE_DISTANCE_PX = 40
_CELL_SIZE_PX = 3
_CIRCLE_RADII_PX = (6, 12, 24, 48)
_IS_BELOW, _IS_ABOVE = np.sin(CIRCLE_ANGLES) > 0.45, np.sin(CIRCLE_ANGLES) < -0.45
_MIN_CLUTTER_MARGIN_K = 1.5


@dataclass(frozen=True)
class FeatureExtractor:
    """Computes the features of one frame's spots.

    Attributes:
        celsius: The grid, with its gaps filled.
        levels: The frame's temperature levels.
        spot_count: The number of hot spots in the frame.
    """

    celsius: Grid
    levels: SceneLevels
    spot_count: int

    def compute_features(self, spot: HotSpot, observation: Observation) -> Features:
        """Return by name the features of `spot`, as the search found it, and of its `observation`."""
        return {
            "rise": _compress_difference(observation.max_c - observation.reference_c),
            "at_equipment": float(bool(observation.equipment)),
            "at_insulator": float(observation.equipment == "insulator"),
            "at_terminal": float(observation.component == "terminal"),
            **self._describe_shape(spot),
            **self._describe_circles(spot),
            **self._describe_frame(spot),
        }

    def _describe_shape(self, spot: HotSpot) -> Features:
        """Conducted heat tapers off round a joint, whereas sunlight and a lamp's housing end at an edge."""
        rise_k, (x1, y1, x2, y2), scale = spot.max_c - spot.reference_c, spot.box, self.levels.scale
        area_px = max(int(np.count_nonzero(self.celsius[y1:y2, x1:x2] >= spot.max_c - rise_k / 2)), 1)
        neighbourhood = self.celsius[expand_box(spot.box, round(_MARGIN_PX * scale))]
        warm_area_px = max(int(np.count_nonzero(neighbourhood >= spot.max_c - 0.75 * rise_k)), 1)
        return {
            "log_area": math.log(area_px / scale**2),
            "log_elongation": math.log(max(x2 - x1, y2 - y1) ** 2 / area_px),
            "log_taper": math.log(warm_area_px / area_px),
            "sky_fraction": float(np.mean(neighbourhood < self.levels.threshold_c)),
        }

    def _describe_circles(self, spot: HotSpot) -> Features:
        """On circles round the peak, describe the warmest way out, the structure, the backdrop and the ground."""
        radii_px = [radius_px * self.levels.scale for radius_px in _CIRCLE_RADII_PX]
        drops_k = spot.max_c - sample_circles(self.celsius, spot.x, spot.y, radii_px)
        rise_k = max(spot.max_c - spot.reference_c, 1)
        all_k, below_k, above_k = (np.sort(drops_k[:, mask]) for mask in (np.s_[:], _IS_BELOW, _IS_ABOVE))
        features = {}
        for index, radius_px in enumerate(_CIRCLE_RADII_PX):
            features[f"structure_drop_{radius_px}"] = _compress_difference(get_quantile(all_k[index], 0.13))
            if radius_px < 48:
                features[f"min_drop_fraction_{radius_px}"] = min(max(float(all_k[index, 0]) / rise_k, -0.5), 1.5)
            if radius_px > 6:
                features[f"median_drop_{radius_px}"] = _compress_difference(get_quantile(all_k[index], 0.5))
            if radius_px > 12:
                difference_k = get_quantile(below_k[index], 0.5) - get_quantile(above_k[index], 0.5)
                features[f"vertical_difference_{radius_px}"] = _compress_difference(difference_k)
        return features

    def _describe_frame(self, spot: HotSpot) -> Features:
        """Sun gives a frame many warm peaks, and lamps, walls and the ground lie towards its edges."""
        p02_c, p90_c, p95_c, p98_c, p995_c = self._quantiles_c
        (height, width), (peaks_c, sharp_peak_count) = self.celsius.shape, self._peaks
        edge_distance_px = min(spot.x, spot.y, width - 1 - spot.x, height - 1 - spot.y) / self.levels.scale
        return {
            "rise_over_p90": _compress_difference(spot.max_c - p90_c),
            "rise_over_p95": _compress_difference(spot.max_c - p95_c),
            "rise_over_p995": _compress_difference(spot.max_c - p995_c),
            "structure_spread": _compress_difference(p98_c - self.levels.structure_median_c),
            "warm_spread": _compress_difference(p995_c - p90_c),
            "frame_contrast": _compress_difference(p90_c - p02_c),
            "log_warm_peak_count": math.log1p(np.count_nonzero(peaks_c > (spot.max_c + spot.reference_c) / 2)),
            "log_sharp_peak_count": math.log1p(sharp_peak_count),
            "log_spot_count": math.log1p(self.spot_count),
            "log_edge_distance": math.log1p(min(edge_distance_px, _MAX_EDGE_DISTANCE_PX)),
            "row_fraction": spot.y / height,
        }

    @cached_property
    def _quantiles_c(self) -> list[float]:
        stride = max(round(4 * self.levels.scale), 1)
        samples = np.sort(self.celsius[::stride, ::stride], axis=None)
        return [get_quantile(samples, fraction) for fraction in (0.02, 0.9, 0.95, 0.98, 0.995)]

    @cached_property
    def _peaks(self) -> tuple[NDArray[np.float32], int]:
        """The temperatures of the frame's local peaks, and the number of those that are sharp."""
        cells = pool_maxima(self.celsius, max(round(_CELL_SIZE_PX * self.levels.scale), 1))
        peak_mask = cells == cv2.dilate(cells, np.ones((5, 5), np.uint8))
        is_sharp = (cells - cv2.blur(cells, (5, 5)))[peak_mask] > _MIN_CLUTTER_MARGIN_K
        return cells[peak_mask], int(np.count_nonzero(is_sharp))


def compute_hot_spot_feature(hot_spots: Detections, x: int, y: int) -> float:
    """Return the logarithm of the best score among the boxes `hot_spots` that contain the pixel (`x`, `y`)."""
    point = np.array([x + 0.5, y + 0.5])
    contains = ((hot_spots.boxes[:, :2] <= point) & (point <= hot_spots.boxes[:, 2:])).all(axis=1)
    return math.log(hot_spots.scores[contains].max(initial=MIN_HOT_SPOT_SCORE))


def _compress_difference(difference_k: float) -> float:
    return math.copysign(math.log1p(abs(difference_k)), difference_k)
