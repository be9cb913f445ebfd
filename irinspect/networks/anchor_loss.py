"""The loss of the anchor head: a quality focal loss (Li et al., 2020) on the final score.

Supervising objectness x class, the score that detections are ranked by, lets a region be ignored for a single class.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from irinspect.networks.anchor_head import AnchorHead
from irinspect.networks.assignment import assign_candidates, compute_aligned_scores
from irinspect.networks.box_loss import compute_paired_iou
from irinspect.networks.targets import Targets

BoxLoss = Callable[[Tensor, Tensor], Tensor]

_BOX_WEIGHT = 2.0
_CLASS_WEIGHT = 0.25
_NEGLIGIBLE_SCORE = 0.02


def compute_anchor_losses(
    head: AnchorHead,
    logits: Sequence[Tensor],
    targets: Targets,
    box_loss: BoxLoss,
    label_smoothing: float,
    is_aligned: bool,
) -> dict[str, Tensor]:
    """Return the box, score and class losses.

    Args:
        head: The head that produced `logits`.
        logits: Its output for each scale.
        targets: The labels of the batch.
        box_loss: The loss of each pair of a predicted and a target box.
        label_smoothing: The probability mass that is spread over all classes.
        is_aligned: Whether task-aligned assignment filters the candidates.
    """
    flat_logits = torch.cat([level.flatten(1, 3) for level in logits], dim=1)
    priors = head.build_priors(logits)
    objects = targets.select_objects()
    rows, candidates = assign_candidates(head.anchors, [level.shape[1:3] for level in logits], objects.boxes)
    matched = objects.select_rows(rows)
    positives = flat_logits[matched.image_indices, candidates]
    boxes = head.decode_boxes(positives[:, :4].sigmoid(), priors[candidates])
    scores = flat_logits[..., 4:5].sigmoid() * flat_logits[..., 5:].sigmoid()

    with torch.no_grad():
        candidate_indices = matched.image_indices * len(priors) + candidates
        score_indices = candidate_indices * head.class_count + matched.classes
        target_scores = compute_paired_iou(boxes, matched.boxes)
        if is_aligned:
            target_scores = compute_aligned_scores(
                rows, candidate_indices, target_scores, scores.view(-1)[score_indices]
            )
        weights = target_scores if is_aligned else torch.ones_like(target_scores)
        quality = torch.zeros_like(scores)
        quality.view(-1).scatter_reduce_(0, score_indices, target_scores, "amax")
        is_supervised = ~_compute_ignore_mask(head, flat_logits, priors, scores, targets)
        is_supervised.view(-1, head.class_count)[candidate_indices[weights > 0]] = True
    scores = scores.clamp(1e-6, 1 - 1e-6)
    entropy = -(quality * scores.log() + (1 - quality) * torch.log1p(-scores))
    one_hot = (
        functional.one_hot(matched.classes, head.class_count).float() * (1 - label_smoothing)
        + label_smoothing / head.class_count
    )
    class_entropy = functional.binary_cross_entropy_with_logits(positives[:, 5:], one_hot, reduction="none").sum(1)
    positive_weight = weights.sum().clamp(min=1)
    return {
        "box": _BOX_WEIGHT * (box_loss(boxes, matched.boxes) * weights).sum() / positive_weight,
        "score": (entropy * (scores - quality).square() * is_supervised).sum()
        / positive_weight.clamp(min=len(flat_logits)),
        "class": _CLASS_WEIGHT * (class_entropy * weights).sum() / positive_weight,
    }


def _compute_ignore_mask(
    head: AnchorHead, flat_logits: Tensor, priors: Tensor, scores: Tensor, targets: Targets
) -> Tensor:
    image_indices, candidates = (scores.amax(2) > _NEGLIGIBLE_SCORE).nonzero(as_tuple=True)
    boxes = head.decode_boxes(flat_logits[image_indices, candidates, :4].sigmoid(), priors[candidates])
    ignored = torch.zeros_like(scores, dtype=torch.bool)
    ignored[image_indices, candidates] = targets.compute_ignore_mask(image_indices, boxes, head.class_count)
    return ignored
