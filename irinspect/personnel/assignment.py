"""Assignment of detected items to the people who wear or hold them."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from irinspect.detection.boxes import compute_containment
from irinspect.personnel.rules import BodyRegion

_MAX_ITEMS_PER_PERSON: dict[BodyRegion, int] = {"head": 1, "hands": 2, "held": 2, "arm": 1, "torso": 1}
_INFEASIBLE_COST = 1e6


def assign_items(
    item_boxes: NDArray, item_scores: NDArray, person_boxes: NDArray, body_region: BodyRegion
) -> NDArray[np.intp]:
    """Assign each item to at most one person, at the lowest total cost.

    Args:
        item_boxes: The boxes of the items.
        item_scores: Their confidences. Where items compete for a person, a higher one is preferred.
        person_boxes: The boxes of the people.
        body_region: Where an item must be on its person.

    Returns:
        For each item, an index into `person_boxes`, or -1.
    """
    person_indices, capacity = np.full(len(item_boxes), -1), _MAX_ITEMS_PER_PERSON[body_region]
    if len(item_boxes) and len(person_boxes):
        costs = _compute_costs(item_boxes, person_boxes, body_region) - item_scores[:, None]
        costs = np.repeat(costs, capacity, axis=1)
        for item_index, slot_index in zip(*linear_sum_assignment(costs), strict=True):
            if costs[item_index, slot_index] < _INFEASIBLE_COST / 2:
                person_indices[item_index] = slot_index // capacity
    return person_indices


def _compute_costs(item_boxes: NDArray, person_boxes: NDArray, body_region: BodyRegion) -> NDArray:
    """Return an (item, person) matrix of the item's distance from its expected location on that person."""
    person_sizes = person_boxes[:, 2:] - person_boxes[:, :2]
    item_centres = (item_boxes[:, None, :2] + item_boxes[:, None, 2:]) / 2
    # The item's centre and size, as fractions of the person's box.
    x, y = ((item_centres - person_boxes[:, :2]) / person_sizes).transpose(2, 0, 1)
    width, height = ((item_boxes[:, 2:] - item_boxes[:, :2])[:, None] / person_sizes).transpose(2, 0, 1)
    overlap, x_offset = compute_containment(item_boxes, person_boxes), np.abs(x - 0.5)
    if body_region == "head":
        # A worn helmet is at the top of its person's box, under a raised arm, or just above a box that omits the head.
        # One in a hand or on a table is lower.
        top = y - height / 2
        is_feasible = (top > -np.minimum(1.6 * height, 0.35)) & (top < np.clip(1.2 * height, 0.1, 0.25))
        is_feasible &= (x_offset < 0.5) & (height > 0.04) & (width < 1.3)
        cost = 4 * np.abs(top) + x_offset + (1 - overlap) + 0.3 * np.abs(np.log(np.maximum(width, 1e-3) / 0.45))
    elif body_region == "hands":
        is_feasible = (overlap > 0.3) & (width * height < 0.35)
        cost = (1 - overlap) + np.abs(y - 0.5) + 0.3 * x_offset
    elif body_region == "arm":
        is_feasible = (overlap > 0.5) & (y > 0.1) & (y < 0.8)
        cost = (1 - overlap) + np.abs(y - 0.35) + 0.3 * x_offset
    elif body_region == "torso":
        is_feasible = (overlap > 0.6) & (y > 0.15) & (y < 0.85) & (x_offset < 0.3)
        cost = (1 - overlap) + np.abs(y - 0.4) + x_offset
    else:  # a pole is mostly outside its holder's box, but must intersect it above the knees
        margins = np.hstack([person_sizes * (-0.1, -0.05), person_sizes * (0.1, -0.3)])
        overlap = compute_containment(item_boxes, person_boxes + margins)
        is_feasible = overlap > 0
        cost = (1 - overlap) + 0.3 * x_offset
    return np.where(is_feasible, cost, _INFEASIBLE_COST)
