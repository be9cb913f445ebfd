"""torchvision's SSD (Liu et al., 2016) and Faster R-CNN (Ren et al., 2015), from random weights."""

from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import fastrcnn_loss
from torchvision.ops import box_iou

from irinspect.networks.network import Network, NetworkOutputs
from irinspect.networks.targets import Targets

_PROPOSAL_COUNT = 300
_MASKED_LOGIT = -1e4


class _TorchvisionNetwork(Network):
    is_capturable = False

    def convert_to_half_precision(self) -> Self:
        """torchvision decodes boxes in the features' precision, which float16 is too coarse for."""
        return self

    def _build_image_list(self, images: Tensor, size: tuple[int, int] | None = None) -> ImageList:
        x = (self.scale_images(images).expand(-1, 3, -1, -1) - 0.45) / 0.225
        x = functional.interpolate(x, size, mode="bilinear") if size else x
        return ImageList(x, [(x.shape[2], x.shape[3])] * len(x))


class Ssd(_TorchvisionNetwork):
    """Resizes every input to its own fixed square."""

    def __init__(self, class_count: int, lite: bool) -> None:
        super().__init__()
        build = detection.ssdlite320_mobilenet_v3_large if lite else detection.ssd300_vgg16
        model = build(weights_backbone=None, num_classes=class_count + 1)
        self.backbone, self.head, self.anchors = model.backbone, model.head, model.anchor_generator
        self._size = model.transform.fixed_size
        self._model = [model]  # in a list, so that its layers are registered once

    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        outputs, anchors, scale_factors, features = self._run_head(images)
        boxes = [self._model[0].box_coder.decode_single(offsets, anchors[0]) for offsets in outputs["bbox_regression"]]
        return torch.stack(boxes) * scale_factors, outputs["cls_logits"].softmax(2)[..., 1:], features

    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        outputs, anchors, scale_factors, _ = self._run_head(images)
        labels, model = (
            _split_targets_by_image(targets._replace(boxes=targets.boxes / scale_factors), len(images)),
            self._model[0],
        )
        unmatched = torch.full_like(anchors[0][:, 0], -1, dtype=torch.long)
        matched = [
            model.proposal_matcher(box_iou(label["boxes"], anchors[0])) if len(label["boxes"]) else unmatched
            for label in labels
        ]
        logits = outputs["cls_logits"]
        input_anchors = [image_anchors * scale_factors for image_anchors in anchors]
        masked_logits = _mask_ignored_classes(logits.flatten(0, 1), input_anchors, torch.cat(matched) < 0, targets)
        with torch.autocast(images.device.type, enabled=False):
            return model.compute_loss(labels, outputs | {"cls_logits": masked_logits.view_as(logits)}, anchors, matched)

    def _run_head(self, images: Tensor) -> tuple[dict[str, Tensor], list[Tensor], Tensor, list[Tensor]]:
        image_list = self._build_image_list(images, self._size)
        features = list(self.backbone(image_list.tensors).values())
        anchors = self.anchors(image_list, [level.float() for level in features])
        sides = torch._shape_as_tensor(images)[2:].flip(0).repeat(2).to(images.device)  # stays a variable in the graph
        outputs = {name: output.float() for name, output in self.head(features).items()}
        return outputs, anchors, sides / self._size[0], features


class FasterRcnn(_TorchvisionNetwork):
    """With a feature pyramid. Each proposal gives one candidate for each class."""

    def __init__(self, class_count: int, resnet: str) -> None:
        super().__init__()
        backbone = resnet_fpn_backbone(
            backbone_name=resnet, weights=None, norm_layer=torch.nn.BatchNorm2d, trainable_layers=5
        )
        model = detection.FasterRCNN(
            backbone, class_count + 1, rpn_post_nms_top_n_test=_PROPOSAL_COUNT, box_batch_size_per_image=128
        )
        self.backbone, self.rpn = model.backbone, model.rpn
        self.heads: Any = model.roi_heads

    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        image_list = self._build_image_list(images)
        features = self.backbone(image_list.tensors)
        padding = torch.zeros(
            _PROPOSAL_COUNT, 4, device=images.device
        )  # so that every image has the same number of proposals
        proposals = [torch.cat([boxes, padding])[:_PROPOSAL_COUNT] for boxes in self.rpn(image_list, features)[0]]
        logits, offsets = self._classify_proposals(features, proposals, image_list)
        boxes, scores = self.heads.box_coder.decode(offsets, proposals)[:, 1:], logits.softmax(1)[:, 1:]
        class_count = int(scores.shape[1])
        diagonal_scores = scores[..., None] * torch.eye(class_count, device=images.device)
        return (
            boxes.reshape(len(proposals), -1, 4),
            diagonal_scores.reshape(len(proposals), -1, class_count),
            list(features.values()),
        )

    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        image_list, labels = self._build_image_list(images), _split_targets_by_image(targets, len(images))
        features = {name: level.float() for name, level in self.backbone(image_list.tensors).items()}
        with torch.autocast(images.device.type, enabled=False):
            proposals, losses = self.rpn(image_list, features, labels)
            proposals, _, classes, target_offsets = self.heads.select_training_samples(proposals, labels)
            logits, offsets = self._classify_proposals(features, proposals, image_list)
            logits = _mask_ignored_classes(logits, proposals, torch.cat(classes) == 0, targets)
            score, box = fastrcnn_loss(logits, offsets, classes, target_offsets)
        return {"box": box, "score": score, "proposal": sum(losses.values())}

    def _classify_proposals(
        self, features: dict[str, Tensor], proposals: list[Tensor], image_list: ImageList
    ) -> tuple[Tensor, Tensor]:
        return self.heads.box_predictor(
            self.heads.box_head(self.heads.box_roi_pool(features, proposals, image_list.image_sizes))
        )


def _split_targets_by_image(targets: Targets, image_count: int) -> list[dict[str, Tensor]]:
    objects = targets.select_objects()
    return [
        {"boxes": rows.boxes, "labels": rows.classes + 1}
        for rows in (objects.select_rows(objects.image_indices == i) for i in range(image_count))
    ]


def _mask_ignored_classes(logits: Tensor, boxes: list[Tensor], is_background: Tensor, targets: Targets) -> Tensor:
    """Return `logits` with a class removed from the softmax wherever an unmatched box is in its ignore region."""
    image_indices = torch.cat(
        [torch.full_like(rows[:, 0], index, dtype=torch.long) for index, rows in enumerate(boxes)]
    )
    ignore_mask = (
        targets.compute_ignore_mask(image_indices, torch.cat(boxes), logits.shape[1] - 1) & is_background[:, None]
    )
    return logits.masked_fill(functional.pad(ignore_mask, (1, 0)), _MASKED_LOGIT)
