"""Mish (Misra, 2019). torch's own CPU kernels for it take most of a YOLOv4's training step."""

from typing import Any

import torch
from torch import Tensor, nn


class Mish(nn.Mish):
    def forward(self, input: Tensor) -> Tensor:
        return _SingleExponentialMish.apply(input) if self.training and input.is_cpu else super().forward(input)


class _SingleExponentialMish(torch.autograd.Function):
    """tanh(softplus(x)) is n / (n + 2), where n = e^x (e^x + 2)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        n = x.clamp(max=20).exp_()
        n.mul_(n + 2)
        ctx.save_for_backward(x, gate := n.div_(n + 2))
        return x * gate

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        x, gate = ctx.saved_tensors
        slope: Tensor = torch.ops.aten.tanh_backward(x, gate)
        return torch.addcmul(gate, slope, x.sigmoid(), out=slope).mul_(gradient)
