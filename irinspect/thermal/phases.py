"""Comparison of the same part on the phases of one type of equipment, within one frame."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.boxes import compute_containment
from irinspect.detection.detections import Detections
from irinspect.thermal.blobs import Window, expand_box
from irinspect.thermal.equipment import segment_equipment
from irinspect.thermal.patch_matching import PeerPoint, match_patch
from irinspect.thermal.segmentation import Grid, Mask, erode_thin_parts

_MIN_PEER_WIDTH_PX = 9
_MAX_PEER_OVERLAP = 0.35
_MAX_SIZE_RATIO, _MAX_SHAPE_RATIO = 1.7, 1.4
_MIN_BODY_WIDTH_PX = 14
_MIN_BODY_ASPECT_RATIO = 1.7
_MAX_ROW_DEVIATION = 0.12
_BAND_BOUNDARIES = (0.15, 0.38, 0.62, 0.85)  # fractions of the equipment's length
_MIN_BAND_PIXEL_COUNT = 25
_MAX_BAND_INTERQUARTILE_K = 2.0  # a band that varies more is sunlit, or includes another object
_MIN_UNIT_DIFFERENCE_K = 2.0
_MIN_UNIT_SCORE = 0.5  # a doubtful detection that differs from its like units is usually something else
_MIN_TERMINAL_DIFFERENCE_K = 3.0
_MIN_DIFFERENCE_TO_SPREAD_RATIO = 3


class Reading(NamedTuple):
    """The temperature of one pixel."""

    celsius: float
    x: int
    y: int


class PhaseOutlier(NamedTuple):
    """A body or a terminal that differs from those of two other phases, or a body warmer than all its like units."""

    detection_index: int
    reading: Reading
    reference: Reading
    basis: Literal["like part", "like body", "like unit"]

    @property
    def is_body(self) -> bool:
        """Whether a body differs, and not a terminal."""
        return self.basis != "like part"


class _BodyPixels(NamedTuple):
    """The pixels of a body that no sky blurs into, coolest first. `positions` are fractions of the body's length."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    positions: NDArray[np.float64]


@dataclass(frozen=True)
class PhaseComparison:
    """The comparable detections of one frame.

    Attributes:
        celsius: The grid, with its gaps filled.
        valid_mask: True where `celsius` is a real reading.
        detections: The equipment, with one label each.
    """

    celsius: Grid
    valid_mask: Mask
    detections: Detections
    _body_pixels: dict[int, _BodyPixels] = field(default_factory=dict, init=False, repr=False)

    def map_to_peers(
        self, detection_index: int, x: int, y: int, excluded_indices: Collection[int] = ()
    ) -> Iterator[PeerPoint]:
        """Yield the point on each like unit that corresponds to the pixel (`x`, `y`) of a detection.

        The detections in `excluded_indices` are omitted. So is a unit that continues a slender one along its axis,
        because two strings in line carry one conductor.
        """
        box = self.detections.boxes[detection_index]
        peer_indices = [index for index in self._peer_indices[detection_index] if index not in excluded_indices]
        for peer_box in self.detections.boxes[peer_indices]:
            size, peer_size = box[2:] - box[:2], peer_box[2:] - peer_box[:2]
            offset_px = abs(peer_box[:2] + peer_size / 2 - box[:2] - size / 2)[size.argmin()]
            if size.max() < _MIN_BODY_ASPECT_RATIO * size.min() or offset_px > size.min() / 2:
                column, row = (peer_box[:2] + (np.array([x, y]) - box[:2]) * peer_size / size).tolist()
                yield PeerPoint(column, row, float(peer_size.max() / size.max()))

    def get_peer_indices(self, detection_index: int) -> list[int]:
        """Return the indices of the detections of the same class, size and shape as the one at `detection_index`."""
        return np.flatnonzero(self._peer_mask[detection_index]).tolist()

    def find_outliers(self, bodies_k: Mapping[str, float]) -> Iterator[PhaseOutlier]:
        """Yield the outliers in each row of three phases, and in each group of three or more like units.

        Args:
            bodies_k: By label, the minimum difference between bodies. The bodies of other labels are not compared.
        """
        for index, (label, peer_indices) in enumerate(zip(self.detections.labels, self._peer_indices, strict=True)):
            if len(peer_indices) < 2:
                continue
            is_row = self._is_row(index, *peer_indices)
            if is_row and (outlier := self._find_terminal_outlier(index, peer_indices)):
                yield outlier
            if label in bodies_k:
                outlier = self._find_body_outlier(index, peer_indices, bodies_k[label]) if is_row else None
                if outlier := outlier or self._find_unit_outlier(index, max(bodies_k[label], _MIN_UNIT_DIFFERENCE_K)):
                    yield outlier

    @cached_property
    def segments(self) -> list[tuple[Window, Mask]]:
        """The result of `segment_equipment` for each detection."""
        return [segment_equipment(self.celsius, box) for box in self.detections.boxes.tolist()]

    @cached_property
    def _peer_mask(self) -> Mask:
        """For each detection, the others of its class, size and shape that no other of that class overlaps."""
        boxes, classes = self.detections.boxes, self.detections.classes
        sides = (boxes[:, 2:] - boxes[:, :2]).clip(min=1)
        is_peer = (classes[:, None] == classes) & ~np.eye(len(boxes), dtype=bool)
        overlaps = (compute_containment(boxes, boxes) * is_peer).max(axis=1, initial=0)
        is_usable = (sides.min(axis=1) >= _MIN_PEER_WIDTH_PX) & (overlaps < _MAX_PEER_OVERLAP)
        log_lengths, log_shapes = np.log(sides.max(axis=1)), np.log(sides[:, 0] / sides[:, 1])
        is_peer &= is_usable & is_usable[:, None]
        is_peer &= np.abs(log_lengths[:, None] - log_lengths) < np.log(_MAX_SIZE_RATIO)
        is_peer &= np.abs(log_shapes[:, None] - log_shapes) < np.log(_MAX_SHAPE_RATIO)
        return is_peer

    @cached_property
    def _peer_indices(self) -> list[list[int]]:
        """For each detection, its two nearest peers."""
        centres = (self.detections.boxes[:, :2] + self.detections.boxes[:, 2:]) / 2
        orders = np.linalg.norm(centres[:, None] - centres, axis=2).argsort(axis=1, kind="stable")
        return [order[row[order]][:2].tolist() for order, row in zip(orders, self._peer_mask, strict=True)]

    def _is_row(self, *indices: int) -> bool:
        """Return whether these are three slender, collinear boxes. A squat box mostly contains other objects."""
        boxes = self.detections.boxes[list(indices)]
        sides, centres = np.sort(boxes[:, 2:] - boxes[:, :2]), (boxes[:, :2] + boxes[:, 2:]) / 2
        is_slender = (sides[:, 1] >= _MIN_BODY_ASPECT_RATIO * sides[:, 0]).all()
        if not is_slender or sides.min() < _MIN_BODY_WIDTH_PX:
            return False
        major_axis, minor_axis = np.linalg.svd(centres - centres.mean(axis=0), compute_uv=False)
        return bool(minor_axis < _MAX_ROW_DEVIATION * major_axis)

    def _find_body_outlier(self, index: int, peer_indices: list[int], min_difference_k: float) -> PhaseOutlier | None:
        outliers = []
        for reading, first, second in zip(*(self._read_bands(i) for i in (index, *peer_indices)), strict=True):
            if reading and first and second:
                reference = min(first, second, key=lambda peer: abs(peer.celsius - reading.celsius))
                difference_k = abs(reading.celsius - reference.celsius)
                if round(difference_k, 1) >= min_difference_k and _exceeds_spread(difference_k, first, second):
                    outliers.append(PhaseOutlier(index, reading, reference, "like body"))
        return max(outliers, key=lambda outlier: abs(outlier.reading.celsius - outlier.reference.celsius), default=None)

    def _find_unit_outlier(self, index: int, min_difference_k: float) -> PhaseOutlier | None:
        """Compare whole bodies, at any angle. A cooler one is no outlier here, because a distant unit reads low."""
        if self.detections.scores[index] < _MIN_UNIT_SCORE:
            return None
        if not (reading := self._read_median(self._get_body_pixels(index), _MAX_BAND_INTERQUARTILE_K)):
            return None
        peer_readings = []
        for peer_index in self.get_peer_indices(index):
            if peer := self._read_median(self._get_body_pixels(peer_index), math.inf):
                if round(reading.celsius - peer.celsius, 1) < min_difference_k:
                    return None
                peer_readings.append(peer)
        if len(peer_readings) < 2:
            return None
        second, first = sorted(peer_readings)[-2:]
        is_outlier = reading.celsius - first.celsius > first.celsius - second.celsius
        return PhaseOutlier(index, reading, first, "like unit") if is_outlier else None

    def _find_terminal_outlier(self, index: int, peer_indices: list[int]) -> PhaseOutlier | None:
        reading, first, second = (self._read_warmest(self._get_terminal_window(i)) for i in (index, *peer_indices))
        if not (reading and first and second):
            return None
        reference = max(first, second)
        difference_k = reading.celsius - reference.celsius
        if difference_k < _MIN_TERMINAL_DIFFERENCE_K or not _exceeds_spread(difference_k, first, second):
            return None
        points = self.map_to_peers(index, reading.x, reading.y)
        is_matched = all(match_patch(self.celsius, reading.x, reading.y, point, reference.celsius) for point in points)
        return PhaseOutlier(index, reading, reference, "like part") if is_matched else None

    def _get_terminal_window(self, index: int) -> Window:
        """Return the window around the top of upright equipment. It is empty for other equipment, which has no top."""
        x1, y1, x2, y2 = self.detections.boxes[index].tolist()
        width, height = x2 - x1, y2 - y1
        if height < width or y1 < 0.1 * height:
            return np.s_[0:0, 0:0]
        return expand_box(
            (round(x1 - width / 4), round(y1 - 0.15 * height), round(x2 + width / 4), round(y1 + 0.15 * height)), 0
        )

    def _read_warmest(self, window: Window) -> Reading | None:
        """Return the centre of the warmest 3x3 patch in `window`, or None if it has no valid pixel."""
        values = np.where(self.valid_mask[window], self._eroded_celsius[window], -np.inf)
        if not values.size or values.max() == -np.inf:
            return None
        row, column = divmod(int(values.argmax()), values.shape[1])
        return self._read_pixel(column + window[1].start, row + window[0].start)

    @cached_property
    def _eroded_celsius(self) -> Grid:
        return erode_thin_parts(self.celsius)

    def _get_body_pixels(self, index: int) -> _BodyPixels:
        if index not in self._body_pixels:
            window, mask = self.segments[index]
            depths = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1]
            min_depth_px = max(0.4 * min(depths.max(), min(mask.shape) / 2), 2)
            rows, columns = np.nonzero((depths >= min_depth_px) & self.valid_mask[window])
            order = np.argsort(self.celsius[window][rows, columns], kind="stable")
            rows, columns = rows[order], columns[order]
            positions = rows / mask.shape[0] if mask.shape[0] >= mask.shape[1] else columns / mask.shape[1]
            self._body_pixels[index] = _BodyPixels(rows + window[0].start, columns + window[1].start, positions)
        return self._body_pixels[index]

    def _read_bands(self, index: int) -> Iterator[Reading | None]:
        """Yield the median pixel of each band along a body."""
        pixels = self._get_body_pixels(index)
        for start, end in pairwise(_BAND_BOUNDARIES):
            band_mask = (pixels.positions >= start) & (pixels.positions < end)
            band = _BodyPixels(pixels.rows[band_mask], pixels.columns[band_mask], pixels.positions[band_mask])
            yield self._read_median(band, _MAX_BAND_INTERQUARTILE_K)

    def _read_median(self, pixels: _BodyPixels, max_interquartile_k: float) -> Reading | None:
        if (pixel_count := len(pixels.rows)) < _MIN_BAND_PIXEL_COUNT:
            return None
        lower, median, upper = (
            self._read_pixel(int(pixels.columns[index]), int(pixels.rows[index]))
            for index in (pixel_count // 4, pixel_count // 2, -1 - pixel_count // 4)
        )
        return median if upper.celsius - lower.celsius <= max_interquartile_k else None

    def _read_pixel(self, x: int, y: int) -> Reading:
        return Reading(float(self.celsius[y, x]), x, y)


def _exceeds_spread(difference_k: float, first: Reading, second: Reading) -> bool:
    return difference_k > _MIN_DIFFERENCE_TO_SPREAD_RATIO * abs(first.celsius - second.celsius)
