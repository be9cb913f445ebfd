"""Per-person scoring of `no_helmet` against labelled people and helmets."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from irinspect.detection.boxes import compute_iou
from irinspect.evaluation.matching import match_greedily


def has_item_on_head(person_boxes: NDArray, item_boxes: NDArray) -> NDArray[np.bool_]:
    """Return for each person whether an item is centred over their upper half, independently of `assign_items`."""
    person_sizes = person_boxes[:, 2:] - person_boxes[:, :2]
    item_centres = (item_boxes[:, None, :2] + item_boxes[:, None, 2:]) / 2
    x, y = ((item_centres - person_boxes[:, :2]) / person_sizes).transpose(2, 0, 1)
    is_on_head = (np.abs(x - 0.5) <= 0.5) & (y > -0.3) & (y <= 0.5)
    pairs = linear_sum_assignment(np.where(is_on_head, np.abs(x - 0.5) + np.abs(y), 1e6))
    return np.isin(np.arange(len(person_boxes)), pairs[1][is_on_head[pairs]])


def count_outcomes(
    person_boxes: NDArray,
    helmet_boxes: NDArray,
    bare_head_boxes: NDArray,
    detected_boxes: NDArray,
    outcomes: Sequence[str],
) -> Counter[str]:
    """Count the outcomes in one image. A violation that matches no labelled person is a false alarm.

    Args:
        person_boxes: The labelled people.
        helmet_boxes: The labelled helmets.
        bare_head_boxes: The labelled bare heads.
        detected_boxes: The detected people, by descending score. They are matched at IoU 0.5.
        outcomes: The outcome of each detected person.

    Returns:
        The counts by column name. `bare` is everyone without a helmet label, and `marked` those with a bare-head label.
    """
    is_bare = ~has_item_on_head(person_boxes, helmet_boxes)
    is_marked = is_bare & has_item_on_head(person_boxes, bare_head_boxes)
    counts = Counter(people=len(person_boxes), bare=int(is_bare.sum()), marked=int(is_marked.sum()))
    matches = match_greedily(compute_iou(detected_boxes, person_boxes), np.array([0.5]))[0]
    for index, outcome in zip(matches, outcomes, strict=True):
        if index >= 0 and is_bare[index]:
            counts[{"violates": "found", "complies": "passed"}.get(outcome, outcome)] += 1
            counts["marked_found"] += int(is_marked[index] and outcome == "violates")
        elif outcome == "violates":
            counts["false_on_helmeted" if index >= 0 else "false_on_unlabelled"] += 1
    return counts
