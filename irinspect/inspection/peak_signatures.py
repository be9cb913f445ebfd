"""Signatures of the surroundings of findings, by which two views of one part are recognised at any distance.

A signature is a log-polar image around the hot spot. A change of distance shifts it along its rings, and its coarser
sampling further out tolerates parallax. Worker processes import this, so it has no database code.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import batched, pairwise, starmap
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.frames.gaps import fill_gaps
from irinspect.thermal.findings import Finding

_RING_COUNT, _ANGLE_COUNT, _RING_RATIO = 26, 48, 1.16
SIGNATURE_TYPE = np.dtype([("centre", "<f4", 2), ("rings", "i1", (_RING_COUNT, _ANGLE_COUNT))])
"""`centre` is the spot's x and y in native pixels. `rings` is its local contrast, from the inside to the outside."""
_OUTSIDE_FRAME, _CONTRAST_GAIN = -128, 127
_IMAGE_SIDE_PX = 384  # the following lengths are in an image with this long side
_MIN_RADIUS_PX, _BLOB_RADIUS_PX, _PYRAMID_LEVEL_COUNT = 4.0, 40, 5
_NOISE_FLOOR_K = 0.15
_MAX_RING_SHIFT, _MAX_ANGLE_SHIFT, _OUTER_RING_COUNT = 10, 1, 7
# Added to the energy of each signature, so that featureless surroundings correlate with nothing.
_ENERGY_FLOOR, _OUTER_ENERGY_FLOOR = 30, 10
_BATCH_SIZE = 32  # pairs whose arrays fit in the CPU cache


class Similarity(NamedTuple):
    """The best alignment of two signatures.

    Attributes:
        correlation: That of all rings which both have, up to 1.
        outer_correlation: That of the outermost of them, which show the background.
        scale: How much larger the second view shows the part.
        cosine: The lower of the two correlations without their penalty for little texture. It is 1 for equal views.
    """

    correlation: float
    outer_correlation: float
    scale: float
    cosine: float

    @property
    def score(self) -> float:
        """The mean of the two correlations."""
        return (self.correlation + self.outer_correlation) / 2


def compute_signatures(celsius: NDArray[np.float32], findings: Sequence[Finding]) -> tuple[bytes, ...]:
    """Return the bytes of a `SIGNATURE_TYPE` for each of `findings` in the grid `celsius`."""
    if not findings:
        return ()
    grid, scale_factor = fill_gaps(celsius), _IMAGE_SIDE_PX / max(celsius.shape)
    size = [max(round(side * scale_factor), 1) for side in grid.shape[::-1]]
    image = cv2.resize(grid, size, interpolation=cv2.INTER_AREA if scale_factor < 1 else cv2.INTER_LINEAR)
    samples = np.sort(image[::6, ::6], axis=None)
    low_c, high_c = samples[int(0.02 * len(samples))], samples[int(0.97 * len(samples))]
    # Above the scene's range values grow logarithmically, so that a spot keeps its shape and does not dominate.
    knee_k, is_hot = (high_c - low_c + 1) / 2, image > high_c
    image[is_hot] = high_c + knee_k * np.log1p((image[is_hot] - high_c) / knee_k)
    pyramid: list[NDArray] = [image]
    for _ in range(_PYRAMID_LEVEL_COUNT - 1):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    signatures = np.empty(len(findings), SIGNATURE_TYPE)
    for signature, finding in zip(signatures, findings, strict=True):
        signature["centre"] = centre = _find_centre(grid, finding, math.ceil(_BLOB_RADIUS_PX / scale_factor))
        signature["rings"] = _sample_rings(pyramid, *((value + 0.5) * scale_factor - 0.5 for value in centre))
    return tuple(signature.tobytes() for signature in signatures)


def compare_signatures(signatures: NDArray, pairs: Sequence[tuple[int, int]]) -> list[Similarity]:
    """Return the similarity for each of `pairs`, which are indices into the `SIGNATURE_TYPE` array `signatures`."""
    similarities: list[Similarity] = []
    for batch in batched(pairs, _BATCH_SIZE):
        (first, first_mask), (second, second_mask) = (_unpack_rings(signatures[side]) for side in np.array(batch).T)
        # Shaped (pair, all or outer rings, ring shift). A small rotation hardly changes the energies.
        first_energy, second_energy = _sum_products(first**2, second_mask), _sum_products(first_mask, second**2)
        angle_shifts = range(-_MAX_ANGLE_SHIFT, _MAX_ANGLE_SHIFT + 1)
        products = np.array([_sum_products(first, np.roll(second, shift, axis=2)) for shift in angle_shifts])
        product = np.take_along_axis(products, products[:, :, :1].argmax(axis=0, keepdims=True), axis=0)[0]
        floors = np.array([[_ENERGY_FLOOR], [_OUTER_ENERGY_FLOOR]])
        correlations = product / np.sqrt((first_energy + floors) * (second_energy + floors))
        cosines = (product / np.sqrt(first_energy * second_energy + 1)).min(axis=1)
        rows, shifts = np.arange(len(batch)), correlations[:, 0].argmax(axis=1)
        columns = correlations[rows, :, shifts], _RING_RATIO ** (shifts - _MAX_RING_SHIFT), cosines[rows, shifts]
        similarities += starmap(Similarity, np.column_stack(columns).tolist())
    return similarities


def correlate_signatures(first: NDArray, second: NDArray) -> NDArray[np.float32]:
    """Return the correlation, at one scale, of each signature of `first` (rows) with each of `second` (columns)."""
    # Sums of integers are exact, so the result does not depend on the number of BLAS threads.
    rings = (np.where(side["rings"] == _OUTSIDE_FRAME, 0, side["rings"]) for side in (first, second))
    rows, columns = (values.reshape(len(values), -1).astype(np.float32) for values in rings)
    norms = (np.sqrt((values**2).sum(axis=1) + _ENERGY_FLOOR * _CONTRAST_GAIN**2) for values in (rows, columns))
    return rows @ columns.T / np.outer(*norms)


def _find_centre(grid: NDArray[np.float32], finding: Finding, radius_px: int) -> tuple[float, float]:
    """Return the centroid above the half maximum, since the peak pixel of a large spot differs from view to view."""
    x, y = finding.x, finding.y
    if finding.delta_k <= 0:
        return x, y
    left, top = max(x - radius_px, 0), max(y - radius_px, 0)
    excess = grid[top : y + radius_px + 1, left : x + radius_px + 1] - np.float32(grid[y, x] - finding.delta_k / 2)
    labels = (excess >= 0).astype(np.uint8)
    cv2.floodFill(labels, None, (x - left, y - top), 2, flags=8)
    moments = cv2.moments(excess * (labels == 2))
    return (left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"]) if moments["m00"] else (x, y)


def _sample_rings(pyramid: Sequence[NDArray[np.float32]], x: float, y: float) -> NDArray[np.int8]:
    offsets, level_slices = _build_sampling_grid()
    points = offsets + np.array([x, y], np.float32)
    rings = np.vstack(
        [
            cv2.remap(image, points[rows] / 2**level, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for level, (image, rows) in enumerate(zip(pyramid, level_slices, strict=True))
        ]
    )
    height, width = pyramid[0].shape
    xs, ys = points[..., 0], points[..., 1]
    mask = (xs >= -0.5) & (xs < width) & (ys >= -0.5) & (ys < height)
    counts = mask.sum(axis=1, keepdims=True).clip(min=1)
    radial_blur, angular_blur = _build_blur_matrices()
    detail = rings - radial_blur @ rings @ angular_blur
    detail = (detail - (detail * mask).sum(axis=1, keepdims=True) / counts) * mask  # every spot is radially alike
    contrast = np.tanh(detail / (np.sqrt((detail**2).sum(axis=1, keepdims=True) / counts) + _NOISE_FLOOR_K))
    return np.where(mask, np.rint(contrast * _CONTRAST_GAIN), _OUTSIDE_FRAME).astype(np.int8)


def _sum_products(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    indices, weights = _index_diagonals()
    ring_products = (first @ np.ascontiguousarray(second.mT)).reshape(len(first), -1)
    return np.einsum("nsr,ksr->nks", ring_products[:, indices], weights)  # no BLAS, whose threads cost more than this


def _unpack_rings(signatures: NDArray) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    mask = (signatures["rings"] != _OUTSIDE_FRAME).astype(np.float32)
    return signatures["rings"] * mask / _CONTRAST_GAIN, mask


@cache
def _build_sampling_grid() -> tuple[NDArray[np.float32], list[slice]]:
    """Return the x and y offset of each sample, and for each pyramid level the rings that are as coarse as it."""
    radii = _MIN_RADIUS_PX * _RING_RATIO ** np.arange(_RING_COUNT)
    angles = np.arange(_ANGLE_COUNT) * 2 * np.pi / _ANGLE_COUNT
    offsets = radii[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    bounds = [0, *np.searchsorted(radii, 8 * 2 ** np.arange(1, _PYRAMID_LEVEL_COUNT)), _RING_COUNT]
    return offsets.astype(np.float32), list(starmap(slice, pairwise(bounds)))


@cache
def _build_blur_matrices() -> tuple[NDArray, NDArray]:
    """Return Gaussian blurs across the rings and, periodic, around them."""
    ring_offsets, angle_offsets = (np.subtract.outer(*[np.arange(count)] * 2) for count in (_RING_COUNT, _ANGLE_COUNT))
    angle_offsets = np.minimum(angle_offsets % _ANGLE_COUNT, -angle_offsets % _ANGLE_COUNT)
    radial, angular = (np.exp(-0.5 * offsets**2, dtype=np.float32) for offsets in (ring_offsets / 3, angle_offsets / 4))
    return radial / radial.sum(axis=1, keepdims=True), angular / angular.sum(axis=0)


@cache
def _index_diagonals() -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Return for each ring shift its flat indices in a matrix of ring products, and masks for all and outer rings."""
    rows = np.arange(_RING_COUNT)
    columns = rows + np.arange(-_MAX_RING_SHIFT, _MAX_RING_SHIFT + 1)[:, None]
    is_valid = (columns >= 0) & (columns < _RING_COUNT)
    is_outer = np.maximum(rows, columns) >= _RING_COUNT - _OUTER_RING_COUNT
    return (rows * _RING_COUNT + columns) * is_valid, np.array([is_valid, is_valid & is_outer], np.float32)
