"""The DINOv2-small vision transformer (Oquab et al., 2023) as a detector backbone with one token for each 16 pixels."""

import re

import safetensors.torch
import torch
from timm.layers import resample_abs_pos_embed, resample_patch_embed
from torch import Tensor, nn
from torch.nn import functional

from irinspect.networks.transformer_block import TransformerBlock

_WIDTH = 384
_HEAD_COUNT = 6
BLOCK_COUNT = 10
"""Of DINOv2's 12. The last two would add a fifth to the time on a CPU."""
_OUTPUT_BLOCKS = (2, 5, 7, 9)
EARLY_LAYER_NAMES = ("embedding", "patch_embedding", *(f"blocks.{index}" for index in range(6)))
_PATCH_SIZE = 16
_POSITION_GRID_SIZE = 24
_PIXEL_MEAN, _PIXEL_STD = 0.45, 0.225


class Dinov2Backbone(nn.Module):
    """Maps images in [0, 1] to two feature maps: fine detail at stride 8, and transformer tokens at stride 16."""

    pretrained_repository = "timm/vit_small_patch14_dinov2.lvd142m"
    output_channels = (48, _WIDTH * len(_OUTPUT_BLOCKS))

    def __init__(self, input_channels: int, drop_path_rate: float) -> None:
        """Build the backbone with random weights.

        Args:
            input_channels: 1 for grey images, 3 for RGB.
            drop_path_rate: The stochastic depth rate of each block.
        """
        super().__init__()
        self.stem = nn.Sequential(
            build_conv_block(input_channels, 16, stride=2),
            build_conv_block(16, 32, stride=2),
            build_conv_block(32, self.output_channels[0], stride=2),
        )
        self.patch_embedding = nn.Conv2d(input_channels, _WIDTH, _PATCH_SIZE, _PATCH_SIZE)
        positions = torch.zeros(1, _WIDTH, _POSITION_GRID_SIZE, _POSITION_GRID_SIZE)
        self.embedding = nn.ParameterDict({"class_token": torch.zeros(1, 1, _WIDTH), "positions": positions})
        self.blocks = nn.ModuleList(TransformerBlock(_WIDTH, _HEAD_COUNT, drop_path_rate) for _ in range(BLOCK_COUNT))
        self.norm = nn.LayerNorm(_WIDTH, eps=1e-6)

    def forward(self, images: Tensor) -> list[Tensor]:
        images = (images - _PIXEL_MEAN) / _PIXEL_STD
        patches = self.patch_embedding(images)
        batch_size, _, row_count, column_count = patches.shape
        patches = patches + functional.interpolate(
            self.embedding["positions"], (row_count, column_count), mode="bilinear"
        )
        tokens = torch.cat(
            [self.embedding["class_token"].expand(batch_size, -1, -1), patches.flatten(2).transpose(1, 2)], 1
        )
        outputs = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in _OUTPUT_BLOCKS:
                outputs.append(self.norm(tokens)[:, 1:])
        token_map = torch.cat(outputs, 2).reshape(batch_size, row_count, column_count, self.output_channels[1])
        return [self.stem(images), token_map.permute(0, 3, 1, 2)]

    def load_pretrained(self, content: bytes) -> None:
        """Load `content`, the model.safetensors of `pretrained_repository`, resampling its 14-pixel patches to 16."""
        state = safetensors.torch.load(content)
        kernel = resample_patch_embed(state.pop("patch_embed.proj.weight"), [_PATCH_SIZE] * 2)
        positions = resample_abs_pos_embed(state.pop("pos_embed"), [_POSITION_GRID_SIZE] * 2)
        state |= {
            "patch_embedding.weight": kernel if self.patch_embedding.in_channels == 3 else kernel.sum(1, keepdim=True),
            "patch_embedding.bias": state.pop("patch_embed.proj.bias"),
            "embedding.class_token": state.pop("cls_token") + positions[:, :1],
            "embedding.positions": positions[:, 1:].transpose(1, 2).reshape_as(self.embedding["positions"]),
        }
        state |= self.stem.state_dict(prefix="stem.")
        state = {re.sub(r"\.(?:attn|mlp)(?=\.)|\.gamma", "", name): tensor for name, tensor in state.items()}
        self.load_state_dict({name: state[name].reshape_as(tensor) for name, tensor in self.state_dict().items()})


def build_conv_block(input_channels: int, output_channels: int, kernel_size: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a convolution with `same` padding, BatchNorm and ReLU, from `input_channels` to `output_channels`."""
    convolution = nn.Conv2d(input_channels, output_channels, kernel_size, stride, kernel_size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(output_channels, momentum=0.03), nn.ReLU(inplace=True))
