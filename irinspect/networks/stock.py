"""ultralytics' own anchor-free detectors, with their own losses."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.tal import dist2bbox

from irinspect.networks.network import Network, NetworkOutputs
from irinspect.networks.targets import Targets

_STRIDES = (8, 16, 32)


class StockNetwork(Network):
    """YOLO26 is read from its one-to-many head with NMS, which learns faster than its one-to-one head."""

    def __init__(self, config: str, class_count: int, in_channels: int) -> None:
        super().__init__()
        model = DetectionModel(config, in_channels, class_count, verbose=False)
        model.args = get_cfg()
        self._model, self._schedule = [model], (0, 1)  # in a list, so that its layers are registered once
        backbone_length = len(model.yaml["backbone"])
        self.backbone, self.neck = (
            nn.ModuleList(model.model[:backbone_length]),
            nn.ModuleList(model.model[backbone_length:-1]),
        )
        self.head: Any = model.model[-1]
        self._feature_layers = sorted(
            {index for index in model.save if index < backbone_length} | {backbone_length - 1}
        )

    def start_epoch(self, epoch: int, epoch_count: int) -> None:
        self._schedule = epoch, epoch_count

    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        levels, features = self._run_layers(images)
        outputs = self.head.forward_head(levels, **self.head.one2many)
        return self._decode_boxes(outputs), outputs["scores"].transpose(1, 2).float().sigmoid(), features

    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        outputs, objects = self.head(self._run_layers(images)[0]), targets.select_objects()
        fractions = xyxy2xywh(objects.boxes) / objects.boxes.new_tensor(images.shape[:1:-1] * 2)
        batch = {"batch_idx": objects.image_indices, "cls": objects.classes, "bboxes": fractions}
        criterion = self._model[0].init_criterion()
        branches = [(criterion, outputs, 1.0)]
        if "one2one" in outputs:
            criterion.one2one.hyp.epochs = self._schedule[1]
            one2many_weight = criterion.decay(self._schedule[0])
            branches = [
                (criterion.one2many, outputs["one2many"], one2many_weight),
                (criterion.one2one, outputs["one2one"], 1 - one2many_weight),
            ]
        total = torch.zeros(3, device=images.device)
        with torch.autocast(images.device.type, enabled=False):
            for branch_criterion, raw, weight in branches:
                raw = raw | {"boxes": raw["boxes"].float(), "scores": raw["scores"].float()}
                branch_criterion.bce = _build_masked_cross_entropy(targets, self._decode_boxes(raw).detach())
                total = total + weight * branch_criterion.loss(raw, batch)[0]
        return dict(zip(("box", "score", "sides"), total, strict=True))

    def _run_layers(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return the inputs of the head, and the outputs of the backbone that the neck reads."""
        outputs = [self.scale_images(images)]
        for layer in (*self.backbone.children(), *self.neck):
            sources: Any = layer.f
            inputs = [outputs[i if i < 0 else i + 1] for i in ([sources] if isinstance(sources, int) else sources)]
            outputs.append(layer(inputs[0] if isinstance(sources, int) else inputs))
        return [outputs[i + 1] for i in self.head.f], [outputs[i + 1] for i in self._feature_layers]

    def _decode_boxes(self, outputs: dict[str, Any]) -> Tensor:
        centres, strides = _build_cell_grid(outputs["feats"])
        sides = self.head.dfl(outputs["boxes"]).transpose(1, 2).float()
        return dist2bbox(sides, centres, xywh=False) * strides


def _build_cell_grid(levels: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Return each cell's centre (N, 2) and stride (N, 1).

    ultralytics' `make_anchors` copies them from the CPU in every forward pass, which a CUDA graph forbids.
    """
    centres, strides = [], []
    for level, stride in zip(levels, _STRIDES, strict=True):
        rows, columns = (torch.arange(side, device=level.device).float() + 0.5 for side in level.shape[2:])
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        centres.append(torch.stack([x, y], 2).view(-1, 2))
        strides.append(torch.full_like(centres[-1][:, :1], stride))
    return torch.cat(centres), torch.cat(strides)


def _build_masked_cross_entropy(targets: Targets, boxes: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """Return ultralytics' score loss, masked for the negatives among `boxes` that are in ignore regions."""
    image_indices = torch.arange(len(boxes), device=boxes.device).repeat_interleave(boxes.shape[1])

    def compute_cross_entropy(logits: Tensor, target_scores: Tensor) -> Tensor:
        ignore_mask = targets.compute_ignore_mask(image_indices, boxes.flatten(0, 1), logits.shape[2]).view_as(logits)
        ignore_mask &= target_scores == 0
        return functional.binary_cross_entropy_with_logits(logits, target_scores, reduction="none") * ~ignore_mask

    return compute_cross_entropy
