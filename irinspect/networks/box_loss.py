"""SIoU (Gevorgyan, 2022) and CIoU (Zheng et al., 2020) losses, for pairs of (x1, y1, x2, y2) boxes, in float32."""

import math

import torch
from torch import Tensor

_EPS = 1e-7


def compute_paired_iou(boxes: Tensor, targets: Tensor) -> Tensor:
    """Return the IoU of each row of `boxes` with the same row of `targets`."""
    intersection = (boxes[:, 2:].minimum(targets[:, 2:]) - boxes[:, :2].maximum(targets[:, :2])).clamp(min=0).prod(1)
    return intersection / (_compute_sides(boxes).prod(1) + _compute_sides(targets).prod(1) - intersection + _EPS)


def compute_siou_loss(boxes: Tensor, targets: Tensor) -> Tensor:
    """Return the SIoU loss of each row of `boxes` with the same row of `targets`."""
    boxes, targets = boxes.float(), targets.float()
    offset, enclosing = _compute_offset_and_enclosure(boxes, targets)
    # sin(2 arcsin s) written out: the arcsin form has no gradient where the centres coincide.
    angle = 2 * offset.prod(1).abs() / (offset.square().sum(1) + _EPS)
    distance = 1 - torch.exp(-(2 - angle[:, None]) * (offset / (enclosing + _EPS)).square())
    sides, target_sides = _compute_sides(boxes), _compute_sides(targets)
    shape = (1 - torch.exp(-(sides - target_sides).abs() / (sides.maximum(target_sides) + _EPS))) ** 4
    return 1 - compute_paired_iou(boxes, targets) + (distance.sum(1) + shape.sum(1)) / 2


def compute_ciou_loss(boxes: Tensor, targets: Tensor) -> Tensor:
    """Return the CIoU loss of each row of `boxes` with the same row of `targets`."""
    boxes, targets = boxes.float(), targets.float()
    offset, enclosing = _compute_offset_and_enclosure(boxes, targets)
    iou = compute_paired_iou(boxes, targets)
    aspect = (2 / math.pi * (_compute_aspect_angle(targets) - _compute_aspect_angle(boxes))).square()
    weight = (aspect / (1 - iou + aspect + _EPS)).detach()
    return 1 - iou + offset.square().sum(1) / (enclosing.square().sum(1) + _EPS) + weight * aspect


def _compute_sides(boxes: Tensor) -> Tensor:
    return boxes[:, 2:] - boxes[:, :2]


def _compute_aspect_angle(boxes: Tensor) -> Tensor:
    width, height = _compute_sides(boxes).unbind(1)
    return torch.atan(width / (height + _EPS))


def _compute_offset_and_enclosure(boxes: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    offset = (targets[:, :2] + targets[:, 2:] - boxes[:, :2] - boxes[:, 2:]) / 2
    return offset, boxes[:, 2:].maximum(targets[:, 2:]) - boxes[:, :2].minimum(targets[:, :2])
