"""A pre-norm transformer block with LayerScale, whose linear layers are exported as 1x1 convolutions."""

import torch
from timm.layers import DropPath
from torch import Tensor, nn
from torch.nn import functional


class TransformerBlock(nn.Module):
    """Maps tokens (B, N, `width`) to the same shape. The layers have timm's names."""

    def __init__(self, width: int, head_count: int, drop_path_rate: float) -> None:
        super().__init__()
        self.width, self.head_count = width, head_count
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.qkv, self.proj = nn.Conv2d(width, 3 * width, 1), nn.Conv2d(width, width, 1)
        self.fc1, self.fc2 = nn.Conv2d(width, 4 * width, 1), nn.Conv2d(4 * width, width, 1)
        self.ls1, self.ls2 = (nn.Parameter(torch.full((width,), 0.1)) for _ in range(2))
        self.drop_path = DropPath(drop_path_rate)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            part.reshape(part.shape[0], -1, self.head_count, self.width // self.head_count).transpose(1, 2)
            for part in _apply_layers(self.norm1(tokens), self.qkv).split(self.width, 2)
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.drop_path(self.ls1 * _apply_layers(attended, self.proj))
        return tokens + self.drop_path(self.ls2 * _apply_layers(self.norm2(tokens), self.fc1, self.fc2))


def _apply_layers(tokens: Tensor, *layers: nn.Conv2d) -> Tensor:
    """Apply `layers` to each token, with GELU between them.

    On AVX2, OpenVINO runs an INT8 convolution twice as fast as the equal INT8 matrix product. Torch is faster with
    the product.
    """
    is_exporting = torch.onnx.is_in_onnx_export()
    values = tokens[:, None].permute(0, 3, 1, 2) if is_exporting else tokens
    for index, layer in enumerate(layers):
        values = functional.gelu(values) if index else values
        values = layer(values) if is_exporting else functional.linear(values, layer.weight.flatten(1), layer.bias)
    return values.permute(0, 2, 3, 1).flatten(1, 2) if is_exporting else values
