"""Task-aligned assignment (Feng et al., "TOOD", 2021) and the loss of the anchor-free head.

No tensor's shape depends on its values, so a GPU is never synchronised.
"""

import torch
from torch import Tensor
from torch.nn import functional

from irinspect.networks.box_loss import compute_ciou_loss, compute_paired_iou
from irinspect.networks.targets import OBJECT, Targets

_CELLS_PER_OBJECT = 10
_MIN_CANDIDATE_RADIUS_PX = 6
_IOU_WEIGHT, _L1_WEIGHT = 2.5, 0.5


def compute_anchor_free_loss(
    boxes: Tensor, logits: Tensor, cell_centres: Tensor, targets: Targets, label_smoothing: float
) -> dict[str, Tensor]:
    """Return the `box` and `score` losses of a batch.

    Args:
        boxes: Predicted boxes (B, N, 4) in input pixels.
        logits: Predicted class logits (B, N, classes).
        cell_centres: The centre (N, 2) of each cell in input pixels.
        targets: Objects, and regions in which their class is neither object nor background.
        label_smoothing: The fraction of an object's target score that is spread over all classes.
    """
    batch_size, cell_count, class_count = logits.shape
    with torch.no_grad():
        centres = (targets.boxes[:, :2] + targets.boxes[:, 2:]) / 2
        radii = ((targets.boxes[:, 2:] - targets.boxes[:, :2]) / 2).clamp(min=_MIN_CANDIDATE_RADIUS_PX)
        is_inside = ((cell_centres - centres[:, None]).abs() < radii[:, None]).all(2)
        is_object = (targets.roles == OBJECT)[:, None]
        quality = _assign_cells(boxes, logits, targets, is_inside & is_object)

        def reduce_by_class(values: Tensor) -> Tensor:
            maxima = _compute_group_maxima(
                values, targets.image_indices * class_count + targets.classes, batch_size * class_count
            )
            return maxima.view(batch_size, class_count, cell_count).transpose(1, 2)

        target_scores = reduce_by_class(quality)
        is_ignored = (reduce_by_class((is_inside & ~is_object).float()) > 0) & (target_scores == 0)
        target_scores = target_scores.lerp(target_scores.mean(2, keepdim=True), label_smoothing)
        weights, cell_indices = quality.topk(_CELLS_PER_OBJECT, 1)
    predicted_boxes = boxes[targets.image_indices[:, None], cell_indices].flatten(0, 1)
    target_boxes = targets.boxes.repeat_interleave(_CELLS_PER_OBJECT, 0)
    target_sizes = (target_boxes[:, 2:] - target_boxes[:, :2]).clamp(min=8).repeat(1, 2)
    l1_errors = ((predicted_boxes - target_boxes).abs() / target_sizes).sum(1)
    box_errors = _IOU_WEIGHT * compute_ciou_loss(predicted_boxes, target_boxes) + _L1_WEIGHT * l1_errors
    score_errors = functional.binary_cross_entropy_with_logits(logits, target_scores, reduction="none")
    total_weight = weights.sum().clamp(min=1)
    return {
        "box": (box_errors * weights.flatten()).sum() / total_weight,
        "score": (score_errors * ~is_ignored).sum() / total_weight,
    }


def _assign_cells(boxes: Tensor, logits: Tensor, targets: Targets, is_candidate: Tensor) -> Tensor:
    """Return the target score (row, N) of each cell for each row of `targets`; 0 where it is not assigned."""
    cell_count = boxes.shape[1]
    iou = compute_paired_iou(boxes[targets.image_indices].flatten(0, 1), targets.boxes.repeat_interleave(cell_count, 0))
    iou = iou.view(-1, cell_count) * is_candidate
    alignment = logits[targets.image_indices, :, targets.classes].sigmoid().sqrt() * iou**6
    iou = iou * ((alignment >= alignment.topk(_CELLS_PER_OBJECT, 1).values[:, -1:]) & (alignment > 0))
    # A cell that several objects chose learns the one that it overlaps most.
    iou = iou * (iou >= _compute_group_maxima(iou, targets.image_indices, len(boxes))[targets.image_indices])
    alignment = alignment * (iou > 0)
    return alignment / (alignment.amax(1, keepdim=True) + 1e-20) * iou.amax(1, keepdim=True)


def _compute_group_maxima(values: Tensor, group_indices: Tensor, group_count: int) -> Tensor:
    maxima = values.new_zeros(group_count, values.shape[1])
    return maxima.scatter_reduce_(0, group_indices[:, None].expand_as(values), values, "amax")
