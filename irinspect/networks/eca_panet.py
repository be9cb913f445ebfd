"""The personnel paper's neck: ECA-SPP and ECA-PANet, built from depthwise-separable convolutions."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from irinspect.networks.mobilenet import train_depthwise_in_float32

AttentionFactory = Callable[[int], nn.Module]


def build_pointwise_conv(in_channels: int, out_channels: int) -> nn.Module:
    """Return a 1x1 convolution from `in_channels` to `out_channels`, with BatchNorm and ReLU."""
    return Conv(in_channels, out_channels, act=nn.ReLU())


def build_separable_conv(in_channels: int, out_channels: int, stride: int = 1) -> nn.Module:
    """Return a depthwise 3x3 convolution with `stride`, then a 1x1 from `in_channels` to `out_channels`."""
    depthwise = Conv(in_channels, in_channels, 3, stride, g=in_channels, act=False)
    train_depthwise_in_float32(depthwise.conv)
    return nn.Sequential(depthwise, build_pointwise_conv(in_channels, out_channels))


class Fusion(nn.Module):
    """1x1, then `pairs` times a separable 3x3 and a 1x1: the paper's CDC with one pair, its MFC with two.

    Each pair has a residual connection, without which a neck of about forty layers converges slowly.
    """

    def __init__(self, in_channels: int, out_channels: int, pairs: int) -> None:
        super().__init__()
        self.reduce = build_pointwise_conv(in_channels, out_channels)
        self.pairs = nn.ModuleList(
            nn.Sequential(
                build_separable_conv(out_channels, 2 * out_channels), Conv(2 * out_channels, out_channels, act=False)
            )
            for _ in range(pairs)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.reduce(x)
        for pair in self.pairs:
            x = x + pair(x)
        return x


class EcaSpp(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, attention: AttentionFactory) -> None:
        super().__init__()
        self.before, self.after = Fusion(in_channels, out_channels, 1), Fusion(4 * out_channels, out_channels, 1)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.attention = nn.ModuleList(attention(out_channels) for _ in range(4))

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.before(x)]
        for _ in range(3):  # pooling by 5 once, twice and three times is pooling by 5, 9 and 13
            pooled.append(self.pool(pooled[-1]))
        return self.after(
            torch.cat([attention(level) for attention, level in zip(self.attention, pooled, strict=True)], 1)
        )


class EcaPanet(nn.Module):
    """Takes three or four scales, finest first, and returns the three coarsest, ready for the 1x1 heads."""

    def __init__(self, feature_widths: Sequence[int], widths: Sequence[int], attention: AttentionFactory) -> None:
        super().__init__()
        fine, coarse = widths[:-1], widths[1:]
        self.tap_attention = nn.ModuleList(attention(width) for width in feature_widths)
        self.spp = EcaSpp(feature_widths[-1], widths[-1], attention)
        self.lateral = nn.ModuleList(
            build_pointwise_conv(in_channels, width) for in_channels, width in zip(feature_widths, fine, strict=False)
        )
        self.up = nn.ModuleList(
            nn.Sequential(build_pointwise_conv(above, width), nn.Upsample(scale_factor=2), attention(width))
            for width, above in zip(fine, coarse, strict=True)
        )
        self.down = nn.ModuleList(
            nn.Sequential(build_separable_conv(below, width, 2), attention(width))
            for below, width in zip(fine, coarse, strict=True)
        )
        self.top_down = nn.ModuleList(Fusion(2 * width, width, 2) for width in fine)
        self.bottom_up = nn.ModuleList(Fusion(2 * width, width, 2) for width in coarse)
        self.stems = nn.ModuleList(build_separable_conv(width, 2 * width) for width in widths[-3:])

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x = [
            attention(feature)
            for attention, feature in zip(self.tap_attention, features[-len(self.tap_attention) :], strict=True)
        ]
        x[-1] = self.spp(x[-1])
        for i in reversed(range(len(x) - 1)):
            x[i] = self.top_down[i](torch.cat([self.lateral[i](x[i]), self.up[i](x[i + 1])], 1))
        for i in range(len(x) - 1):
            x[i + 1] = self.bottom_up[i](torch.cat([self.down[i](x[i]), x[i + 1]], 1))
        return [stem(level) for stem, level in zip(self.stems, x[-3:], strict=True)]
