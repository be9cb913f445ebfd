"""The local and global features by which frames of one location are recognised.

Local features are upright RootSIFT (Arandjelović and Zisserman, 2012) on a contrast-normalised grey channel. The global
descriptor is their VLAD (Jégou et al., 2010). `benchmarks.registration_codebook` builds the projection and the
vocabulary from simulated frames. Stored features are comparable only under one codebook.
"""

import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.frames.gaps import fill_gaps

CODEBOOK_PATH = Path(__file__).with_name("registration_codebook.npz")
IMAGE_SIDE_PX = 288
DESCRIPTOR_LENGTH, WORD_LENGTH, WORD_COUNT = 64, 32, 128
GLOBAL_DESCRIPTOR_LENGTH = WORD_COUNT * WORD_LENGTH
DESCRIPTOR_GAIN = 256
"""A stored descriptor is the projected RootSIFT vector multiplied by this."""
_GLOBAL_DESCRIPTOR_NORM = 1024  # dot products stay below 2**24, so that float32 computes them exactly
_MAX_KEYPOINT_COUNT = 500
_MIN_IMAGE_SIDE_PX = 16
_CONTRAST_SIGMA_PX = 12
_NOISE_FLOOR_K = 0.05
_HEADER = struct.Struct("<5Id")


class Codebook(NamedTuple):
    """The mean (128) and the principal axes (128, 64) of RootSIFT vectors, and the visual words (128, 32)."""

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    words: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    """What registration needs of one frame.

    Attributes:
        width: The frame's native width.
        height: Its native height.
        image: Its normalised grey channel, with a long side of `IMAGE_SIDE_PX`.
        keypoints: The x, y and size of each keypoint in `image`, shaped (N, 3).
        descriptors: Their descriptors, shaped (N, `DESCRIPTOR_LENGTH`).
        structure_fraction: The fraction of it that is warm structure, as opposed to sky.
    """

    width: int
    height: int
    image: NDArray[np.uint8]
    keypoints: NDArray[np.float32]
    descriptors: NDArray[np.int8]
    structure_fraction: float

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Return the features of which `content` is the `to_bytes`."""
        width, height, row_count, column_count, count, structure_fraction = _HEADER.unpack_from(content)
        keypoints = np.frombuffer(content, "<f4", 3 * count, _HEADER.size).reshape(count, 3)
        descriptors = np.frombuffer(content, np.int8, count * DESCRIPTOR_LENGTH, _HEADER.size + keypoints.nbytes)
        image = np.frombuffer(content[-row_count * column_count :], np.uint8).reshape(row_count, column_count)
        return cls(width, height, image, keypoints, descriptors.reshape(count, DESCRIPTOR_LENGTH), structure_fraction)

    def to_bytes(self) -> bytes:
        """Return the features for storage."""
        header = _HEADER.pack(self.width, self.height, *self.image.shape, len(self.keypoints), self.structure_fraction)
        return header + self.keypoints.astype("<f4").tobytes() + self.descriptors.tobytes() + self.image.tobytes()

    @property
    def native_to_image(self) -> NDArray[np.float64]:
        """The 3x3 matrix from native pixel indices to those of `image`."""
        scale_y, scale_x = np.divide(self.image.shape, (self.height, self.width))
        return np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]])


def extract_features(celsius: NDArray[np.floating]) -> FrameFeatures:
    """Return the features of the temperature grid `celsius`, in which NaN is a missing reading."""
    image, structure_fraction = normalise_contrast(celsius)
    keypoints, root_sift = compute_root_sift(image)
    codebook = _load_codebook()
    descriptors = np.rint((root_sift - codebook.mean) @ codebook.axes * DESCRIPTOR_GAIN).clip(-127, 127)
    return FrameFeatures(
        celsius.shape[1], celsius.shape[0], image, keypoints, descriptors.astype(np.int8), structure_fraction
    )


def compute_global_descriptor(features: FrameFeatures) -> NDArray[np.int8]:
    """Return a vector whose dot product with another frame's is high if the frames look alike."""
    words = _load_codebook().words
    vectors = features.descriptors[:, :WORD_LENGTH] / np.float32(DESCRIPTOR_GAIN)
    word_indices = (vectors @ words.T - (words**2).sum(axis=1) / 2).argmax(axis=1)
    residuals, sums = vectors - words[word_indices], np.zeros_like(words)
    np.add.at(sums, word_indices, residuals / (np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-9))
    sums /= (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9) ** 0.7  # damps repeated parts, such as sheds
    sums *= _GLOBAL_DESCRIPTOR_NORM / (np.linalg.norm(sums) + 1e-9)
    return np.rint(sums).clip(-127, 127).astype(np.int8).ravel()


def normalise_contrast(celsius: NDArray[np.floating]) -> tuple[NDArray[np.uint8], float]:
    """Return the `image` and the `structure_fraction` of `celsius`.

    The image has no local mean or contrast, since both change with weather and load.
    """
    scale_factor = IMAGE_SIDE_PX / max(celsius.shape)
    size = [max(round(side * scale_factor), _MIN_IMAGE_SIDE_PX) for side in celsius.shape[::-1]]
    values: NDArray = fill_gaps(np.where(np.isfinite(celsius), celsius, np.nan).astype(np.float32))
    values = cv2.resize(values, size, interpolation=cv2.INTER_AREA if scale_factor < 1 else cv2.INTER_CUBIC)
    # Without the cap, a fault would flatten its surroundings, which would then differ after its repair.
    low, high = np.quantile(values[::2, ::2], (0.02, 0.97))
    values = cv2.GaussianBlur(np.minimum(values - low, 1.3 * (high - low) + 1, dtype=np.float32), (0, 0), 0.5)
    levels = (values * (255 / max(high - low, _NOISE_FLOOR_K))).clip(0, 255).astype(np.uint8)
    structure_fraction = float(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].mean())
    detail = values - _blur_widely(values)
    energy = detail**2
    floor_k = 0.25 * np.sqrt(np.minimum(energy, np.quantile(energy[::2, ::2], 0.95)).mean()) + _NOISE_FLOOR_K
    image = 128 + 127 * np.tanh(0.5 * detail / (np.sqrt(_blur_widely(energy)) + floor_k))
    return image.astype(np.uint8), structure_fraction


def compute_root_sift(image: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the strongest keypoints of `image` as x, y and size, and their RootSIFT vectors."""
    sift = cv2.SIFT.create(contrastThreshold=0.02, edgeThreshold=15)
    distinct_keypoints = {(keypoint.pt, keypoint.size): keypoint for keypoint in sift.detect(image, None)}
    keypoints = sorted(distinct_keypoints.values(), key=lambda point: (-point.response * point.size**0.5, point.pt))
    if not keypoints:
        return np.empty((0, 3), np.float32), np.empty((0, 128), np.float32)
    for keypoint in keypoints:  # cameras are held upright, and a fixed orientation tells more parts apart
        keypoint.angle = 0
    selected_keypoints, vectors = sift.compute(image, keypoints[:_MAX_KEYPOINT_COUNT])
    geometry = np.array([(*keypoint.pt, keypoint.size) for keypoint in selected_keypoints], np.float32)
    return geometry, np.sqrt(vectors / vectors.sum(axis=1, keepdims=True).clip(min=1), dtype=np.float32)


def _blur_widely(values: NDArray) -> NDArray:
    small = cv2.resize(values, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), _CONTRAST_SIGMA_PX / 4), values.shape[::-1])


@cache
def _load_codebook() -> Codebook:
    with np.load(CODEBOOK_PATH) as arrays:
        return Codebook(**{name: arrays[name].astype(np.float32) for name in Codebook._fields})
