"""Recognition of the peak that appears where two thin parts cross in the image."""

import numpy as np

from irinspect.thermal.hot_spots import HotSpot
from irinspect.thermal.segmentation import Grid, sample_circles

_RADIUS_PX = 9  # multiplied by `Scene.scale`
_MIN_CONTRAST_K = 4.0
_MAX_BEND_DEGREES = 20
_MAX_ARM_DEGREES = 45
_MAX_RISE_FRACTION = 0.5  # of the parts' contrast with the sky


def is_crossing(celsius: Grid, spot: HotSpot, scale: float) -> bool:
    """Return whether `spot` is where two straight, thin parts cross, and no warmer than their overlap explains.

    A thin part blurs with the sky and reads low. Two of them cover more of a pixel, so their crossing reads higher.

    Args:
        celsius: The grid, with its gaps filled.
        spot: The spot.
        scale: The frame's size relative to 384 pixels.
    """
    (values_c,) = sample_circles(celsius, spot.x, spot.y, [_RADIUS_PX * scale])
    values_c = np.roll(values_c, -values_c.argmin())
    contrast_k = values_c.max() - values_c[0]
    edges = np.flatnonzero(np.diff(values_c > values_c[0] + contrast_k / 2, append=False))
    if contrast_k < _MIN_CONTRAST_K or len(edges) != 8:  # four arms
        return False
    starts_degrees, ends_degrees = edges.reshape(4, 2).T * 360 / len(values_c)
    directions_degrees = (starts_degrees + ends_degrees) / 2
    is_straight = (abs(directions_degrees[2:] - directions_degrees[:2] - 180) < _MAX_BEND_DEGREES).all()
    is_thin = (ends_degrees - starts_degrees <= _MAX_ARM_DEGREES).all()
    return bool(is_straight and is_thin and spot.max_c - values_c.max() < _MAX_RISE_FRACTION * contrast_k)
