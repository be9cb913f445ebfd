"""MobileNetV3-Large (Howard et al., 2019) from timm, as a backbone."""

from collections.abc import Sequence

import safetensors.torch
import timm
import torch
from torch import Tensor, nn
from ultralytics.nn.modules import SPPF, Conv

_MEAN, _STD = 0.449, 0.226


class MobileNet(nn.Module):
    """Returns features at strides 4, 8, 16 and 32."""

    pretrained_repository = "timm/mobilenetv3_large_100.ra_in1k"
    widths = (24, 40, 112, 160)

    def __init__(self, in_channels: int, imagenet: dict[str, Tensor] | None = None) -> None:
        super().__init__()
        classifier = timm.create_model("mobilenetv3_large_100", in_chans=in_channels)
        if imagenet:
            stem = imagenet["conv_stem.weight"]
            classifier.load_state_dict(
                imagenet | {"conv_stem.weight": stem if in_channels == 3 else stem.sum(1, keepdim=True)}
            )
        self.early = nn.Sequential(classifier.conv_stem, classifier.bn1, *classifier.blocks[:2])
        self.later = nn.ModuleList([classifier.blocks[2], classifier.blocks[3:5], classifier.blocks[5]])
        for block in self.modules():
            if depthwise := getattr(block, "conv_dw", None):
                train_depthwise_in_float32(depthwise)

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.early((x - _MEAN) / _STD)]
        for stage in self.later:
            features.append(stage(features[-1]))
        return features

    def load_pretrained(self, weights: bytes) -> None:
        """Load `weights`, the safetensors content of `pretrained_repository`."""
        in_channels = next(self.parameters()).shape[1]
        self.load_state_dict(MobileNet(in_channels, safetensors.torch.load(weights)).state_dict())


def train_depthwise_in_float32(conv: nn.Conv2d) -> None:
    """Exempt the depthwise `conv` from bfloat16 autocast on a CPU, unless it is 3x3 with stride 1."""
    if (conv.kernel_size, conv.stride) != ((3, 3), (1, 1)):
        conv.__class__ = _Float32Depthwise


class _Float32Depthwise(nn.Conv2d):
    """oneDNN has no fast bfloat16 gradient for strided or 5x5 depthwise kernels; float32 is up to 50 times faster."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and torch.is_autocast_enabled("cpu")):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class TeacherBackbone(nn.Module):
    """MobileNetV3 projected to a CSP backbone's output widths, so that one can be distilled into the other."""

    def __init__(self, in_channels: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.mobilenet = MobileNet(in_channels)
        self.adapters = nn.ModuleList(
            Conv(in_width, out_width) for in_width, out_width in zip(MobileNet.widths[1:], widths, strict=True)
        )
        self.pool = SPPF(widths[-1], widths[-1])

    def forward(self, x: Tensor) -> list[Tensor]:
        x3, x4, x5 = (adapter(feature) for adapter, feature in zip(self.adapters, self.mobilenet(x)[1:], strict=True))
        return [x3, x4, self.pool(x5)]
