"""Registration of two thermograms of one location, and the mapping of points between them.

Identical bays register with each other too. A caller that can meet them must compare the `score` of the alternatives.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.registration_estimation import Matrix, estimate_transforms, get_scale, measure_agreement
from irinspect.thermal.registration_features import IMAGE_SIDE_PX
from irinspect.thermal.registration_features import FrameFeatures as FrameFeatures
from irinspect.thermal.registration_features import extract_features as extract_features

type Point = tuple[float, float]

MIN_SCORE = 18.0
"""Different equipment stays below this `Registration.score`."""
_MIN_RIVAL_FRACTION = 0.7  # of the best inlier count, for a transform to be verified too
# Lengths in `FrameFeatures.image` of the more distant view.
_PATCH_RADIUS_PX, _SEARCH_RADIUS_PX = 16, 16
_SHADING_SIGMA_PX, _FAULT_RADIUS_PX = 5, 9
_LOCATED_TOLERANCE_PX, _UNLOCATED_TOLERANCE_PX = 6, 9
_MIN_PATCH_CORRELATION, _MIN_PATCH_DEVIATION = 0.5, 3.0
_MIN_DEVIATION_RATIO = 0.3
_OFFSET_PENALTY = 0.2  # of correlation, at the search radius
_MIN_DISTANCE_RATIO = 1.5


class MappedPoint(NamedTuple):
    """A point of the source in the target's native pixels.

    Attributes:
        x: The column, which may be outside the target.
        y: The row.
        tolerance_px: How far from there a peak of the same part may be.
        is_located: Whether the target shows the same surroundings there. False if they are hidden or out of view.
    """

    x: float
    y: float
    tolerance_px: float
    is_located: bool


@dataclass(frozen=True, eq=False)
class Registration:
    """The alignment of two frames.

    Attributes:
        source: The features of one frame.
        target: Those of the other.
        matrix: The affine transform from `source.image` to `target.image`.
        inlier_count: The number of keypoints that support it.
        agreement: The correlation of the edges in the whole overlap, up to 1.
        overlap: The fraction of the closer view that both frames show.
    """

    source: FrameFeatures
    target: FrameFeatures
    matrix: Matrix
    inlier_count: int
    agreement: float
    overlap: float

    @property
    def score(self) -> float:
        """The strength of the evidence that the frames show one location."""
        return self.inlier_count * self.agreement

    @cached_property
    def native_matrix(self) -> Matrix:
        """The transform between the native pixels."""
        return (np.linalg.inv(self.target.native_to_image)[:2] @ _extend(self.matrix)) @ self.source.native_to_image

    @property
    def scale(self) -> float:
        """The target's native pixels for each of the source's."""
        return get_scale(self.native_matrix)

    def invert(self) -> Self:
        """Return the registration from the target to the source."""
        return replace(self, source=self.target, target=self.source, matrix=np.linalg.inv(_extend(self.matrix))[:2])

    def map_point(self, x: float, y: float) -> Point:
        """Return the target's native pixel for the source's pixel (`x`, `y`). It may be outside the target."""
        return self.locate_point(x, y)[:2]

    def get_tolerance_px(self, x: float, y: float) -> float:
        """Return how far from `map_point(x, y)` a peak of the same part may be, in the target's native pixels."""
        return self.locate_point(x, y).tolerance_px

    def locate_point(self, x: float, y: float) -> MappedPoint:
        """Map the source's native pixel (`x`, `y`), and correct it for parallax by matching its surroundings."""
        step = max(get_scale(self.matrix), 1.0)  # target pixels for each pixel of the more distant view
        centre = self.matrix @ self.source.native_to_image @ (x, y, 1)
        offset = self._match_surroundings(centre, step)
        position = np.linalg.solve(self.target.native_to_image, (*centre + step * np.array(offset or (0, 0)), 1))
        tolerance_px = (_LOCATED_TOLERANCE_PX if offset else _UNLOCATED_TOLERANCE_PX) * step
        tolerance_px *= max(self.target.width, self.target.height) / IMAGE_SIDE_PX
        is_inside = 0 <= round(position[0]) < self.target.width and 0 <= round(position[1]) < self.target.height
        return MappedPoint(float(position[0]), float(position[1]), tolerance_px, is_inside and offset is not None)

    def _match_surroundings(self, centre: NDArray, step: float) -> tuple[int, int] | None:
        def build_patch_matrix(radius_px: int) -> Matrix:
            return np.column_stack([step * np.eye(2), centre - step * radius_px])

        to_source = np.linalg.inv(_extend(self.matrix))[:2] @ _extend(build_patch_matrix(_PATCH_RADIUS_PX))
        template = _extract_patch(self.source.image, to_source, _PATCH_RADIUS_PX)
        radius_px = _PATCH_RADIUS_PX + _SEARCH_RADIUS_PX
        area = _extract_patch(self.target.image, build_patch_matrix(radius_px), radius_px)
        if min(template.std(), area.std()) < _MIN_PATCH_DEVIATION:
            return None
        # A fault can dominate its patch, and may have been repaired since, so the patch is also tried without it.
        is_outer = np.hypot(*np.indices(template.shape) - _PATCH_RADIUS_PX) > _FAULT_RADIUS_PX
        return _find_template(area, template, None) or _find_template(area, template, is_outer.astype(np.float32))


def register_frames(source: FrameFeatures, target: FrameFeatures, min_score: float = MIN_SCORE) -> Registration | None:
    """Align two frames.

    Args:
        source: The features of one frame.
        target: Those of the other.
        min_score: The lowest `Registration.score` to accept. Lower it only with other evidence, such as time.

    Returns:
        The best alignment, or None if the frames do not show one location.
    """
    hypotheses = estimate_transforms(source, target)
    min_inlier_count = max(min_score, _MIN_RIVAL_FRACTION * hypotheses[0].inlier_count) if hypotheses else 0
    registrations = (
        Registration(source, target, matrix, inlier_count, *measure_agreement(source.image, target.image, matrix))
        for matrix, inlier_count in hypotheses
        if inlier_count >= min_inlier_count
    )
    best = max(registrations, key=lambda registration: registration.score, default=None)
    return best if best and best.score >= min_score else None


def match_points(
    registration: Registration, source_points: Sequence[Point], target_points: Sequence[Point]
) -> list[tuple[int, int]]:
    """Pair the peaks of two registered frames that are one physical point.

    Args:
        registration: The alignment of the frames.
        source_points: Native pixels of the source.
        target_points: Native pixels of the target.

    Returns:
        Pairs of indices, one to one. A point with two about equally near partners is in none.
    """
    if not source_points or not target_points:
        return []
    mapped_points = [registration.locate_point(*point) for point in source_points]
    distances = np.array(
        [[math.dist(mapped[:2], point) / mapped.tolerance_px for point in target_points] for mapped in mapped_points]
    )
    pairs = []
    for row, column in enumerate(distances.argmin(axis=1).tolist()):
        rivals = np.concatenate([np.delete(distances[row], column), np.delete(distances[:, column], row)])
        if distances[row, column] <= 1 and (rivals > _MIN_DISTANCE_RATIO * distances[row, column]).all():
            pairs.append((row, column))
    return pairs


def _find_template(area: NDArray, template: NDArray, mask: NDArray | None) -> tuple[int, int] | None:
    """Return the offset of `template` from the centre of `area`, or None if it is not there."""
    correlations = np.nan_to_num(cv2.matchTemplate(area, template, cv2.TM_CCOEFF_NORMED, mask=mask), posinf=0, neginf=0)
    offsets = np.indices(correlations.shape) - _SEARCH_RADIUS_PX
    penalised = correlations - _OFFSET_PENALTY * np.hypot(*offsets) / _SEARCH_RADIUS_PX
    row, column = np.unravel_index(penalised.argmax(), penalised.shape)
    patches = template, area[row : row + len(template), column : column + len(template)]
    template_deviation, deviation = (patch.std(where=True if mask is None else mask > 0) for patch in patches)
    if penalised[row, column] < _MIN_PATCH_CORRELATION or deviation < _MIN_DEVIATION_RATIO * template_deviation:
        return None
    return int(column) - _SEARCH_RADIUS_PX, int(row) - _SEARCH_RADIUS_PX


def _extend(matrix: Matrix) -> NDArray[np.float64]:
    return np.vstack([matrix, (0, 0, 1)])


def _extract_patch(image: NDArray[np.uint8], patch_to_image: Matrix, radius_px: int) -> NDArray:
    """Return a patch without its smooth shading, which would correlate with anything."""
    blurred = cv2.GaussianBlur(image, (0, 0), 0.8 * get_scale(patch_to_image))
    size, flags = (2 * radius_px + 1,) * 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(blurred, patch_to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return patch - cv2.GaussianBlur(patch.astype(np.float32), (0, 0), _SHADING_SIGMA_PX)
