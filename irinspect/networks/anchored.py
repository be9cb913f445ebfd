"""A backbone, a neck and the anchor head: both papers' networks, and YOLOv3, v4 and v5."""

import torch
from torch import Tensor, nn

from irinspect.networks.anchor_head import AnchorHead
from irinspect.networks.anchor_loss import BoxLoss, compute_anchor_losses
from irinspect.networks.network import Network, NetworkOutputs
from irinspect.networks.targets import Targets


class AnchoredNetwork(Network):
    def __init__(
        self, backbone: nn.Module, neck: nn.Module, head: AnchorHead, box_loss: BoxLoss, aligned: bool = False
    ) -> None:
        super().__init__()
        self.backbone, self.neck, self.head, self.box_loss = backbone, neck, head, box_loss
        self.aligned = aligned

    def extract_features(self, images: Tensor) -> list[Tensor]:
        """Return the backbone's feature maps for `images`."""
        return self.backbone(self.scale_images(images))

    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        features = self.extract_features(images)
        return *self.head.decode_logits(self.head(self.neck(features))), features

    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        logits = self.head(self.neck(self.extract_features(images)))
        with torch.autocast(images.device.type, enabled=False):
            return compute_anchor_losses(self.head, logits, targets, self.box_loss, label_smoothing, self.aligned)
