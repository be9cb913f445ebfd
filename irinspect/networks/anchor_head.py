"""YOLOv5's anchor head: for each scale, 3 x (5 + classes) channels from one 1x1 convolution."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

STRIDES = (8, 16, 32)
ANCHORS_PER_SCALE = 3
_PRIOR_LOGIT = -4.0


class AnchorHead(nn.Module):
    anchors: Tensor
    """(scale, anchor, 2): width and height in input pixels. They are saved with the weights."""

    def __init__(self, channels: Sequence[int], class_count: int) -> None:
        super().__init__()
        self.class_count = class_count
        self.outputs = nn.ModuleList(nn.Conv2d(width, ANCHORS_PER_SCALE * (5 + class_count), 1) for width in channels)
        shapes = torch.tensor([[2.0, 4.0], [3.0, 3.0], [4.0, 2.0]])
        self.register_buffer("anchors", torch.tensor(STRIDES)[:, None, None] * shapes)
        for name, parameter in self.outputs.named_parameters():
            if name.endswith("bias"):
                parameter.data.zero_().view(ANCHORS_PER_SCALE, -1)[:, 4] = _PRIOR_LOGIT

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        """Return logits for each scale, shaped (B, rows, columns, anchor, 5 + classes)."""
        return [
            output(x).permute(0, 2, 3, 1).float().reshape(-1, *x.shape[2:], ANCHORS_PER_SCALE, 5 + self.class_count)
            for output, x in zip(self.outputs, features, strict=True)
        ]

    def decode_logits(self, logits: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return boxes (B, N, 4) and scores (B, N, classes) times objectness. N: by scale, row, column, anchor."""
        values = torch.cat([level.flatten(1, 3) for level in logits], dim=1).sigmoid()
        return self.decode_boxes(values[..., :4], self.build_priors(logits)), values[..., 4:5] * values[..., 5:]

    def build_priors(self, logits: Sequence[Tensor]) -> Tensor:
        """Return (N, 5): each candidate's cell column and row, stride, and anchor width and height."""
        levels = []
        for level, stride, anchors in zip(logits, STRIDES, self.anchors, strict=True):
            ones = torch.ones_like(level[0, ..., :1])
            rows = torch.arange(level.shape[1], device=level.device).view(-1, 1, 1, 1)
            columns = torch.arange(level.shape[2], device=level.device).view(1, -1, 1, 1)
            levels.append(torch.cat([ones * columns, ones * rows, ones * stride, ones * anchors], dim=3).reshape(-1, 5))
        return torch.cat(levels)

    @staticmethod
    def decode_boxes(values: Tensor, priors: Tensor) -> Tensor:
        """Return corner boxes from `values`, the sigmoid of the four box logits, and their `priors`."""
        centre = values[..., :2] * (2 * priors[:, 2:3]) + (priors[:, :2] - 0.5) * priors[:, 2:3]
        half = values[..., 2:].square() * (2 * priors[:, 3:])
        return torch.cat([centre - half, centre + half], dim=-1)
