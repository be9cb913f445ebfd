"""95% intervals that cover the training seed as well as the choice of images.

A bootstrap over three seeds gives far too narrow an interval, so the seeds' margin comes from Student's t. It is
added in quadrature to each margin of the images' bootstrap, as in the method of variance estimates recovery (MOVER).
"""

import numpy as np
from numpy.typing import NDArray


def compute_seed_margin(*seed_value_groups: NDArray) -> NDArray[np.float64]:
    """Compute the 95% margin of one group's mean, or of the difference of independent groups' means (Welch).

    Args:
        *seed_value_groups: Arrays with the seed on the first axis. A group of one seed is taken as a constant.

    Returns:
        The half-width of the interval, shaped like one seed's values.
    """
    if not (groups := [group for group in seed_value_groups if len(group) > 1]):
        return np.zeros(seed_value_groups[0].shape[1:])
    from scipy.special import stdtrit

    mean_variances = np.array([group.var(axis=0, ddof=1) / len(group) for group in groups])
    variance = mean_variances.sum(axis=0)
    denominator = sum(values**2 / (len(group) - 1) for values, group in zip(mean_variances, groups, strict=True))
    degrees_of_freedom = np.divide(variance**2, denominator, out=np.ones_like(variance), where=denominator > 0)
    return stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance)


def widen_interval(values: NDArray, bounds: NDArray, seed_margin: NDArray) -> NDArray[np.float64]:
    """Add the seeds' margin to intervals over the images.

    Args:
        values: The estimates.
        bounds: Their lower and upper bounds over resamples of the images, on the first axis.
        seed_margin: The result of `compute_seed_margin`. Where it is 0, the bounds are unchanged.

    Returns:
        The bounds that cover both, shaped like `bounds`.
    """
    low = values - np.hypot((values - bounds[0]).clip(min=0), seed_margin)
    high = values + np.hypot((bounds[1] - values).clip(min=0), seed_margin)
    return np.where(seed_margin > 0, [low, high], bounds)
