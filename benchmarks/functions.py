"""Standard test functions, under their usual names. Many swarm methods favour the centre, so the optimum is shifted."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type Function = Callable[[NDArray], float]


def sphere(z: NDArray) -> float:
    return z @ z


def rosenbrock(z: NDArray) -> float:
    return (100 * (z[1:] + 1 - (z[:-1] + 1) ** 2) ** 2 + z[:-1] ** 2).sum()


def rastrigin(z: NDArray) -> float:
    return (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum()


def ackley(z: NDArray) -> float:
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(z @ z / len(z))) - np.exp(np.cos(2 * np.pi * z).mean())


def griewank(z: NDArray) -> float:
    return 1 + z @ z / 4000 - np.cos(z / np.sqrt(np.arange(1, len(z) + 1))).prod()


def levy(z: NDArray) -> float:
    w = 1 + z / 4
    inner_terms = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)).sum()
    return np.sin(np.pi * w[0]) ** 2 + inner_terms + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def zakharov(z: NDArray) -> float:
    weighted_sum = 0.5 * np.arange(1, len(z) + 1) @ z
    return z @ z + weighted_sum**2 + weighted_sum**4


def schwefel_1_2(z: NDArray) -> float:
    return (z.cumsum() ** 2).sum()


def alpine(z: NDArray) -> float:
    return np.abs(z * np.sin(z) + 0.1 * z).sum()


def salomon(z: NDArray) -> float:
    radius = np.sqrt(z @ z)
    return 1 - np.cos(2 * np.pi * radius) + 0.1 * radius


# Each has its minimum, 0, at the origin. The number is half the side of its usual domain.
DEVELOPMENT_FUNCTIONS: dict[Function, float] = {sphere: 5.12, rosenbrock: 2.048, rastrigin: 5.12, ackley: 32.768}
HELD_OUT_FUNCTIONS: dict[Function, float] = {
    griewank: 600,
    levy: 10,
    zakharov: 7.5,
    schwefel_1_2: 100,
    alpine: 10,
    salomon: 100,
}
"""No design choice of the optimiser was made on these."""


def shift_function(function: Function, dimension_count: int, seed: int) -> Function:
    """Scale `function` to the unit cube, with each coordinate of its optimum 0.1 to 0.4 from the centre."""
    rng = np.random.default_rng([seed, dimension_count])
    optimum = 0.5 + rng.choice([-1, 1], dimension_count) * rng.uniform(0.1, 0.4, dimension_count)
    side = 2 * (DEVELOPMENT_FUNCTIONS | HELD_OUT_FUNCTIONS)[function]
    return lambda point: float(function((point - optimum) * side))
