"""YOLOv5's backbone and neck, with the equipment paper's changes to the backbone as switches."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import C3, SPPF, Conv

from irinspect.networks.faster import CspFaster
from irinspect.networks.sknet import SelectiveKernel


class CspBackbone(nn.Module):
    """Returns features at strides 8, 16 and 32. `widths` are the channels at strides 2 to 32."""

    def __init__(self, in_channels: int, widths: Sequence[int], depth: float, faster: bool, sknet: bool) -> None:
        super().__init__()
        block = CspFaster if faster else C3
        self.stem = Conv(in_channels, widths[0], 6, 2, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(Conv(stage_in, stage_out, 3, 2), block(stage_out, stage_out, _scale_depth(count, depth)))
            for stage_in, stage_out, count in zip(widths[:-1], widths[1:], (3, 6, 9, 3), strict=True)
        )
        self.top = nn.Sequential(SPPF(widths[-1], widths[-1]), SelectiveKernel(widths[-1]) if sknet else nn.Identity())

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.stem(x)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return [features[2], features[3], self.top(features[4])]


class PanNeck(nn.Module):
    def __init__(self, widths: Sequence[int], depth: float) -> None:
        super().__init__()
        c3, c4, c5 = widths
        repeats = _scale_depth(3, depth)
        self.reduce5, self.top_down4 = Conv(c5, c4), C3(2 * c4, c4, repeats, shortcut=False)
        self.reduce4, self.top_down3 = Conv(c4, c3), C3(2 * c3, c3, repeats, shortcut=False)
        self.down3, self.bottom_up4 = Conv(c3, c3, 3, 2), C3(2 * c3, c4, repeats, shortcut=False)
        self.down4, self.bottom_up5 = Conv(c4, c4, 3, 2), C3(2 * c4, c5, repeats, shortcut=False)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x3, x4, x5 = features
        x5 = self.reduce5(x5)
        x4 = self.reduce4(self.top_down4(torch.cat([functional.interpolate(x5, scale_factor=2), x4], 1)))
        p3 = self.top_down3(torch.cat([functional.interpolate(x4, scale_factor=2), x3], 1))
        p4 = self.bottom_up4(torch.cat([self.down3(p3), x4], 1))
        return [p3, p4, self.bottom_up5(torch.cat([self.down4(p4), x5], 1))]


def _scale_depth(count: int, depth: float) -> int:
    return max(round(count * depth), 1)
