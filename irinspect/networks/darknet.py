"""YOLOv3 (Redmon and Farhadi, 2018) and YOLOv4 (Bochkovskiy et al., 2020), up to their heads."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import Conv

from irinspect.networks.mish import Mish

_BLOCKS = (1, 2, 8, 8, 4)


def _build_leaky_conv(in_channels: int, out_channels: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    return Conv(in_channels, out_channels, kernel, stride, act=nn.LeakyReLU(0.1))


def _build_mish_conv(in_channels: int, out_channels: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    return Conv(in_channels, out_channels, kernel, stride, act=Mish())


def _build_alternating_convs(in_channels: int, out_channels: int, layer_count: int) -> nn.Module:
    """Return alternating 1x1 and 3x3 convolutions, the 3x3 with twice the channels."""
    pairs = (
        (_build_leaky_conv(out_channels, 2 * out_channels, 3), _build_leaky_conv(2 * out_channels, out_channels))
        for _ in range(layer_count // 2)
    )
    return nn.Sequential(_build_leaky_conv(in_channels, out_channels), *(layer for pair in pairs for layer in pair))


class _Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class _CrossStage(nn.Module):
    def __init__(self, channels: int, blocks: int, is_first: bool) -> None:
        super().__init__()
        inner = channels if is_first else channels // 2
        residuals = (
            _Residual(_build_mish_conv(inner, channels // 2), _build_mish_conv(channels // 2, inner, 3))
            for _ in range(blocks)
        )
        self.main = nn.Sequential(_build_mish_conv(channels, inner), *residuals, _build_mish_conv(inner, inner))
        self.bypass, self.join = _build_mish_conv(channels, inner), _build_mish_conv(2 * inner, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.main(x), self.bypass(x)], 1))


class Darknet(nn.Module):
    """Darknet-53, or with `csp` CSPDarknet-53. `widths` are the channels at strides 2 to 32."""

    def __init__(self, in_channels: int, widths: Sequence[int], depth: float, csp: bool) -> None:
        super().__init__()
        conv = _build_mish_conv if csp else _build_leaky_conv
        self.stem, self.stages = conv(in_channels, widths[0] // 2, 3), nn.ModuleList()
        for in_channels, out_channels, block_count in zip((widths[0] // 2, *widths), widths, _BLOCKS, strict=False):
            repeat_count = max(round(block_count * depth), 1)
            body: list[nn.Module] = (
                [_CrossStage(out_channels, repeat_count, is_first=not self.stages)]
                if csp
                else [
                    _Residual(conv(out_channels, out_channels // 2), conv(out_channels // 2, out_channels, 3))
                    for _ in range(repeat_count)
                ]
            )
            self.stages.append(nn.Sequential(conv(in_channels, out_channels, 3, 2), *body))

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.stem(x)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[-3:]


class FpnNeck(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        halves = [width // 2 for width in widths]
        joined = (widths[0] + halves[0], widths[1] + halves[1], widths[2])
        self.fuse = nn.ModuleList(
            _build_alternating_convs(in_channels, half, 5) for in_channels, half in zip(joined, halves, strict=True)
        )
        self.up = nn.ModuleList(_build_leaky_conv(above, half) for half, above in pairwise(halves))
        self.stems = nn.ModuleList(
            _build_leaky_conv(half, width, 3) for half, width in zip(halves, widths, strict=True)
        )

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        x = [*features[:2], self.fuse[2](features[2])]
        for i in (1, 0):
            x[i] = self.fuse[i](torch.cat([x[i], functional.interpolate(self.up[i](x[i + 1]), scale_factor=2)], 1))
        return [stem(level) for stem, level in zip(self.stems, x, strict=True)]


class SppPanNeck(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        halves = [width // 2 for width in widths]
        steps = list(pairwise(halves))
        self.before, self.after = (
            _build_alternating_convs(widths[2], halves[2], 3),
            _build_alternating_convs(4 * halves[2], halves[2], 3),
        )
        self.lateral = nn.ModuleList(
            _build_leaky_conv(width, half) for width, half in zip(widths[:2], halves, strict=False)
        )
        self.up = nn.ModuleList(_build_leaky_conv(coarse, fine) for fine, coarse in steps)
        self.down = nn.ModuleList(_build_leaky_conv(fine, coarse, 3, 2) for fine, coarse in steps)
        self.top_down = nn.ModuleList(_build_alternating_convs(2 * fine, fine, 5) for fine, _ in steps)
        self.bottom_up = nn.ModuleList(_build_alternating_convs(2 * coarse, coarse, 5) for _, coarse in steps)
        self.stems = nn.ModuleList(
            _build_leaky_conv(half, width, 3) for half, width in zip(halves, widths, strict=True)
        )

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        pooled = [self.before(features[2])]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        x = [*features[:2], self.after(torch.cat(pooled, 1))]
        for i in (1, 0):
            above = functional.interpolate(self.up[i](x[i + 1]), scale_factor=2)
            x[i] = self.top_down[i](torch.cat([self.lateral[i](x[i]), above], 1))
        for i in (0, 1):
            x[i + 1] = self.bottom_up[i](torch.cat([self.down[i](x[i]), x[i + 1]], 1))
        return [stem(level) for stem, level in zip(self.stems, x, strict=True)]
