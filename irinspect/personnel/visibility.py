"""Whether a body region is visible enough for a missing detection to count as a violation."""

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.boxes import compute_areas, compute_containment
from irinspect.personnel.rules import BodyRegion

# At the network's input size. Below these, the item would be under about 7 pixels.
_MIN_PERSON_SIZE_PX: dict[BodyRegion, int] = {"head": 36, "hands": 100, "held": 60, "arm": 100, "torso": 60}
_EDGE_MARGIN_FRACTION = 0.003
_MAX_BACKGROUND_RANGE = 30


def check_visibility(
    boxes: NDArray, body_region: BodyRegion, frame_size: tuple[int, int], input_size: int, top_row: NDArray | None
) -> list[str]:
    """Return for each person the reason why `body_region` cannot be evaluated, or "" if it can.

    Args:
        boxes: The boxes of all people in the frame.
        body_region: The region that must be visible.
        frame_size: The frame's width and height.
        input_size: The longer side of the network's input.
        top_row: The frame's first row of pixels. With None, every box at the top edge counts as truncated.
    """
    x1, y1, x2, y2 = boxes.T
    width, height = x2 - x1, y2 - y1
    margin = _EDGE_MARGIN_FRACTION * max(frame_size)
    at_left, at_top = (boxes[:, :2] <= margin).T
    at_right, at_bottom = (boxes[:, 2:] >= np.array(frame_size) - margin).T
    if body_region == "head":
        if top_row is not None:  # boxes are loose, and often touch the edge when the head does not
            at_top[at_top] = [not _is_uniform_background(top_row, box[0], box[2]) for box in boxes[at_top].tolist()]
        is_close_up = at_bottom & (width > 0.5 * height)  # it fills the frame's height and still shows the head
        is_truncated = (at_top & ~is_close_up) | ((at_left | at_right) & (width < 0.2 * height))
        region_boxes = np.stack([x1 + width / 4, y1, x2 - width / 4, y1 + height / 6], 1)
    else:
        is_truncated = at_left | at_right | (at_bottom & (height < 1.6 * width))
        if body_region == "torso":  # the box can hold only the legs
            is_truncated |= at_top
        region_boxes = np.stack([x1, y1 + height * 0.25, x2, y1 + height * 0.6], 1)
    # A larger person whose feet are no higher in the frame stands in front.
    is_in_front = (y2 >= y2[:, None] - margin) & (compute_areas(boxes) > compute_areas(boxes)[:, None])
    body_boxes = np.stack([x1 + width / 6, y1 + height / 8, x2 - width / 6, y2], 1)
    is_occluded = ((compute_containment(region_boxes, body_boxes) > 0.8) & is_in_front).any(axis=1)
    is_small = np.maximum(width, height) * min(input_size / max(frame_size), 1) < _MIN_PERSON_SIZE_PX[body_region]
    body_part = "hands" if body_region == "held" else body_region
    reasons = ["too small", f"{body_part} out of the picture", f"{body_part} hidden"]
    return np.select([is_small, is_truncated, is_occluded], reasons, "").tolist()


def _is_uniform_background(row: NDArray, x1: float, x2: float) -> bool:
    """Return whether `row` has one colour from outside the box, on either side, to well past its centre."""
    spans = ([round(x1 + fraction * (x2 - x1)) for fraction in span] for span in ((-0.15, 0.8), (0.2, 1.15)))
    return any(
        0 <= start < end <= len(row) and np.ptp(row[start:end], axis=0).max() < _MAX_BACKGROUND_RANGE
        for start, end in spans
    )
