"""AP, precision, recall and F1 from matches, and their bootstrap intervals."""

import warnings
from collections.abc import Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from irinspect.evaluation.matching import ClassMatches

RECALL_POINTS = np.linspace(0, 1, 101)
METRICS = ("ap50", "ap50_95", "precision", "recall", "f1")
MIN_SCORE = 0.001
"""The lowest score of the detections that AP includes."""

_THRESHOLD_CHOICES = np.arange(10, 71) / 100
_FALLBACK_THRESHOLD = 0.25
_MIN_BOXES_FOR_CLASS_THRESHOLD = 30
_MAX_BATCH_ELEMENTS = 2**18


def compute_precision_curves(matches: ClassMatches, image_weights: NDArray | None = None) -> NDArray[np.float64]:
    """Compute the interpolated precision of one class.

    Args:
        matches: The matches of the class.
        image_weights: How many times each image counts; once by default. Its leading axes are kept in the result.

    Returns:
        Precision, shaped (IoU threshold, recall point). It is NaN if the class has no labelled boxes.
    """
    image_weights = np.ones(len(matches.box_counts), np.intp) if image_weights is None else image_weights
    weight_rows = image_weights.reshape(-1, len(matches.box_counts))
    box_counts, row_indices = weight_rows @ matches.box_counts, np.arange(len(weight_rows))[:, None]
    weights = weight_rows.take(matches.image_indices, axis=1)
    cumulative_weights = weights.cumsum(axis=1)
    curves = np.zeros((len(matches.is_true_positive), len(weight_rows), len(RECALL_POINTS)))
    for curve, (indices, is_true_positive) in zip(curves, matches.matched_detections, strict=True):
        true_counts = weights[:, indices[is_true_positive]].cumsum(axis=1)
        false_counts = (cumulative_weights[:, indices] - weights[:, indices].cumsum(axis=1))[:, is_true_positive]
        precisions = true_counts / np.maximum(true_counts + false_counts, 1)
        # A precision counts at the last recall point that its recall reaches; the envelope extends it to the others.
        point_indices = np.searchsorted(RECALL_POINTS, true_counts / box_counts.clip(min=1)[:, None], "right") - 1
        np.maximum.at(curve.ravel(), (row_indices * len(RECALL_POINTS) + point_indices).ravel(), precisions.ravel())
    envelopes = np.maximum.accumulate(curves.swapaxes(0, 1)[..., ::-1], axis=2)[..., ::-1]
    envelopes[box_counts == 0] = np.nan
    return envelopes.reshape(*image_weights.shape[:-1], *envelopes.shape[1:])


def compute_metrics(
    matches: Sequence[ClassMatches], thresholds: Sequence[float], image_weights: NDArray | None = None
) -> NDArray:
    """Compute `METRICS` for each class.

    Args:
        matches: The matches of each class.
        thresholds: The confidence threshold of each class, for precision, recall and F1.
        image_weights: How many times each image counts; once by default. Its leading axes are kept in the result.

    Returns:
        An array shaped (class, metric), with the mean as an extra last row. A class with no labelled boxes is NaN,
        and the mean excludes it.
    """
    image_weights = np.ones(len(matches[0].box_counts), np.intp) if image_weights is None else image_weights
    rows = []
    for class_matches, threshold in zip(matches, thresholds, strict=True):
        curves = compute_precision_curves(class_matches, image_weights)
        true_count, false_count, box_count = counts = _count_outcomes(class_matches, threshold, image_weights)
        rates = true_count / (true_count + false_count).clip(min=1), true_count / box_count.clip(min=1)
        values = np.stack([curves[..., 0, :].mean(-1), curves.mean((-2, -1)), *rates, _compute_f1(*counts)], axis=-1)
        rows.append(np.where(box_count[..., None] > 0, values, np.nan))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.stack([*rows, np.nanmean(rows, axis=0)], axis=-2)


def bootstrap_metrics(
    matches: Sequence[ClassMatches], thresholds: Sequence[float], resample_count: int, seed: int
) -> NDArray:
    """Repeat `compute_metrics` on images drawn with replacement.

    Args:
        matches: The matches of each class.
        thresholds: The confidence threshold of each class.
        resample_count: The number of bootstrap resamples.
        seed: Calls with the same seed and number of images draw the same resamples, so their results are paired.

    Returns:
        An array shaped (resample, class + 1, metric).
    """
    rng, image_count = np.random.default_rng(seed), len(matches[0].box_counts)
    resamples = (rng.integers(image_count, size=image_count) for _ in range(resample_count))
    weight_rows = (np.bincount(indices, minlength=image_count) for indices in resamples)
    row_length = max(image_count, *(len(class_matches.scores) for class_matches in matches), len(RECALL_POINTS))
    batches = batched(weight_rows, max(_MAX_BATCH_ELEMENTS // row_length, 1))
    return np.concatenate([compute_metrics(matches, thresholds, np.array(batch)) for batch in batches])


def compute_interval(bootstrap_values: NDArray) -> NDArray:
    """Return the bounds of the 95% percentile interval over the first axis of `bootstrap_values`, in its place."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanquantile(bootstrap_values, (0.025, 0.975), axis=0)


def select_thresholds(matches: Sequence[ClassMatches]) -> list[float]:
    """Return the confidence threshold that maximises the smoothed F1 of each class of `matches`.

    A class with few labelled boxes takes the threshold that is best for all classes together.
    """
    image_weights = np.ones(len(matches[0].box_counts), np.intp)
    counts = np.array(
        [
            [_count_outcomes(class_matches, threshold, image_weights) for threshold in _THRESHOLD_CHOICES]
            for class_matches in matches
        ]
    )
    return [
        _maximise_f1(class_counts if class_counts[0, 2] >= _MIN_BOXES_FOR_CLASS_THRESHOLD else counts.sum(axis=0))
        for class_counts in counts
    ]


def _maximise_f1(counts_by_threshold: NDArray) -> float:
    smoothed_f1 = np.convolve(_compute_f1(*counts_by_threshold.T), np.hanning(13), "same")
    return float(_THRESHOLD_CHOICES[smoothed_f1.argmax()]) if smoothed_f1.any() else _FALLBACK_THRESHOLD


def _count_outcomes(matches: ClassMatches, threshold: float, image_weights: NDArray) -> tuple[NDArray, ...]:
    """Return the weighted counts of true positives, false positives and labelled boxes at IoU 0.5."""
    confident_count = np.count_nonzero(matches.scores >= np.float32(threshold))
    weights = image_weights[..., matches.image_indices[:confident_count]]
    return (
        weights @ matches.is_true_positive[0, :confident_count],
        weights @ matches.is_false_positive[0, :confident_count],
        image_weights @ matches.box_counts,
    )


def _compute_f1(true_count: NDArray, false_count: NDArray, box_count: NDArray) -> NDArray:
    return 2 * true_count / np.maximum(true_count + false_count + box_count, 1)
