"""The architectures, as the settings that recipes and model files hold."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from torch import nn
from ultralytics.nn.modules import Conv

from irinspect.networks.anchor_head import AnchorHead
from irinspect.networks.anchored import AnchoredNetwork
from irinspect.networks.attention import ATTENTION, Attention
from irinspect.networks.box_loss import compute_ciou_loss, compute_siou_loss
from irinspect.networks.darknet import Darknet, FpnNeck, SppPanNeck
from irinspect.networks.eca_panet import EcaPanet
from irinspect.networks.mobilenet import MobileNet, TeacherBackbone
from irinspect.networks.network import Network
from irinspect.networks.yolov5 import CspBackbone, PanNeck
from irinspect.runtime.settings import Settings

Width = Annotated[int, Field(ge=16, le=1024)]


class YoloV5(Settings):
    """With all three switches on, the equipment paper's network; with all off, plain YOLOv5."""

    name: Literal["yolov5"] = "yolov5"
    width: float = Field(0.25, ge=0.125, le=1.5)
    depth: float = Field(0.33, gt=0, le=1.5)
    csp_faster: bool = True
    sknet: bool = True
    siou: bool = True
    activation: Literal["silu", "relu"] = "silu"
    """`relu` runs a fifth faster, and loses less in INT8."""
    aligned: bool = False
    """Task-aligned assignment: of the candidates that YOLOv5 assigns to a box, only the best are positives."""
    backbone: Literal["csp", "mobilenetv3"] = "csp"
    """`mobilenetv3` makes a slower teacher with ImageNet weights; `csp_faster` and `sknet` then have no effect."""

    def build_network(self, class_count: int, in_channels: int) -> Network:
        widths = _scale_widths(self.width)
        backbone = (
            CspBackbone(in_channels, widths, self.depth, self.csp_faster, self.sknet)
            if self.backbone == "csp"
            else TeacherBackbone(in_channels, widths[2:])
        )
        head = AnchorHead(widths[2:], class_count)
        neck = PanNeck(widths[2:], self.depth)
        network = AnchoredNetwork(
            backbone, neck, head, compute_siou_loss if self.siou else compute_ciou_loss, self.aligned
        )
        for module in list(network.modules()):
            if self.activation == "relu" and isinstance(module, Conv):
                module.act = nn.ReLU(inplace=True)
        return network


class MobileYoloV4(Settings):
    """The personnel paper's network: YOLOv4 with a MobileNetV3 backbone, ECA and separable convolutions."""

    name: Literal["mobilenet_yolov4"] = "mobilenet_yolov4"
    attention: Attention = "eca"
    scales: int = Field(4, ge=3, le=4)
    neck_widths: tuple[Width, Width, Width, Width] = (16, 48, 96, 128)
    """At strides 4 to 32."""

    def build_network(self, class_count: int, in_channels: int) -> Network:
        neck = EcaPanet(MobileNet.widths[-self.scales :], self.neck_widths[-self.scales :], ATTENTION[self.attention])
        head = AnchorHead([2 * width for width in self.neck_widths[1:]], class_count)
        return AnchoredNetwork(MobileNet(in_channels), neck, head, compute_ciou_loss)


class DarknetYolo(Settings):
    """At its published size, unless `width` and `depth` shrink it."""

    name: Literal["yolov3", "yolov4"]
    width: float = Field(1.0, ge=0.125, le=1.5)
    depth: float = Field(1.0, gt=0, le=1.5)

    def build_network(self, class_count: int, in_channels: int) -> Network:
        widths, is_v4 = _scale_widths(self.width), self.name == "yolov4"
        neck = (SppPanNeck if is_v4 else FpnNeck)(widths[2:])
        return AnchoredNetwork(
            Darknet(in_channels, widths, self.depth, is_v4),
            neck,
            AnchorHead(widths[2:], class_count),
            compute_ciou_loss,
        )


class Stock(Settings):
    """One of ultralytics' anchor-free networks."""

    name: Literal["yolov5nu", "yolo26n"]

    def build_network(self, class_count: int, in_channels: int) -> Network:
        from irinspect.networks.stock import StockNetwork

        return StockNetwork(f"{self.name.removesuffix('u')}.yaml", class_count, in_channels)


class Classic(Settings):
    """One of torchvision's networks."""

    name: Literal["ssd", "faster_rcnn"]
    small: bool = False
    """SSDlite on MobileNetV3 in place of SSD300 on VGG-16, and ResNet-18 in place of ResNet-50."""

    def build_network(self, class_count: int, in_channels: int) -> Network:
        from irinspect.networks.classic import FasterRcnn, Ssd

        if self.name == "ssd":
            return Ssd(class_count, self.small)
        return FasterRcnn(class_count, "resnet18" if self.small else "resnet50")


class Dinov2(Settings):
    """The large equipment network: DINOv2-small, a feature pyramid and an anchor-free head."""

    name: Literal["dinov2"]
    drop_path_rate: float = Field(0.1, ge=0, lt=1)
    partner: YoloV5 | None = None
    """A second network, whose boxes and scores are averaged with this one's."""

    def build_network(self, class_count: int, in_channels: int) -> Network:
        from irinspect.networks.anchor_free import AnchorFreeNetwork
        from irinspect.networks.ensemble import EnsembleNetwork

        if self.partner:
            partner = self.partner.build_network(class_count, in_channels)
            return EnsembleNetwork(class_count, in_channels, self.drop_path_rate, partner)
        return AnchorFreeNetwork(class_count, in_channels, self.drop_path_rate)


def _scale_widths(width: float) -> list[int]:
    """Return the channel counts at strides 2 to 32."""
    return [8 * round(channels * width / 8) for channels in (64, 128, 256, 512, 1024)]


Architecture = Annotated[YoloV5 | MobileYoloV4 | DarknetYolo | Stock | Classic | Dinov2, Field(discriminator="name")]


class _StoredArchitecture(Settings):
    architecture: Architecture


def parse_architecture(values: dict[str, Any], source: Path | str) -> Architecture:
    """Validate the architecture `values` that the file `source` stores."""
    return _StoredArchitecture.from_values({"architecture": values}, source).architecture
