"""CSP_Faster: a C3 block whose bottlenecks are FasterNet blocks (Chen et al., "Run, Don't Walk", 2023)."""

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C3, Conv


class FasterBlock(nn.Module):
    """A 3x3 convolution on the first quarter of the channels, then a pointwise expansion and projection."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.split_sizes = [channels // 4, channels - channels // 4]
        self.partial = nn.Conv2d(self.split_sizes[0], self.split_sizes[0], 3, padding=1, bias=False)
        self.expand = Conv(channels, 2 * channels)
        self.project = nn.Conv2d(2 * channels, channels, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        convolved, bypassed = x.split(self.split_sizes, dim=1)
        return x + self.project(self.expand(torch.cat([self.partial(convolved), bypassed], dim=1)))


class CspFaster(C3):
    def __init__(self, in_channels: int, out_channels: int, repeats: int) -> None:
        super().__init__(in_channels, out_channels, 0)
        self.m = nn.Sequential(*(FasterBlock(out_channels // 2) for _ in range(repeats)))
