"""The interface that every architecture offers to the trainer, the exporter and the torch back end."""

import copy
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from irinspect.networks.targets import Targets

type NetworkOutputs = tuple[Tensor, Tensor, list[Tensor]]
"""float32 boxes (B, N, 4) in input pixels, scores (B, N, classes), and the backbone's feature maps, finest first."""


class Network(nn.Module, ABC):
    """A detector network. Its input is uint8 images, shaped (B, C, H, W)."""

    backbone: nn.Module
    is_capturable = True
    """Whether its forward pass can be captured in a CUDA graph: no transfers from or to the CPU."""
    storage_dtype = torch.float16
    """The type of its large weights in a model file: `torch.float16`, or `torch.int8` with a scale per channel."""

    @abstractmethod
    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        """Return the boxes, scores and backbone features of `images`."""

    @abstractmethod
    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        """Return the terms of the training loss by name."""

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the boxes and scores of `images`."""
        return self.forward_with_features(images)[:2]

    def start_epoch(self, epoch: int, epoch_count: int) -> None:
        """Update a loss that follows a schedule."""

    def fuse_for_inference(self) -> Self:
        """Return a copy in evaluation mode, with each BatchNorm folded into the preceding convolution."""
        network = copy.deepcopy(self).eval().requires_grad_(False)
        for module in list(network.modules()):
            for (name, conv), (next_name, norm) in pairwise(list(module.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(module, name, fuse_conv_bn_eval(conv, norm))
                    setattr(module, next_name, getattr(norm, "act", nn.Identity()))  # timm's norms hold the activation
        return network

    def convert_to_half_precision(self) -> Self:
        """Convert the parameters in place. Buffers, such as anchors, stay in float32, in which boxes are decoded."""
        for parameter in self.parameters():
            parameter.data = parameter.data.half()
        return self

    def scale_images(self, images: Tensor) -> Tensor:
        """Return `images` scaled to the range 0 to 1, in the precision of the weights."""
        return images.to(next(self.backbone.parameters()).dtype) / 255
