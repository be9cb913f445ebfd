"""Channel attention: ECA (Wang et al., 2020), and SE and CBAM for the personnel paper's ablation."""

import math
from collections.abc import Callable
from typing import Literal

from timm.layers import SqueezeExcite
from timm.layers.cbam import CbamModule
from torch import Tensor, nn

Attention = Literal["none", "se", "cbam", "eca"]


class Eca(nn.Module):
    """Weights each channel by a 1-D convolution over the channels' means."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # The paper's adaptive kernel size, with gamma = 2 and b = 1, rounded up to an odd number.
        kernel = int((math.log2(channels) + 1) / 2) // 2 * 2 + 1
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.conv(x.mean((2, 3))[:, None]).sigmoid()[:, 0, :, None, None]


ATTENTION: dict[Attention, Callable[[int], nn.Module]] = {
    "none": nn.Identity,
    "se": SqueezeExcite,
    "cbam": lambda channels: CbamModule(channels, rd_divisor=4),
    "eca": Eca,
}
