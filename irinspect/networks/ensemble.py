"""An ensemble of the DINOv2 network and a small anchored one, whose candidates are merged inside the graph."""

import torch
from torch import Tensor
from torch.nn import functional

from irinspect.networks.anchor_free import AnchorFreeNetwork
from irinspect.networks.network import Network, NetworkOutputs
from irinspect.networks.targets import Targets

type Candidates = tuple[Tensor, Tensor]
"""Boxes (B, N, 4) and scores (B, N, classes)."""
CANDIDATES_PER_MEMBER = 400
_MIN_MATCH_IOU = 0.55


class EnsembleNetwork(AnchorFreeNetwork):
    """The DINOv2 network with `partner` beside it. Each has its own loss; the features are DINOv2's."""

    def __init__(self, class_count: int, input_channels: int, drop_path_rate: float, partner: Network) -> None:
        super().__init__(class_count, input_channels, drop_path_rate)
        self.partner = partner

    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        boxes, scores, features = super().forward_with_features(images)
        return *merge_candidates((boxes, scores), self.partner(images)), features

    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        partner_losses = self.partner.compute_losses(images, targets, label_smoothing)
        losses = super().compute_losses(images, targets, label_smoothing)
        return losses | {f"partner_{name}": loss for name, loss in partner_losses.items()}


def merge_candidates(first: Candidates, second: Candidates) -> Candidates:
    """Return the top candidates of two networks, each averaged with the overlapping candidates of the other.

    A candidate's score for a class is the mean of its own and the highest among the other network's overlapping
    candidates, so a box that only one network finds keeps half its score.
    """
    first, second = _select_top_candidates(*first), _select_top_candidates(*second)
    is_match = (_compute_iou(first[0], second[0]) > _MIN_MATCH_IOU).float()
    boxes, scores = zip(
        _average_with_matches(first, second, is_match),
        _average_with_matches(second, first, is_match.transpose(1, 2)),
        strict=True,
    )
    return torch.cat(boxes, 1), torch.cat(scores, 1)


def _select_top_candidates(boxes: Tensor, scores: Tensor) -> Candidates:
    # The padding keeps the count constant in the exported graph, whatever the input size.
    boxes, scores = (functional.pad(values, (0, 0, 0, CANDIDATES_PER_MEMBER)) for values in (boxes, scores))
    indices = scores.amax(2, keepdim=True).topk(CANDIDATES_PER_MEMBER, 1).indices
    return boxes.gather(1, indices.expand(-1, -1, 4)), scores.gather(1, indices.expand(-1, -1, scores.shape[2]))


def _compute_iou(boxes: Tensor, other_boxes: Tensor) -> Tensor:
    x1, y1, x2, y2 = boxes[:, :, None].unbind(3)
    other_x1, other_y1, other_x2, other_y2 = other_boxes[:, None].unbind(3)
    intersection = (x2.minimum(other_x2) - x1.maximum(other_x1)).relu()
    intersection = intersection * (y2.minimum(other_y2) - y1.maximum(other_y1)).relu()
    return intersection / ((x2 - x1) * (y2 - y1) + (other_x2 - other_x1) * (other_y2 - other_y1) - intersection + 1e-6)


def _average_with_matches(own: Candidates, other: Candidates, is_match: Tensor) -> Candidates:
    (boxes, scores), (other_boxes, other_scores) = own, other
    matched_scores = (is_match[:, :, None] * other_scores.transpose(1, 2)[:, None]).amax(3)
    matched_weights, indices = (is_match * other_scores.amax(2)[:, None]).max(2, keepdim=True)
    fractions = matched_weights / (matched_weights + scores.amax(2, keepdim=True) + 1e-6)
    matched_boxes = other_boxes.gather(1, indices.expand(-1, -1, 4))
    return boxes + fractions * (matched_boxes - boxes), (scores + matched_scores) / 2
