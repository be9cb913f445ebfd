"""Squirrel search (Jain, Singh and Rani, 2019) and its variant HCSSA, as an ask-and-tell minimiser in the unit cube.

In the paper's terms, the best point is the hickory tree, the elite points are the acorn trees, a move towards one of
them is a glide, a random restart is caused by a predator, and convergence of the elite is the end of winter.
"""

import math
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optimizers.henon import generate_henon_points

STATE_VERSION = 1
MIN_POPULATION = 5
_ELITE_COUNT = 3
_MAX_PREDATOR_PROBABILITY, _MIN_PREDATOR_PROBABILITY = 0.1, 0.001
_GLIDING_CONSTANT = 1.9
_GLIDING_DISTANCE_RANGE = (0.5, 1.11)
_LEVY_BETA, _LEVY_SIGMA, _LEVY_SCALE = 1.5, 0.69657, 0.01


def compute_default_population(max_evals: int) -> int:
    """Return the population size for `max_evals` evaluations: 6 for tens, rising to 20 at a thousand."""
    return min(max(round(0.63 * math.sqrt(max_evals)), 6), 20)


class SquirrelSearch:
    """An ask-and-tell minimiser in the unit cube: HCSSA, or plain squirrel search with `henon` and `cosine` off.

    Points may be told in any order, or never, and need not come from `ask`.

    Args:
        dimensions: The number of coordinates.
        max_evals: The planned number of evaluations, which sets the schedule. The caller decides when to stop.
        seed: The random seed; by default a random one.
        population: The population size; by default from `compute_default_population`.
        henon: Whether the initial population comes from the Henon map, and not from a uniform distribution.
        cosine: Whether the predator probability decays along a cosine, and is not constant.
    """

    def __init__(
        self,
        dimensions: int,
        max_evals: int,
        seed: int | None = None,
        *,
        population: int | None = None,
        henon: bool = True,
        cosine: bool = True,
    ) -> None:
        self.dimensions = _validate_integer("dimensions", dimensions, 1)
        self.max_evals = _validate_integer("max_evals", max_evals, 1)
        population = compute_default_population(max_evals) if population is None else population
        self.population = _validate_integer("population", population, MIN_POPULATION)
        self.cosine = cosine
        self.generation = 0
        self._rng = np.random.default_rng(None if seed is None else _validate_integer("seed", seed, 0))
        shape = self.population, self.dimensions
        self._queued_points = list(generate_henon_points(*shape, self._rng) if henon else self._rng.random(shape))
        self._members: list[tuple[float, NDArray]] = []  # the population as (value, point), best first
        self._new_results: list[tuple[float, NDArray]] = []  # told since the last generation

    def ask(self) -> NDArray[np.float64]:
        """Return the next point to evaluate."""
        if not self._queued_points:
            self._queued_points = list(self._advance_generation())
        return self._queued_points.pop(0)

    def tell(self, point: ArrayLike, value: float | None) -> None:
        """Record an evaluation.

        Args:
            point: Coordinates between 0 and 1.
            value: The objective there. None and NaN mean a failure, which is worse than any other value.
        """
        point = np.array(point, np.float64)
        if point.shape != (self.dimensions,) or not ((point >= 0) & (point <= 1)).all():
            raise ValueError(f"point must be {self.dimensions} numbers between 0 and 1, got {point}")
        self._new_results.append((math.inf if value is None or math.isnan(value) else float(value), point))

    def state(self) -> dict[str, Any]:
        """Return the whole state as data for `json.dump`, from which `restore` continues exactly."""
        return {
            "version": STATE_VERSION,
            **{name: getattr(self, name) for name in ("dimensions", "max_evals", "population", "cosine", "generation")},
            "random": self._rng.bit_generator.state,
            "planned": [point.tolist() for point in self._queued_points],
            "settled": [(value, point.tolist()) for value, point in self._members],
            "arrived": [(value, point.tolist()) for value, point in self._new_results],
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """Create a search from the result of `state`. Raise `ValueError` if a newer release saved it."""
        if state["version"] > STATE_VERSION:
            raise ValueError(f"state['version'] must be at most {STATE_VERSION}, got {state['version']}")
        search = cls(state["dimensions"], state["max_evals"], population=state["population"], cosine=state["cosine"])
        search.generation = state["generation"]
        search._rng.bit_generator.state = state["random"]
        search._queued_points = [np.array(point) for point in state["planned"]]
        search._members = [(value, np.array(point)) for value, point in state["settled"]]
        search._new_results = [(value, np.array(point)) for value, point in state["arrived"]]
        return search

    @property
    def progress(self) -> float:
        """The fraction of the planned generations that has passed: the paper's t/T."""
        generation_count = max(math.ceil((self.max_evals - self.population) / (self.population - 1)), 1)
        return min(self.generation / generation_count, 1)

    @property
    def predator_probability(self) -> float:
        """The probability that a member restarts at a random point in this generation."""
        if not self.cosine:
            return _MAX_PREDATOR_PROBABILITY
        probability_range = _MAX_PREDATOR_PROBABILITY - _MIN_PREDATOR_PROBABILITY
        return _MIN_PREDATOR_PROBABILITY + probability_range * math.cos(math.pi * self.progress / 2)

    def _advance_generation(self) -> NDArray[np.float64]:
        """Merge the new results into the population, and return a new point for every member but the best."""
        # New results replace the worst members; after a complete generation only the best member survives.
        survivors = self._members[: max(self.population - len(self._new_results), 1)]
        self._members = sorted(survivors + self._new_results, key=lambda member: member[0])[: self.population]
        self._new_results = []
        self.generation += 1
        rng = self._rng
        new_points = rng.random((self.population - 1, self.dimensions))
        valid_points = np.array([point for value, point in self._members if value < math.inf])
        if len(valid_points) < 2:
            return new_points
        best_point, elite_points, points = valid_points[0], valid_points[1 : 1 + _ELITE_COUNT], valid_points[1:]
        is_elite = np.arange(len(points)) < _ELITE_COUNT
        targets_best = is_elite | (rng.random(len(points)) < 0.5)
        elite_targets = elite_points[rng.integers(len(elite_points), size=len(points))]
        targets = np.where(targets_best[:, None], best_point, elite_targets)
        # One distance per coordinate: with one per point, the population soon collapses onto a line.
        distances = rng.uniform(*_GLIDING_DISTANCE_RANGE, points.shape)
        moved_points = points + distances * _GLIDING_CONSTANT * (targets - points)
        seasonal_threshold = 1e-5 / 365 ** (2.5 * self.progress)
        if np.linalg.norm(elite_points - best_point, axis=1).min() < seasonal_threshold:
            moved_points[~is_elite] = best_point + self._sample_levy_steps(moved_points[~is_elite].shape)
        is_moved = rng.random(len(points)) >= self.predator_probability
        new_points[: len(points)][is_moved] = 1 - np.abs(moved_points[is_moved] % 2 - 1)  # reflected at the bounds
        return new_points

    def _sample_levy_steps(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Draw Lévy-distributed steps by Mantegna's algorithm."""
        numerators, denominators = self._rng.standard_normal((2, *shape))
        return _LEVY_SCALE * _LEVY_SIGMA * numerators / np.abs(denominators) ** (1 / _LEVY_BETA)


def _validate_integer(name: str, value: object, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)
