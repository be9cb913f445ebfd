"""Views of a drawn yard, for the tests of faults with several observations."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import tifffile

_YARD_SIDE_PX = 600


class View(NamedTuple):
    """A temperature grid, and the peak pixel of each spot that it shows."""

    celsius: np.ndarray
    peaks: list[tuple[int, int]]


@cache
def _draw_yard(seed):
    random, yard = np.random.default_rng(seed), np.full((_YARD_SIDE_PX,) * 2, 16, np.float32)
    for _ in range(500):
        start = random.integers(0, _YARD_SIDE_PX, 2)
        end = start + random.integers(-60, 60, 2)
        cv2.line(yard, start.tolist(), end.tolist(), random.uniform(14, 21), int(random.integers(2, 9)))
    return cv2.GaussianBlur(yard, (0, 0), 0.8)


def draw_view(seed, spots, zoom=1.0, centre=(0, 0), *, bay_seed=None, width=384):
    """Return the view of the yard `seed` that is aimed at `centre`.

    Args:
        seed: Selects the yard.
        spots: The rise over 20 °C of each spot, by its x and y from the yard's centre.
        zoom: The magnification.
        centre: The x and y from the yard's centre.
        bay_seed: Selects the equipment within 90 pixels of the yard's centre, independently of the background.
        width: The frame's width.
    """
    ys, xs = np.mgrid[:_YARD_SIDE_PX, :_YARD_SIDE_PX].astype(np.float32) - _YARD_SIDE_PX / 2
    yard = np.where(np.hypot(xs, ys) < 90, _draw_yard(seed if bay_seed is None else bay_seed), _draw_yard(seed))
    for (x, y), rise_k in spots.items():
        yard += (20 + rise_k - yard) * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 18)
    scale, size = zoom * width / 384, np.array([width, width * 3 // 4])
    offset = size / 2 - scale * (np.array(centre) + _YARD_SIDE_PX / 2)
    celsius = cv2.warpAffine(yard, np.column_stack([scale * np.eye(2), offset]), size.tolist())
    pixels = [np.rint(scale * (np.array(spot) + _YARD_SIDE_PX / 2) + offset).astype(int) for spot in spots]
    return View(celsius, [tuple(pixel.tolist()) for pixel in pixels if ((pixel >= 0) & (pixel < size)).all()])


def write_view(path, view, minute):
    """Write `view` as a TIFF that was taken at that minute of one hour."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, view.celsius, datetime=f"2026:05:01 10:{minute:02}:00")
