"""HCSSA's moves, filtered by a Gaussian-process surrogate, for objectives that allow only tens of evaluations.

This is not the paper's algorithm. It evaluates one of many moves: the one with the lowest lower confidence bound.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from optimizers.henon import generate_henon_points
from optimizers.squirrels import SquirrelSearch

INITIAL_POINT_COUNT = 6
_POPULATION = 12
_CANDIDATE_COUNT = 240
_MAX_FITTED_POINT_COUNT = 200
"""The fit takes cubic time, so it uses the best points only."""
_LENGTH_SCALES = (0.1, 0.2, 0.4, 0.8, 1.6)
"""As fractions of the unit cube's diagonal."""
_NOISE_VARIANCES = np.array([1e-5, 1e-3, 1e-2, 0.1, 0.5])
"""As fractions of the signal's variance."""


def propose_filtered_point(
    points: ArrayLike,
    values: ArrayLike,
    index: int,
    seed: int,
    round_points: Callable[[NDArray], NDArray] | None = None,
) -> NDArray[np.float64]:
    """Return the next point to evaluate in a minimisation over the unit cube. Equal arguments give an equal point.

    Args:
        points: The evaluated points, shaped (count, dimension). The count may be 0.
        values: The objective at each of `points`. NaN and infinity mean a failure, which counts as the worst value.
        index: The number of earlier proposals, with those that have no value.
        seed: The random seed of the whole search.
        round_points: For a space with discrete coordinates: returns its argument's rows rounded as `points` are.

    Returns:
        A point of the Henon map for the first `INITIAL_POINT_COUNT` indices, and then a filtered move. That is one
        of `points` only if every move is.

    Example:
        >>> points, values = np.empty((0, 2)), []
        >>> for index in range(30):
        ...     points = np.vstack([points, propose_filtered_point(points, values, index, seed=0)])
        ...     values.append(((points[-1] - (0.3, 0.8)) ** 2).sum())
        >>> points[np.argmin(values)].round(1).tolist()
        [0.3, 0.8]
    """
    evaluated_points, values = np.asarray(points, np.float64), np.asarray(values, np.float64)
    dimension_count = evaluated_points.shape[1]
    if index < INITIAL_POINT_COUNT:
        return generate_henon_points(INITIAL_POINT_COUNT, dimension_count, np.random.default_rng(seed))[index]
    rng, is_finite = np.random.default_rng([seed, index]), np.isfinite(values)
    values = np.where(is_finite, values, max(values[is_finite], default=0))
    ranked_indices = np.argsort(values, kind="stable")[:_MAX_FITTED_POINT_COUNT]
    points, values = evaluated_points[ranked_indices], values[ranked_indices]
    if len(np.unique(values)) < 2:
        return rng.random((dimension_count,))

    # With no new results, each generation is another draw of moves from the same population.
    search = SquirrelSearch(
        dimension_count, _CANDIDATE_COUNT, int(rng.integers(2**32)), population=_POPULATION, henon=False
    )
    for point, value in zip(points[:_POPULATION], values, strict=False):
        search.tell(point, value)
    candidates = np.array([search.ask() for _ in range(_CANDIDATE_COUNT)])
    candidates = round_points(candidates) if round_points else candidates
    is_evaluated = cdist(candidates, evaluated_points).min(axis=1) == 0
    means, deviations = _predict_values(points, _standardise_values(values), candidates)
    return candidates[np.argmin(np.where(is_evaluated, np.inf, means - deviations))]


def _standardise_values(values: NDArray) -> NDArray:
    """Return `values` with mean 0 and variance 1, after a logarithm that keeps outliers from dominating the fit."""
    excesses = values - values.min()
    logarithms = np.log1p(excesses / np.median(excesses[excesses > 0]))
    return (logarithms - logarithms.mean()) / logarithms.std()


def _predict_values(points: NDArray, values: NDArray, candidates: NDArray) -> tuple[NDArray, NDArray]:
    """Return the posterior mean and deviation at `candidates`, with the most likely length scale and noise."""
    distances = cdist(points, points) / math.sqrt(points.shape[1])
    fits = []
    for length_scale in _LENGTH_SCALES:
        # Noise only shifts the eigenvalues, so one decomposition serves every noise variance.
        eigenvalues, eigenvectors = np.linalg.eigh(_compute_matern_kernel(distances / length_scale))
        spectra, projections = eigenvalues + _NOISE_VARIANCES[:, None], values @ eigenvectors
        signal_variances = (projections**2 / spectra).mean(axis=1)
        deviances = len(values) * np.log(signal_variances) + np.log(spectra).sum(axis=1)
        index = deviances.argmin()
        fits.append((deviances[index], length_scale, eigenvectors, spectra[index], signal_variances[index]))
    _, length_scale, eigenvectors, spectrum, signal_variance = min(fits, key=lambda fit: fit[0])
    candidate_distances = cdist(candidates, points) / math.sqrt(points.shape[1])
    covariances = _compute_matern_kernel(candidate_distances / length_scale) @ eigenvectors
    variances = signal_variance * (1 - (covariances**2 / spectrum).sum(axis=1)).clip(min=0)
    return covariances @ (values @ eigenvectors / spectrum), np.sqrt(variances)


def _compute_matern_kernel(scaled_distances: NDArray) -> NDArray:
    """Return the Matérn kernel of smoothness 5/2."""
    r = math.sqrt(5) * scaled_distances
    return (1 + r + r**2 / 3) * np.exp(-r)
