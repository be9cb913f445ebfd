"""The figures of a study."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from irinspect.tuning.results import TrialResult
from irinspect.tuning.sampler import SearchSpace

_PLANE_KEYS = ("learning_rate", "weight_decay")


def draw_convergence(trials: Sequence[TrialResult]) -> Figure:
    """Draw the score of each of `trials`, and their running maximum."""
    scores = np.array([trial.val_map50 for trial in trials], float)
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(scores, "o", color="C0", alpha=0.6, label="trial")
    axes.step(range(len(scores)), np.fmax.accumulate(scores), "C1", where="post", label="best so far")
    axes.axhline(scores[0], color="grey", linestyle="--", label="default recipe")
    for indices, style in _group_unscored_trials(trials):
        axes.plot(indices, np.full(len(indices), 0.02), transform=axes.get_xaxis_transform(), **style)
    axes.set(xlabel="Trial", ylabel="Validation mAP50 of the short training")
    axes.locator_params("x", integer=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=5)
    return figure


def draw_plane(trials: Sequence[TrialResult], best_index: int, space: SearchSpace) -> Figure:
    """Draw `trials` by learning rate and weight decay, on the scales of `space`, coloured by score."""
    x, y = np.array([[trial.settings.get(key) for key in _PLANE_KEYS] for trial in trials], float).T
    scores = np.array([trial.val_map50 for trial in trials], float)
    figure = Figure((7, 5.2), layout="constrained")
    axes = figure.subplots()
    # The lower limit is a quantile, so that one outlier does not compress the colour scale.
    points = axes.scatter(x, y, 70, scores, vmin=np.nanquantile(scores, 0.15), edgecolors="grey")
    figure.colorbar(points, label="Validation mAP50", extend="min")
    for index, marker, label in ((0, "s", "default recipe"), (best_index, "o", "best")):
        axes.plot(x[index], y[index], f"k{marker}", markersize=16, fillstyle="none", label=label)
    for indices, style in _group_unscored_trials(trials):
        axes.plot(x[indices], y[indices], **style)
    x_scale, y_scale = ("log" if getattr(space[key], "log", False) else "linear" for key in _PLANE_KEYS)
    axes.set(xlabel="Learning rate", ylabel="Weight decay", xscale=x_scale, yscale=y_scale)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":  # its default labels are mathtext, which `save_figure` turns off
            axis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside upper center", ncols=4, markerscale=0.7)
    return figure


def _group_unscored_trials(trials: Sequence[TrialResult]) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """Yield the indices of the failed trials and of the pruned ones, if there are any, each with its plot style."""
    for status, marker, colour in (("failed", "x", "red"), ("pruned", "+", "grey")):
        if indices := [trial.trial for trial in trials if trial.status == status]:
            yield indices, {"label": status, "marker": marker, "color": colour, "linestyle": ""}
