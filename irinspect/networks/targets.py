"""The labels of a batch, as every loss takes them."""

from typing import NamedTuple

import torch
from torch import Tensor

OBJECT, IGNORED = range(2)
"""The roles of a box: an object, or a region in which its own class is neither object nor background.

Difficult objects, truncated objects and whole images whose source leaves a class unlabelled are ignore regions.
"""


class Targets(NamedTuple):
    """Parallel tensors with one row for each box. Boxes are in input pixels."""

    image_indices: Tensor
    classes: Tensor
    boxes: Tensor
    roles: Tensor

    def select_rows(self, selection: Tensor) -> Targets:
        """Return the rows at `selection`, a mask or indices."""
        return Targets(*(field[selection] for field in self))

    def select_objects(self) -> Targets:
        """Return the rows that are not ignore regions."""
        return self.select_rows(self.roles == OBJECT)

    def compute_ignore_mask(self, image_indices: Tensor, boxes: Tensor, class_count: int) -> Tensor:
        """Return a (box, class) mask: whether over half of a box is in an ignore region of a class, as in scoring.

        Args:
            image_indices: The image of each of `boxes`.
            boxes: Predicted boxes.
            class_count: The number of classes.
        """
        regions = self.select_rows(self.roles == IGNORED)
        sides = boxes[:, None, 2:].minimum(regions.boxes[:, 2:]) - boxes[:, None, :2].maximum(regions.boxes[:, :2])
        is_inside = sides.clamp(min=0).prod(2) > 0.5 * (boxes[:, 2:] - boxes[:, :2]).prod(1, keepdim=True)
        is_same_image = image_indices[:, None] == regions.image_indices
        is_region_class = regions.classes[:, None] == torch.arange(class_count, device=boxes.device)
        return (is_inside & is_same_image).float() @ is_region_class.float() > 0
