"""Selective kernel attention (Li et al., "Selective Kernel Networks", 2019)."""

import math

from torch import Tensor, nn
from ultralytics.nn.modules import Conv


class SelectiveKernel(nn.Module):
    """Each channel weights a 3x3 branch against a dilated one. The branches are grouped, as in SKNet itself."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        groups = math.gcd(channels, max(channels // 16, 1))
        reduced = max(channels // 16, 32)
        self.near = Conv(channels, channels, 3, g=groups)
        self.far = Conv(channels, channels, 3, g=groups, d=2)
        # No BatchNorm on the pooled vector: it fails on a batch of one.
        self.choose = nn.Sequential(nn.Conv2d(channels, reduced, 1), nn.ReLU(), nn.Conv2d(reduced, 2 * channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        near, far = self.near(x), self.far(x)
        near_logit, far_logit = self.choose((near + far).mean((2, 3), keepdim=True)).chunk(2, dim=1)
        near_weight = (near_logit - far_logit).sigmoid()  # the softmax over two branches
        return far + near_weight * (near - far)
