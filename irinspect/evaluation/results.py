"""The scores of one model on one set of labelled images."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from irinspect.evaluation.metrics import METRICS, compute_interval
from irinspect.evaluation.seed_intervals import compute_seed_margin, widen_interval

MIN_IMAGES_FOR_CLEAR_DIFFERENCE = 6
"""With fewer, even images that all favour one model do not pass a sign test at 5%, and a bootstrap is too narrow."""


@dataclass(frozen=True)
class ClassScore:
    """One row of metrics.csv, with its column names. The metrics are NaN for a class without labelled boxes."""

    label: str
    boxes: int
    difficult: int
    threshold: float | None
    ap50: float
    ap50_95: float
    precision: float
    recall: float
    f1: float
    intervals: dict[str, tuple[float, float]]
    """The 95% interval of each metric, by its name."""


class Difference(NamedTuple):
    """A difference in AP50, with its 95% interval over the images and, where there are several, the seeds."""

    label: str
    value: float
    low: float
    high: float
    image_count: int
    """The number of images of the smaller evaluation."""

    @property
    def has_enough_images(self) -> bool:
        """Whether the interval can be trusted."""
        return self.image_count >= MIN_IMAGES_FOR_CLEAR_DIFFERENCE

    @property
    def is_clear(self) -> bool:
        """Whether there are enough images, and the whole interval is on one side of zero."""
        return self.has_enough_images and (self.low > 0 or self.high < 0)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores of one model. `rows` and `map50` summarise the arrays."""

    model: str
    split: str
    images: int
    """The number of images."""
    names: tuple[str, ...]
    """The scored classes, in the order of the data config."""
    unscored_box_counts: dict[str, int]
    """The number of labelled boxes of each class of the data set that was not scored, because a model lacks it."""
    box_counts: NDArray[np.intp]
    """Shaped (class, 2): ordinary and difficult boxes."""
    thresholds: NDArray
    seed_values: NDArray[np.float64]
    """Shaped (seed, class, metric), with an extra last class for the mean over the classes that have boxes."""
    bootstrap_values: NDArray[np.float64]
    """`values` for each resample of the images. Evaluations of the same images use the same resamples."""
    curves: NDArray[np.float64]
    """Precision at IoU 0.5, shaped (class, recall point)."""
    confusion: NDArray[np.intp]
    """The result of `compute_confusion_matrix`."""

    @property
    def seed_count(self) -> int:
        """The number of trainings that the scores are a mean of."""
        return len(self.seed_values)

    @property
    def values(self) -> NDArray[np.float64]:
        """The mean of `seed_values` over the seeds."""
        return self.seed_values.mean(axis=0)

    @cached_property
    def rows(self) -> list[ClassScore]:
        """The score of each class of `names`, then their mean, labelled `all`."""
        box_counts = [*self.box_counts.tolist(), self.box_counts.sum(axis=0).tolist()]
        thresholds = *self.thresholds.astype(float).round(4).tolist(), None
        image_bounds, seed_margin = compute_interval(self.bootstrap_values), compute_seed_margin(self.seed_values)
        intervals = [
            {metric: (low, high) for metric, (low, high) in zip(METRICS, bounds, strict=True)}
            for bounds in widen_interval(self.values, image_bounds, seed_margin).clip(0, 1).transpose(1, 2, 0).tolist()
        ]
        columns = (*self.names, "all"), box_counts, thresholds, self.values.tolist(), intervals
        return [
            ClassScore(label, *counts, threshold, *values, class_intervals)  # type: ignore[call-arg]
            for label, counts, threshold, values, class_intervals in zip(*columns, strict=True)
        ]

    @property
    def map50(self) -> float:
        """The mean AP at IoU 0.5 over the scored classes that have boxes."""
        return float(self.values[-1, 0])

    @property
    def mean_curve(self) -> NDArray[np.float64]:
        """The mean of `curves` over the classes that have boxes."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return np.nanmean(self.curves, axis=0)

    def describe_unscored_classes(self) -> str:
        """Return the unscored classes as text, such as `reactor (12 boxes)`; it is empty if all were scored."""
        return ", ".join(
            f"{name} ({count} {'box' if count == 1 else 'boxes'})" for name, count in self.unscored_box_counts.items()
        )

    def compute_differences(self, baseline: Evaluation, *, has_same_weights: bool = False) -> list[Difference]:
        """Subtract the AP50 of `baseline`. The intervals are paired if both evaluations are of the same images.

        Args:
            baseline: An evaluation of the same classes.
            has_same_weights: Whether both evaluate the same trainings, so that their seeds are paired too.

        Returns:
            The difference for each of `rows`.

        Raises:
            ValueError: The scored classes differ.
        """
        if self.names != baseline.names:
            raise ValueError(f"baseline must have the scored classes {self.names}, got {baseline.names}")
        seed_ap50s, baseline_ap50s = self.seed_values[..., 0], baseline.seed_values[..., 0]
        seed_groups = [seed_ap50s - baseline_ap50s] if has_same_weights else [seed_ap50s, baseline_ap50s]
        values = (self.values - baseline.values)[:, 0]
        image_bounds = compute_interval(self.bootstrap_values[..., 0] - baseline.bootstrap_values[..., 0])
        lows, highs = widen_interval(values, image_bounds, compute_seed_margin(*seed_groups)).clip(-1, 1).tolist()
        return [
            Difference(label, value, low, high, min(self.images, baseline.images))
            for label, value, low, high in zip((*self.names, "all"), values.tolist(), lows, highs, strict=True)
        ]

    @classmethod
    def from_seeds(cls, evaluations: Sequence[Self]) -> Self:
        """Combine the `evaluations` of trainings that differ only in their seed. `confusion` is that of the first."""
        means: dict[str, Any] = {
            name: np.mean([getattr(evaluation, name) for evaluation in evaluations], axis=0)
            for name in ("thresholds", "bootstrap_values", "curves")
        }
        seed_values = np.concatenate([evaluation.seed_values for evaluation in evaluations])
        return replace(evaluations[0], seed_values=seed_values, **means)
