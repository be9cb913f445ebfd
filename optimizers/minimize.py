"""Squirrel search behind the interface of SciPy's global optimisers."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, OptimizeResult

from optimizers.squirrels import SquirrelSearch


def hcssa(
    func: Callable[[NDArray[np.float64]], float],
    bounds: ArrayLike | Bounds,
    *,
    max_evals: int,
    seed: int | None = None,
    population: int | None = None,
    henon: bool = True,
    cosine: bool = True,
) -> OptimizeResult:
    """Minimise a function within bounds by HCSSA. With `henon` and `cosine` off, this is plain squirrel search.

    Args:
        func: The objective. A call that raises or returns NaN counts as the worst result.
        bounds: One (low, high) pair for each dimension, or SciPy's `Bounds`.
        max_evals: The exact number of calls of `func`.
        seed: The random seed; by default a random one.
        population: The population size; by default 6 to 20, rising with `max_evals`.
        henon: Whether the initial population comes from the Henon map, and not from a uniform distribution.
        cosine: Whether the predator probability decays along a cosine, and is not constant.

    Returns:
        SciPy's result, with two more fields: `nfail`, the number of failed calls, and `history`, the best value after
        each call.

    Raises:
        ValueError: An argument is invalid.

    Example:
        >>> result = hcssa(lambda x: (x[0] - 1) ** 2 + (x[1] + 2) ** 2, [(-5, 5), (-5, 5)], max_evals=500, seed=0)
        >>> result.x.round(1).tolist()
        [1.0, -2.0]
    """
    low, high = _validate_bounds(bounds)
    search = SquirrelSearch(len(low), max_evals, seed, population=population, henon=henon, cosine=cosine)
    best_x, best_value, history = None, math.inf, np.empty(max_evals)
    failure_count, failure_cause = 0, "NaN or infinity"
    for index in range(max_evals):
        point = search.ask()
        x = np.clip(low * (1 - point) + high * point, low, high)
        try:
            value = float(np.asarray(func(x.copy())).item())
        except Exception as error:
            value, failure_cause = math.nan, repr(error)
        search.tell(point, value)
        failure_count += math.isnan(value)
        if best_x is None or value < best_value:
            best_x, best_value = x, min(best_value, value)
        history[index] = best_value
    success = best_value < math.inf
    return OptimizeResult(
        x=best_x,
        fun=best_value,
        success=success,
        message=f"Reached max_evals={max_evals}." if success else f"Every evaluation failed: {failure_cause}.",
        nfev=max_evals,
        nfail=failure_count,
        nit=search.generation,
        history=history,
    )


def _validate_bounds(bounds: ArrayLike | Bounds) -> NDArray[np.float64]:
    """Return the lower and the upper bounds, shaped (2, dimension)."""
    try:
        pairs = np.column_stack([bounds.lb, bounds.ub]) if isinstance(bounds, Bounds) else np.array(bounds, np.float64)
    except TypeError, ValueError:
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError("bounds must be one (low, high) pair of numbers for each dimension")
    for index, (low, high) in enumerate(pairs):
        if not -math.inf < low <= high < math.inf:
            raise ValueError(f"bounds[{index}] must be finite with low <= high, got ({low:g}, {high:g})")
    return pairs.T
