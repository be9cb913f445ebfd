"""Sky, cloud, hills and ground, in kelvin above ambient."""

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.simulator.camera import SUPERSAMPLING, Camera


def make_fractal_noise(
    rng: np.random.Generator, size: tuple[int, int], cell_count: float, octave_count: int, stretch: float = 1
) -> NDArray:
    """Return value noise with a standard deviation of about 1.

    Args:
        rng: The source of randomness.
        size: The width and height.
        cell_count: The number of cells across the width, in the coarsest octave.
        octave_count: The number of octaves.
        stretch: How much wider than high the cells are.
    """
    total: NDArray = np.zeros((2, 2), np.float32)
    for octave in range(octave_count):
        column_count = int(cell_count * 2**octave) + 2
        shape = int(column_count * stretch * 0.75) + 2, column_count
        total = cv2.resize(total, shape[::-1], interpolation=cv2.INTER_CUBIC)
        total = total + 0.58**octave * rng.standard_normal(shape, np.float32)
    return cv2.resize(total, size, interpolation=cv2.INTER_CUBIC)


def render_outdoor_backdrop(
    camera: Camera, zenith_k: float, cloud_fraction: float, has_hills: bool, rng: np.random.Generator
) -> NDArray:
    """Return the backdrop at the frame's size, for a clear zenith of `zenith_k` and about `cloud_fraction` cover."""
    size = camera.size[0] // SUPERSAMPLING, camera.size[1] // SUPERSAMPLING
    elevations = camera.compute_elevations(*size)
    sky = zenith_k * (1 - 0.75 * np.exp(-elevations.clip(min=0) / 0.16))
    if cloud_fraction:
        cloud_noise = make_fractal_noise(rng, size, rng.uniform(1, 4), 6, rng.uniform(1, 3.5))
        cover = ((cloud_noise + 4 * (cloud_fraction - 0.5)) / rng.uniform(0.8, 3)).clip(0, 1)
        sky *= 1 - rng.uniform(0.3, 0.95) * cover
    skyline = has_hills * (rng.uniform(0.03, 0.3) + 0.02 * make_fractal_noise(rng, (size[0], 1), 2, 5, 0))
    land = rng.uniform(-2, 4) + rng.uniform(0.1, 0.7) * make_fractal_noise(rng, size, 12, 5, 2)
    return np.where(elevations > skyline, sky, land).astype(np.float32)
