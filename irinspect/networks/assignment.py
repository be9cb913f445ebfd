"""Target assignment: which of the anchor head's candidates are positives for each box."""

from collections.abc import Sequence

import torch
from torch import Tensor

from irinspect.networks.anchor_head import ANCHORS_PER_SCALE, STRIDES

_MAX_SIDE_RATIO = 4.0  # the head cannot stretch an anchor further
_MAX_CANDIDATES_PER_BOX = 10


def assign_candidates(anchors: Tensor, grids: Sequence[Sequence[int]], boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Return pairs of (row of `boxes`, candidate): each anchor of a similar size, in the three nearest cells."""
    ratio = (boxes[:, None, None, 2:] - boxes[:, None, None, :2]) / anchors
    mismatch = ratio.maximum(1 / ratio).amax(3)
    is_match = (mismatch < _MAX_SIDE_RATIO) | (mismatch == mismatch.amin((1, 2), keepdim=True))
    rows, candidates, scale_offset = [], [], 0
    for scale, ((height, width), stride) in enumerate(zip(grids, STRIDES, strict=True)):
        row, anchor = is_match[:, scale].nonzero(as_tuple=True)
        centre = (boxes[row, :2] + boxes[row, 2:]) / (2 * stride)
        neighbour_direction = torch.where(centre.frac() < 0.5, -1, 1)
        for step in ((0, 0), (1, 0), (0, 1)):
            x, y = (centre.long() + neighbour_direction * neighbour_direction.new_tensor(step)).unbind(1)
            is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            rows.append(row[is_inside])
            candidates.append((scale_offset + (y * width + x) * ANCHORS_PER_SCALE + anchor)[is_inside])
        scale_offset += height * width * ANCHORS_PER_SCALE
    return torch.cat(rows), torch.cat(candidates)


def compute_aligned_scores(rows: Tensor, candidate_indices: Tensor, ious: Tensor, scores: Tensor) -> Tensor:
    """Return the target score of each pair, or 0 if it is dropped (Feng et al., "TOOD", 2021).

    Each candidate goes to the box with which it has the highest IoU, and each box keeps its best-aligned candidates.
    """
    if not len(rows):
        return ious
    alignment = (scores.sqrt() * ious**6 + 1e-12) * (ious >= _compute_group_max(ious, candidate_indices))
    order = alignment.argsort(descending=True, stable=True)
    order = order[rows[order].argsort(stable=True)]
    rank = order.argsort() - torch.searchsorted(rows[order], rows)
    return (
        (rank < _MAX_CANDIDATES_PER_BOX)
        * alignment
        / _compute_group_max(alignment, rows).clamp(min=1e-12)
        * _compute_group_max(ious, rows)
    )


def _compute_group_max(values: Tensor, groups: Tensor) -> Tensor:
    """Return, for each of `values`, the maximum in its group."""
    return values.new_zeros(int(groups.max()) + 1).scatter_reduce_(0, groups, values, "amax")[groups]
