"""Estimation of the affine transform between two frames, and its photometric verification.

Coordinates are those of `FrameFeatures.image`. Three phases look alike, so a ratio test would discard most correct
matches. Ambiguous matches are kept, and vote for several transforms.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.registration_features import DESCRIPTOR_GAIN, FrameFeatures

type Matrix = NDArray[np.float64]
"""An affine transform, shaped (2, 3)."""

_MAX_VOTER_COUNT, _MIN_VOTE_COUNT, _MIN_INLIER_COUNT = 250, 5, 6
_HYPOTHESIS_COUNT, _MIN_VOTE_FRACTION = 3, 0.3
# Squared descriptor distances: an absolute limit, and a multiple of the nearest neighbour's.
_VOTER_LIMITS = 0.25 * DESCRIPTOR_GAIN**2, 1.3
_GUIDED_LIMITS = 0.3 * DESCRIPTOR_GAIN**2, 2.2
_MAX_LOG_SIZE_ERROR = 0.4
_GUIDED_RADII_PX = (9, 6, 4.5)
_LINEAR_PART_PRIOR = np.diag([1100.0, 1100.0, 0])  # keeps the fit near the previous one if the inliers are collinear
_MAX_SCALE, _MAX_ANISOTROPY = 4.0, 1.6
_MAX_DISTANCE_RATIO, _MAX_PARALLAX_PX = 0.8, 40
_DENSE_SCALE = 2 / 3
_TEXTURE_ENERGY = 60.0**2  # of the Sobel gradient, above which a window counts as fully textured


class Hypothesis(NamedTuple):
    """A transform from the source to the target, and the number of keypoints that support it."""

    matrix: Matrix
    inlier_count: int


def estimate_transforms(source: FrameFeatures, target: FrameFeatures) -> list[Hypothesis]:
    """Return the plausible transforms from `source` to `target`, the best supported first."""
    if min(len(source.keypoints), len(target.keypoints)) < _MIN_INLIER_COUNT:
        return []
    distances = _compute_squared_distances(source, target)
    row_minima, column_minima = distances.min(axis=1), distances.min(axis=0)
    is_guided_match = distances <= np.minimum(_GUIDED_LIMITS[0], _GUIDED_LIMITS[1] * row_minima)[:, None]
    rows, columns = np.divmod(np.flatnonzero(is_guided_match), distances.shape[1])
    values = distances[rows, columns]
    limits = np.minimum(_VOTER_LIMITS[0], _VOTER_LIMITS[1] * np.minimum(row_minima[rows], column_minima[columns]))
    voters = np.flatnonzero(values <= limits)
    voters = voters[np.argsort(values[voters], kind="stable")[:_MAX_VOTER_COUNT]]
    source_points, target_points = source.keypoints[rows], target.keypoints[columns]
    hypotheses = [
        _refine_transform(matrix, source_points, target_points, rows, columns)
        for matrix in _vote_for_transforms(source_points[voters], target_points[voters])
    ]
    return sorted(filter(None, hypotheses), key=lambda hypothesis: -hypothesis.inlier_count)


def measure_agreement(source: NDArray[np.uint8], target: NDArray[np.uint8], matrix: Matrix) -> tuple[float, float]:
    """Compare the edges of two images wherever they overlap, background included.

    Args:
        source: A normalised grey channel.
        target: Another one.
        matrix: The transform from `source` to `target`. Smooth optical flow corrects it for parallax.

    Returns:
        The mean correlation of the gradients where either image has texture, and the fraction of the closer view that
        the overlap covers.
    """
    if (scale := get_scale(matrix)) > 1:
        source, target, matrix, scale = target, source, np.asarray(cv2.invertAffineTransform(matrix)), 1 / scale
    fixed = cv2.resize(target, None, fx=_DENSE_SCALE, fy=_DENSE_SCALE, interpolation=cv2.INTER_AREA)
    size, matrix = fixed.shape[::-1], matrix * _DENSE_SCALE
    blurred = cv2.GaussianBlur(source, (0, 0), 0.35 / (scale * _DENSE_SCALE))
    mask = cv2.warpAffine(np.ones_like(source), matrix, size, flags=cv2.INTER_NEAREST)
    overlap = np.count_nonzero(mask) / (source.size * (scale * _DENSE_SCALE) ** 2)
    moving = np.where(mask, cv2.warpAffine(blurred, matrix, size, borderMode=cv2.BORDER_REPLICATE), fixed)
    if min(size) >= 32:  # the flow needs a few patches in each direction
        flow_estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        flow_estimator.setFinestScale(1)
        flow = cv2.GaussianBlur(flow_estimator.calc(fixed, moving, None), (0, 0), 3)  # type: ignore[call-overload]
        map_x, map_y = (
            flow[..., 0] + np.arange(size[0], dtype="f4"),
            flow[..., 1] + np.arange(size[1], dtype="f4")[:, None],
        )
        moving = cv2.remap(moving, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.bitwise_and(mask, cv2.remap(mask, map_x, map_y, cv2.INTER_NEAREST))
    weights = cv2.erode(mask, np.ones((5, 5), np.uint8)).astype(np.float32)
    (ax, ay), (bx, by) = ([gradient * weights for gradient in cv2.spatialGradient(image)] for image in (moving, fixed))
    product, moving_energy, fixed_energy = (
        cv2.blur(values, (9, 9)) for values in (ax * bx + ay * by, ax**2 + ay**2, bx**2 + by**2)
    )
    weights *= np.minimum(np.maximum(moving_energy, fixed_energy) / _TEXTURE_ENERGY, 1)
    correlation = product / np.sqrt(np.abs(moving_energy * fixed_energy) + 1e3)
    return float((correlation * weights).sum() / (weights.sum() + 1)), min(float(overlap), 1.0)


def count_distinctive_matches(source: FrameFeatures, target: FrameFeatures, matrix: Matrix) -> int:
    """Return the number of matches near `matrix` that pass a ratio test both ways. Repeated steelwork gives few."""
    distances = _compute_squared_distances(source, target)
    rows, columns = np.arange(len(distances)), distances.argmin(axis=1)
    best = distances[rows, columns]
    column_distances = distances[:, columns]
    distances[rows, columns] = column_distances[rows, rows] = np.inf
    second_best = np.minimum(distances.min(axis=1), column_distances.min(axis=0))
    errors = np.hypot(*(source.keypoints[:, :2] @ matrix[:, :2].T + matrix[:, 2] - target.keypoints[columns, :2]).T)
    return int(np.count_nonzero((best < _MAX_DISTANCE_RATIO**2 * second_best) & (errors < _MAX_PARALLAX_PX)))


def get_scale(matrix: Matrix) -> float:
    """Return the factor by which `matrix` multiplies lengths, on average."""
    return float(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]) ** 0.5)


def _compute_squared_distances(source: FrameFeatures, target: FrameFeatures) -> NDArray[np.float32]:
    first, second = source.descriptors.astype(np.float32), target.descriptors.astype(np.float32)
    distances = first @ (-2 * second.T)
    distances += (first**2).sum(axis=1)[:, None]
    distances += (second**2).sum(axis=1)
    return distances


def _vote_for_transforms(source_points: NDArray, target_points: NDArray) -> list[Matrix]:
    """Each match implies a scale and a translation. Fit a similarity to each of the largest consistent groups."""
    if len(source_points) < _MIN_VOTE_COUNT:
        return []
    first, second = (
        np.ascontiguousarray(points[:, :2]).view(np.complex64) for points in (source_points, target_points)
    )
    scales = target_points[:, 2:] / source_points[:, 2:]
    offsets, log_scales = (first.T - first) * scales, np.log(scales)
    is_consistent = np.abs(second.T - second - offsets) < 4 + 0.2 * np.abs(offsets)
    is_consistent &= np.abs(log_scales.T - log_scales) < _MAX_LOG_SIZE_ERROR
    matrices, min_vote_count = [], max(_MIN_VOTE_COUNT, _MIN_VOTE_FRACTION * is_consistent.sum(axis=1).max())
    for _ in range(_HYPOTHESIS_COUNT):
        group_mask = is_consistent[index := is_consistent.sum(axis=1).argmax()].copy()
        if group_mask.sum() < min_vote_count:
            break
        matrix, _ = cv2.estimateAffinePartial2D(
            source_points[group_mask, :2],
            target_points[group_mask, :2],
            ransacReprojThreshold=_GUIDED_RADII_PX[-1] * max(1.0, float(scales[index, 0])) ** 0.5,
            maxIters=100,
            refineIters=0,
        )
        is_consistent[group_mask] = is_consistent[:, group_mask] = False
        if matrix is not None:
            matrices.append(np.asarray(matrix, np.float64))
    return matrices


def _refine_transform(
    matrix: Matrix, source_points: NDArray, target_points: NDArray, rows: NDArray, columns: NDArray
) -> Hypothesis | None:
    """Guided matching: alternately select the matches that `matrix` explains, and fit it to them."""
    design = np.column_stack([source_points[:, :2], np.ones(len(rows))])
    size_ratios, inlier_count = target_points[:, 2] / source_points[:, 2], 0
    for radius_px in _GUIDED_RADII_PX:
        if not 1 / _MAX_SCALE < (scale := get_scale(matrix)) < _MAX_SCALE:
            return None
        inlier_mask = np.hypot(*(matrix @ design.T - target_points[:, :2].T)) < radius_px * scale**0.5
        inlier_mask &= np.abs(np.log(size_ratios / scale)) < _MAX_LOG_SIZE_ERROR
        inlier_count = min(len(set(indices[inlier_mask].tolist())) for indices in (rows, columns))
        if inlier_count < _MIN_INLIER_COUNT:
            return None
        inliers = design[inlier_mask]
        moments = inliers.T @ target_points[inlier_mask, :2] + _LINEAR_PART_PRIOR @ matrix.T
        matrix = np.linalg.solve(inliers.T @ inliers + _LINEAR_PART_PRIOR, moments).T
    is_plausible = np.linalg.det(matrix[:, :2]) > 0 and np.linalg.cond(matrix[:, :2]) < _MAX_ANISOTROPY
    return Hypothesis(matrix, inlier_count) if is_plausible else None
