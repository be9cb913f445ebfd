"""The image that weather effects modify. Thermograms and photos share one scale, so each effect is written once."""

from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.palettes import invert_palette
from irinspect.detection.preprocess import replace_invalid_pixels

_IMAGE_SPAN_K = 30.0
_REFERENCE_WIDTH = 384


@dataclass
class ImageBuffer:
    """A mutable image. Its methods take lengths in pixels of a frame 384 wide, and multiply them by `scale_factor`."""

    values: NDArray
    """Shaped (height, width, channels), in kelvin. Black to white in an integer image counts as 30 K."""
    is_thermal: bool
    is_integer_image: bool
    rng: np.random.Generator
    motion: NDArray = field(default_factory=lambda: np.eye(2, 3))
    """The displacement of the image, as an affine matrix on pixel centres."""

    @classmethod
    def from_pixels(cls, pixels: NDArray, is_thermal: bool, rng: np.random.Generator) -> Self:
        """Copy `pixels`: temperatures or an integer image. With `is_thermal`, a palette is converted to levels."""
        is_integer_image = pixels.dtype.kind != "f"
        values = replace_invalid_pixels(invert_palette(pixels) if is_thermal and pixels.dtype == np.uint8 else pixels)
        if is_integer_image:
            low, high = (0, 255) if pixels.dtype == np.uint8 else (values.min(), values.max())
            values = (values - low) * np.float32(_IMAGE_SPAN_K / max(high - low, 1))
        return cls(np.atleast_3d(values).copy(), is_thermal, is_integer_image, rng)

    def to_pixels(self) -> NDArray:
        """Return float32 temperatures, or a uint8 image if the source was an integer image."""
        values = self.values if self.values.shape[2] > 1 else self.values[..., 0]
        if self.is_integer_image:
            return (values * (255 / _IMAGE_SPAN_K)).round().clip(0, 255).astype(np.uint8)
        return values.astype(np.float32)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        return self.values.shape[1], self.values.shape[0]

    @property
    def scale_factor(self) -> float:
        """The image's long side divided by 384."""
        return max(self.size) / _REFERENCE_WIDTH

    @property
    def white_level(self) -> float:
        """The value of white in an integer image."""
        return _IMAGE_SPAN_K

    def estimate_ambient_level(self) -> float:
        """Return the median of the warmer half of the range, which excludes the sky; in a photo, the grey of mist."""
        if not self.is_thermal:
            return 0.65 * self.white_level
        sample = self.values[::4, ::4]
        return float(np.median(sample[sample >= np.quantile(sample, (0.02, 0.98)).mean()]))

    def compute_blur(self, sigma: float) -> NDArray:
        """Return the values after a Gaussian blur of `sigma`."""
        return cv2.GaussianBlur(self.values, (0, 0), sigma * self.scale_factor).reshape(self.values.shape)

    def blend_towards(self, target: NDArray | float, weight: NDArray | float) -> None:
        """Interpolate the values towards `target` by `weight`, from 0 to 1."""
        self.values += (target - self.values) * (weight[..., None] if isinstance(weight, np.ndarray) else weight)

    def add_noise(self, deviation_k: float) -> None:
        """Add Gaussian noise with the standard deviation `deviation_k`."""
        self.values += deviation_k * self.rng.standard_normal((*self.values.shape[:2], 1), np.float32)

    def draw_streak_mask(self, count: int, length: float, width: float, blur_sigma: float) -> NDArray:
        """Return a mask of `count` falling particles. Nearer ones are longer, wider and fewer."""
        mask, slant = np.zeros(self.size[::-1], np.uint8), self.rng.normal(0, 0.2)
        starts = self.rng.uniform(-0.1, 1, (count, 2)) * self.size
        for start, proximity in zip(starts, np.sort(self.rng.random(count)) ** 3 + 0.25, strict=True):
            end = start + np.array([slant, 1]) * length * proximity * self.scale_factor
            thickness = max(round(width * proximity * self.scale_factor), 1)
            cv2.line(
                mask, start.astype(int).tolist(), end.astype(int).tolist(), (255 * min(proximity + 0.2, 1),), thickness
            )
        return cv2.GaussianBlur(mask, (0, 0), blur_sigma * self.scale_factor) / np.float32(255)

    def apply_motion_blur(self, length: float) -> None:
        """Blur along a line of `length` in a random direction."""
        radius_px, angle = length * self.scale_factor / 2, self.rng.uniform(0, np.pi)
        centre, kernel = int(radius_px) + 1, np.zeros((2 * int(radius_px) + 3,) * 2, np.float32)
        x, y = np.rint(
            centre + np.outer([np.cos(angle), np.sin(angle)], np.linspace(-radius_px, radius_px, 64))
        ).astype(int)
        np.add.at(kernel, (y, x), 1 / 64)
        self.values = cv2.filter2D(self.values, -1, kernel).reshape(self.values.shape)

    def apply_rigid_motion(self, degrees: float, shift: NDArray) -> None:
        """Rotate by `degrees` about the centre, and translate by `shift`."""
        self.motion = cv2.getRotationMatrix2D((self.size[0] / 2, self.size[1] / 2), degrees, 1)
        self.motion[:, 2] += shift * self.scale_factor
        moved = cv2.warpAffine(self.values, self.motion, self.size, borderMode=cv2.BORDER_REPLICATE)
        self.values = moved.reshape(self.values.shape)
