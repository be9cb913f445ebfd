"""Bare heads and bare hands: the direct evidence that a helmet or a glove is not worn."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.boxes import compute_containment
from irinspect.detection.detections import Detections
from irinspect.personnel.rules import BodyRegion

_MIN_CONFLICT_OVERLAP = 0.5
_BODY_WIDTH_HEADS, _UPPER_BODY_HEIGHT_HEADS, BODY_HEIGHT_HEADS = 2.5, 3.0, 7.0


def resolve_conflicts(
    items: Detections, bare_parts: Detections, thresholds: NDArray, body_region: BodyRegion
) -> tuple[Detections, Detections]:
    """Resolve the heads or hands that are detected both with their item and without it.

    Args:
        items: The helmets or gloves.
        bare_parts: The bare heads or hands.
        thresholds: The confidence threshold of each class.
        body_region: The region of both.

    Returns:
        `items`, with the score 0 for each that a bare part outscores; and the confident bare parts that conflict with
        no confident item. A conflict is therefore never a violation, and is compliance only if the item scores higher.
    """
    bare_parts = bare_parts[bare_parts.scores >= thresholds[bare_parts.classes]]
    covered_boxes = items.boxes.copy()
    if body_region == "head":  # a helmet's box is its shell, and the face under it can be detected as a head
        covered_boxes[:, 3] += items.boxes[:, 3] - items.boxes[:, 1]
    overlap = np.maximum(
        compute_containment(covered_boxes, bare_parts.boxes), compute_containment(bare_parts.boxes, covered_boxes).T
    )
    is_conflict = (overlap > _MIN_CONFLICT_OVERLAP) & (items.scores >= thresholds[items.classes])[:, None]
    is_outscored = (is_conflict & (bare_parts.scores > items.scores[:, None])).any(axis=1)
    return replace(items, scores=np.where(is_outscored, 0, items.scores)), bare_parts[~is_conflict.any(axis=0)]


def estimate_body_boxes(
    head_boxes: NDArray, frame_size: tuple[int, int], height_heads: float = _UPPER_BODY_HEIGHT_HEADS
) -> NDArray:
    """Return the box of an upright body under each of `head_boxes`, `height_heads` heads high, clipped to the frame."""
    x1, y1, x2, y2 = head_boxes.T
    centre_x, half_width = (x1 + x2) / 2, _BODY_WIDTH_HEADS * (x2 - x1) / 2
    boxes = np.stack([centre_x - half_width, y1, centre_x + half_width, y1 + height_heads * (y2 - y1)], 1)
    return boxes.clip(0, frame_size * 2)
