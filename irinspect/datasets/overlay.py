"""Simulated camera overlays: a colour bar, a logo, readings and a crosshair."""

import random

import cv2
import numpy as np
from numpy.typing import NDArray

_WHITE, _BLACK = (255,) * 3, (0,) * 3
_REFERENCE_WIDTH = 320


def draw_overlay(image: NDArray[np.uint8], palette: NDArray[np.uint8], rng: random.Random) -> NDArray[np.uint8]:
    """Return a copy of `image` with a random overlay.

    Args:
        image: The pixels, shaped (height, width, channels).
        palette: The colours of the bar, shaped (levels, channels), coldest first.
        rng: The source of randomness.
    """
    image, (height, width) = image.copy(), image.shape[:2]
    scale_factor = width / _REFERENCE_WIDTH

    def draw_text(text: str, x_fraction: float, y_fraction: float, size: float) -> None:
        x, y = round(x_fraction * width), round(y_fraction * height)
        font_scale, thickness = size * scale_factor, max(round(2.2 * size * scale_factor), 1)
        (text_width, text_height), baseline = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, font_scale, thickness)
        if rng.random() < 0.5:
            cv2.rectangle(image, (x - 2, y - text_height - 2), (x + text_width + 2, y + baseline), _BLACK, cv2.FILLED)
        cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, font_scale, _WHITE, thickness, cv2.LINE_AA)

    left = rng.uniform(0.88, 0.94) if rng.random() < 0.8 else rng.uniform(0.01, 0.04)
    top, bottom = rng.uniform(0.1, 0.2), rng.uniform(0.75, 0.88)
    x1, x2 = round(left * width), round((left + rng.uniform(0.02, 0.05)) * width)
    y1, y2 = round(top * height), round(bottom * height)
    image[y1:y2, x1:x2] = palette[np.linspace(len(palette) - 1, 0, y2 - y1).astype(int), None]
    cv2.rectangle(image, (x1, y1), (x2, y2), rng.choice([_WHITE, _BLACK]))
    for y_fraction in (top - 0.02, bottom + 0.07):
        draw_text(f"{rng.uniform(-10, 90):.1f}", max(left - 0.04, 0.01), y_fraction, 0.42)
    reading = f"{rng.choice(['Max', 'Sp1', 'Spot', ''])} {rng.uniform(0, 120):.1f} C"
    draw_text(reading, 0.08, 0.09, rng.uniform(0.4, 0.7))
    draw_text("".join(rng.choices("ABDEFGHIKLMORSTU", k=rng.randint(3, 6))), 0.03, 0.96, rng.uniform(0.5, 0.8))
    centre = round(rng.uniform(0.3, 0.7) * width), round(rng.uniform(0.3, 0.7) * height)
    cv2.drawMarker(image, centre, _WHITE, cv2.MARKER_CROSS, round(20 * scale_factor), max(round(scale_factor), 1))
    return image
