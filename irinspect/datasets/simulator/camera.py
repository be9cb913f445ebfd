"""A pinhole camera with a microbolometer's artefacts."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.simulator.solids import UP

SUPERSAMPLING = 2
"""Scenes are rendered at this multiple of the frame size, and averaged down."""


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera in world coordinates."""

    position: NDArray
    axes: NDArray
    """Rows: right, down and forward."""
    focal_length_px: float
    size: tuple[int, int]
    """The supersampled width and height."""

    @classmethod
    def from_target(cls, position: NDArray, target: NDArray, span_m: float, roll: float, size: tuple[int, int]) -> Self:
        """Aim from `position` at `target`, where `span_m` fills the frame's height. `roll` is in degrees."""
        distance = float(np.linalg.norm(target - position))
        forward = (target - position) / distance
        right = np.cross(forward, UP) / np.hypot(*forward[:2])
        down, cos, sin = np.cross(forward, right), np.cos(np.radians(roll)), np.sin(np.radians(roll))
        axes = np.array([cos * right + sin * down, cos * down - sin * right, forward])
        return cls(
            position,
            axes,
            SUPERSAMPLING * size[1] * distance / span_m,
            (SUPERSAMPLING * size[0], SUPERSAMPLING * size[1]),
        )

    def project_points(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Return the supersampled pixel coordinates and the depth of the world `points`."""
        camera_points = (points - self.position) @ self.axes.T
        return camera_points[..., :2] * (self.focal_length_px / camera_points[..., 2:].clip(min=0.05)) + np.array(
            self.size
        ) / 2, camera_points[..., 2]

    def compute_elevations(self, width: int, height: int) -> NDArray[np.float32]:
        """Return the sine of each pixel's angle above the horizon, on a grid of `width` by `height`."""
        x, y = (
            ((np.arange(count) + 0.5) / count - 0.5) * side / self.focal_length_px
            for count, side in zip((width, height), self.size, strict=True)
        )
        vertical = x * self.axes[0, 2] + y[:, None] * self.axes[1, 2] + self.axes[2, 2]
        return (vertical / np.sqrt(1 + x * x + y[:, None] ** 2)).astype(np.float32)


def apply_sensor_effects(
    celsius: NDArray[np.float32], degradation: float, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Add blur, vignetting, stripes and noise. `degradation` is 0 for a calibrated camera, 1 for a typical one."""
    height, width = celsius.shape
    blurred = cv2.GaussianBlur(celsius, (0, 0), 0.55 + degradation * min(rng.exponential(0.35), 2))
    halo = blurred - cv2.GaussianBlur(blurred, (0, 0), 2)
    image = blurred + degradation * rng.uniform(0, 0.4) * halo
    radius_squared = np.linspace(-1, 1, width) ** 2 + np.linspace(-1, 1, height)[:, None] ** 2
    noise_k = 0.05 * np.exp(degradation * rng.normal(0.2, 0.6))
    stripes = rng.normal(0, 0.5, width) + rng.normal(0, 0.35, (height, 1))
    noise = rng.standard_normal(image.shape, np.float32) + stripes
    return (image + degradation * rng.normal(0.1, 0.3) * radius_squared + noise_k * noise).round(2).astype(np.float32)
