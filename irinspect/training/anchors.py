"""Anchors fitted to a data set's boxes by k-means."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from irinspect.datasets.labels import Sample


def fit_anchors(samples: Sequence[Sample], input_size: int, anchor_count: int, seed: int) -> NDArray[np.float32]:
    """Return (anchor_count, 2) widths and heights for the boxes of `samples`, in input pixels, smallest first.

    The sizes are clustered in log space, since their errors are ratios.
    """
    sides = [
        (sample.boxes[:, 2:] - sample.boxes[:, :2])[~sample.difficult] * input_size / max(sample.width, sample.height)
        for sample in samples
    ]
    log_sides = np.log(np.concatenate(sides).clip(min=2))
    generator = np.random.default_rng(seed)
    # Random scaling models the augmentation, and gives even a single box enough distinct points.
    points = log_sides[generator.integers(len(log_sides), size=5000)] + generator.uniform(-0.4, 0.4, (5000, 1))
    with warnings.catch_warnings(action="ignore"):
        anchors = np.exp(kmeans2(points, anchor_count, iter=30, minit="++", seed=generator)[0])
    return anchors[anchors.prod(axis=1).argsort()].round(1).astype(np.float32)
