"""The effect of each weather type on an image. These are plausible models, not fitted to real storms."""

import cv2
import numpy as np

from irinspect.datasets.simulator.backdrop import make_fractal_noise
from irinspect.datasets.weather.image_buffer import ImageBuffer

_SENSOR_NOISE_K = 0.08


def apply_rain(image: ImageBuffer, rate_mm_h: float) -> None:
    """Simulate rain: cloud warms the sky, water cools surfaces, and a wet lens attenuates and blurs."""
    ambient_level = _apply_overcast(image, 1 / (1 + rate_mm_h / 6))
    if image.is_thermal:
        image.blend_towards(np.minimum(image.values, ambient_level), rate_mm_h / (rate_mm_h + 25))
    droplet_mask = (make_fractal_noise(image.rng, image.size, 5, 2) + np.log(rate_mm_h / 45)).clip(0, 1)
    image.blend_towards(image.compute_blur(3), droplet_mask)
    image.blend_towards(
        ambient_level - 1.5 * image.is_thermal, 0.55 * image.draw_streak_mask(round(9 * rate_mm_h), 40, 1.5, 0.6)
    )
    image.blend_towards(ambient_level, rate_mm_h / (rate_mm_h + 50))
    image.values = image.compute_blur(0.3 + rate_mm_h / 45)
    image.add_noise(_SENSOR_NOISE_K)


def apply_wind(image: ImageBuffer, speed_m_s: float) -> None:
    """Simulate a gust: it shakes the camera with the square of its speed, and cools what is above ambient."""
    if image.is_thermal:
        image.blend_towards(np.minimum(image.values, image.estimate_ambient_level()), 1 - max(speed_m_s, 1) ** -0.45)
    force = (speed_m_s / 17) ** 2
    image.apply_rigid_motion(image.rng.normal(0, 2 * force), image.rng.normal(0, 6 * force, 2))
    image.apply_motion_blur(11 * force)
    image.add_noise(_SENSOR_NOISE_K)


def apply_hail(image: ImageBuffer, diameter_mm: float) -> None:
    """Simulate hail: streaks that are 15 K below ambient, or white, under an overcast sky."""
    ambient_level = _apply_overcast(image, 0.4)
    stone_mask = image.draw_streak_mask(round(150 + 8 * diameter_mm), 30, diameter_mm / 4, 0.8)
    image.blend_towards(ambient_level - 15 if image.is_thermal else image.white_level, 0.5 * stone_mask)
    image.add_noise(_SENSOR_NOISE_K)


def apply_lightning(image: ImageBuffer, distance_km: float) -> None:
    """Simulate lightning: the channel saturates, the lower gain quantises the scene, and the pulse bands the rows."""
    _apply_overcast(image, 0.4)
    rng, proximity, (width, height) = image.rng, 1 / distance_km, image.size
    channel = np.zeros((height, width), np.uint8)
    trunk = np.cumsum(rng.normal((0, 1), (0.9, 0.4), (30, 2)), axis=0) * height / 27
    trunk += rng.uniform(0.1, 0.9) * width, -0.05 * height
    forks = [
        trunk[index] + np.cumsum(rng.normal((side, 0.8), 0.6, (9, 2)), axis=0) * height / 27
        for index, side in ((5, -1), (12, 1))
    ]
    for line, thickness in ((trunk, 2.5), *((fork, 1) for fork in forks)):
        cv2.polylines(
            channel,
            [line.astype(np.int32)],
            False,
            (1,),
            max(round(thickness * proximity**0.5 * image.scale_factor), 1),
        )
    small_channel = cv2.resize(channel.astype(np.float32), (96, 72), interpolation=cv2.INTER_AREA)
    glow = cv2.resize(cv2.GaussianBlur(small_channel, (0, 0), 4), image.size)
    low, peak = float(image.values.min()), 150 * proximity**0.5
    bands = np.repeat(rng.normal(0, 0.45 * proximity**0.5, 48), -(-height // 48))[:height, None]
    image.values += (peak * channel + peak * glow + bands)[..., None]
    if not image.is_thermal:
        image.values *= 1 + 0.5 * proximity**0.5
    image.add_noise(_SENSOR_NOISE_K)
    step = peak / 255
    image.values = low + step * ((image.values - low) / step).round().clip(0, 255)


def apply_over_exposure(image: ImageBuffer, stops: float) -> None:
    """Brighten a photo by `stops`."""
    image.values = image.values * 2 ** (stops / 2.2)  # a photo's levels are gamma-encoded


def apply_motion_blur(image: ImageBuffer, percent_of_width: float) -> None:
    """Blur along a line of `percent_of_width`."""
    image.apply_motion_blur(percent_of_width * 3.84)


def _apply_overcast(image: ImageBuffer, remaining_fraction: float) -> float:
    """Reduce the sky's difference from ambient to `remaining_fraction`, and return the ambient level."""
    ambient_level = image.estimate_ambient_level()
    if image.is_thermal:
        image.blend_towards(np.maximum(image.values, ambient_level - 1), 1 - remaining_fraction)
    return ambient_level
