"""The large equipment network: DINOv2, a feature pyramid and an anchor-free head."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from irinspect.networks.anchor_free_loss import compute_anchor_free_loss
from irinspect.networks.anchor_head import STRIDES
from irinspect.networks.dinov2 import Dinov2Backbone, build_conv_block
from irinspect.networks.network import Network, NetworkOutputs
from irinspect.networks.targets import Targets

PYRAMID_CHANNELS = (96, 192, 256)
_PRIOR_LOGIT = -5.5
_MAX_LOG_SIZE = math.log(16)


class AnchorFreeNetwork(Network):
    """Predicts one box and a score for each class in every cell of three feature maps."""

    storage_dtype = torch.int8

    def __init__(self, class_count: int, input_channels: int, drop_path_rate: float) -> None:
        super().__init__()
        self.backbone = Dinov2Backbone(input_channels, drop_path_rate)
        self.neck = _FeaturePyramid(*Dinov2Backbone.output_channels)
        self.head = AnchorFreeHead(class_count)

    def forward_with_features(self, images: Tensor) -> NetworkOutputs:
        features = self.backbone(self.scale_images(images))
        boxes, logits, _ = self.head(self.neck(features))
        return boxes, logits.sigmoid(), features

    def compute_losses(self, images: Tensor, targets: Targets, label_smoothing: float = 0.0) -> dict[str, Tensor]:
        boxes, logits, cell_centres = self.head(self.neck(self.backbone(self.scale_images(images))))
        with torch.autocast(images.device.type, enabled=False):
            return compute_anchor_free_loss(boxes, logits, cell_centres, targets, label_smoothing)


class _ResidualFusion(nn.Module):
    """Concatenates feature maps, projects them and adds a two-layer residual."""

    def __init__(self, input_channels: int, output_channels: int) -> None:
        super().__init__()
        self.project = build_conv_block(input_channels, output_channels, 1)
        self.residual = nn.Sequential(
            build_conv_block(output_channels, output_channels // 2),
            build_conv_block(output_channels // 2, output_channels),
        )

    def forward(self, *features: Tensor) -> Tensor:
        projected = self.project(torch.cat(features, 1))
        return projected + self.residual(projected)


class _FeaturePyramid(nn.Module):
    """Builds feature maps at strides 8, 16 and 32 from the backbone's detail and token maps."""

    def __init__(self, detail_channels: int, token_channels: int) -> None:
        super().__init__()
        channels_8, channels_16, channels_32 = PYRAMID_CHANNELS
        self.project = _ResidualFusion(token_channels, channels_32)
        self.upsample = nn.Sequential(build_conv_block(channels_32, 4 * channels_8, 1), nn.PixelShuffle(2))
        self.fuse_8 = _ResidualFusion(channels_8 + detail_channels, channels_8)
        self.downsample_8 = build_conv_block(channels_8, channels_8, stride=2)
        self.fuse_16 = _ResidualFusion(channels_32 + channels_8, channels_16)
        self.downsample_16 = build_conv_block(channels_16, channels_16, stride=2)
        self.fuse_32 = _ResidualFusion(channels_16 + channels_32, channels_32)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        detail, tokens = features[0], self.project(features[1])
        level_8 = self.fuse_8(self.upsample(tokens), detail)
        level_16 = self.fuse_16(tokens, self.downsample_8(level_8))
        return [level_8, level_16, self.fuse_32(self.downsample_16(level_16), functional.avg_pool2d(tokens, 2))]


class AnchorFreeHead(nn.Module):
    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.box_branches = nn.ModuleList(_build_branch(channels, 64) for channels in PYRAMID_CHANNELS)
        self.class_branches = nn.ModuleList(_build_branch(channels, 96) for channels in PYRAMID_CHANNELS)
        self.box_outputs = nn.ModuleList(_build_output(64, 4, 0) for _ in STRIDES)
        self.class_outputs = nn.ModuleList(_build_output(96, class_count, _PRIOR_LOGIT) for _ in STRIDES)

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return float32 boxes (B, N, 4), class logits (B, N, classes) and cell centres (N, 2), in input pixels."""
        boxes, logits, cell_centres = [], [], []
        for index, (level, stride) in enumerate(zip(levels, STRIDES, strict=True)):
            offsets = self.box_outputs[index](self.box_branches[index](level)).flatten(2).transpose(1, 2).float()
            logits.append(self.class_outputs[index](self.class_branches[index](level)).flatten(2).transpose(1, 2))
            rows, columns = torch.meshgrid(
                *(torch.arange(side, device=level.device) for side in level.shape[2:]), indexing="ij"
            )
            cell_centres.append((torch.stack([columns, rows], 2).reshape(-1, 2).float() + 0.5) * stride)
            centres = cell_centres[-1] + 2 * stride * offsets[..., :2]
            half_sizes = 2 * stride * offsets[..., 2:].clamp(max=_MAX_LOG_SIZE).exp()
            boxes.append(torch.cat([centres - half_sizes, centres + half_sizes], 2))
        return torch.cat(boxes, 1), torch.cat(logits, 1).float(), torch.cat(cell_centres)


def _build_branch(input_channels: int, hidden_channels: int) -> nn.Sequential:
    return nn.Sequential(
        build_conv_block(input_channels, hidden_channels), build_conv_block(hidden_channels, hidden_channels)
    )


def _build_output(input_channels: int, output_channels: int, bias: float) -> nn.Conv2d:
    output = nn.Conv2d(input_channels, output_channels, 1)
    assert output.bias is not None
    nn.init.normal_(output.weight, std=0.01)
    nn.init.constant_(output.bias, bias)
    return output
