"""An initial population from the Henon map."""

import numpy as np
from numpy.typing import NDArray

_BURN_IN_STEP_COUNT = 50


def generate_henon_points(point_count: int, dimension_count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return points in the unit cube, shaped (`point_count`, `dimension_count`), from an orbit that `rng` starts.

    A coordinate is the digits of an orbit value after the fourth decimal: the scaled orbit misses most of the cube.
    """
    x, y = rng.uniform(-0.1, 0.1, 2).tolist()  # orbits that start further from the origin can diverge
    orbit = []
    for _ in range(_BURN_IN_STEP_COUNT + point_count * dimension_count):
        x, y = 1 - 1.4 * x * x + y, 0.3 * x
        orbit.append(x)
    return (1e4 * np.array(orbit[_BURN_IN_STEP_COUNT:]) % 1).reshape(point_count, dimension_count)
