import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from ultralytics.utils.tal import make_anchors

from irinspect.detection.backend import open_backend
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import ModelSpec, Preprocessing
from irinspect.networks.anchor_head import AnchorHead
from irinspect.networks.anchor_loss import compute_anchor_losses
from irinspect.networks.architectures import Classic, DarknetYolo, Dinov2, MobileYoloV4, Stock, YoloV5
from irinspect.networks.assignment import assign_candidates, compute_aligned_scores
from irinspect.networks.attention import Eca
from irinspect.networks.box_loss import compute_ciou_loss, compute_siou_loss
from irinspect.networks.faster import FasterBlock
from irinspect.networks.mish import Mish
from irinspect.networks.sknet import SelectiveKernel
from irinspect.networks.stock import _build_cell_grid
from irinspect.networks.targets import IGNORED, OBJECT, Targets
from irinspect.training.saving import save_model

ARCHITECTURES = [
    (YoloV5(), "grey"),
    (YoloV5(csp_faster=False, sknet=False, siou=False), "rgb"),
    (YoloV5(activation="relu", aligned=True), "grey"),
    (YoloV5(backbone="mobilenetv3"), "grey"),
    (MobileYoloV4(), "rgb"),
    (MobileYoloV4(attention="se", scales=3), "rgb"),
    (MobileYoloV4(attention="cbam"), "grey"),
    (MobileYoloV4(attention="none"), "rgb"),
    (DarknetYolo(name="yolov3", width=0.125, depth=0.33), "grey"),
    (DarknetYolo(name="yolov4", width=0.125, depth=0.33), "rgb"),
    (Stock(name="yolov5nu"), "grey"),
    (Stock(name="yolo26n"), "rgb"),
    (Dinov2(name="dinov2"), "grey"),
    (Classic(name="ssd"), "grey"),
    (Classic(name="faster_rcnn", small=True), "rgb"),
]


def make_targets(*rows):
    """Each row is (class, role, x1, y1, x2, y2), in the first image."""
    values = torch.tensor(rows, dtype=torch.float32).reshape(-1, 6)
    return Targets(torch.zeros(len(rows), dtype=torch.long), values[:, 0].long(), values[:, 2:], values[:, 1].long())


@pytest.mark.parametrize(("architecture", "channels"), ARCHITECTURES)
def test_forward_backward_save_and_both_back_ends(architecture, channels, tmp_path):
    torch.manual_seed(0)
    settings = Preprocessing(size=128, channels=channels)
    network = architecture.build_network(4, settings.channel_count)
    images = torch.randint(256, (1, settings.channel_count, 96, 128), dtype=torch.uint8)  # a batch of one must train
    sum(network.compute_losses(images, make_targets((1, OBJECT, 10, 10, 60, 70))).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters() if parameter.requires_grad)

    stored = architecture.model_dump()
    spec = ModelSpec(
        task="equipment", names=tuple("abcd"), preprocessing=settings, architecture=stored, thresholds=(0.3,) * 4
    )
    save_model(tmp_path / "m.irmodel", network.eval(), spec)
    with torch.no_grad():
        *expected, expected_features = network.fuse_for_inference().forward_with_features(images)
    assert expected[0].shape == expected[1].shape == (1, len(expected[0][0]), 4)
    for device in ("cpu", "torch-cpu"):
        backend = open_backend(ModelFile.open(tmp_path / "m.irmodel"), device, use_cache=False)
        boxes, scores = backend(images.numpy())
        assert np.allclose(boxes, expected[0], atol=0.1) and np.allclose(scores, expected[1], atol=1e-3), device
        features = backend.extract_features(images.numpy())
        assert len(features) >= 2 and features[0].shape[2] > features[-1].shape[2]
        for actual, reference in zip(features, expected_features, strict=True):
            assert np.allclose(actual, reference, atol=1e-3 * reference.abs().max())


@pytest.mark.parametrize("architecture", [item for item, _ in ARCHITECTURES if not isinstance(item, Classic)])
def test_a_capturable_network_creates_no_tensor_on_the_cpu(architecture):
    """A CUDA graph cannot capture a copy from the CPU. The meta device stands in for a GPU."""
    cpu_operations = []

    class RecordCpuOperations(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and result.is_cpu:
                cpu_operations.append(operation)
            return result

    network = architecture.build_network(4, 1).fuse_for_inference().to("meta")
    images = torch.zeros(1, 1, 64, 64, dtype=torch.uint8, device="meta")
    with RecordCpuOperations():
        network(images)
    assert network.is_capturable and not cpu_operations


def test_the_cell_grid_equals_ultralytics():
    levels = [torch.zeros(1, 1, 64 // stride, 96 // stride) for stride in (8, 16, 32)]
    torch.testing.assert_close(_build_cell_grid(levels), make_anchors(levels, (8, 16, 32)))


@pytest.mark.parametrize("is_enabled", [True, False])
def test_each_switch_changes_only_its_component(is_enabled):
    def get_enabled_switches(**switches):
        network = YoloV5(
            **({"csp_faster": not is_enabled, "sknet": not is_enabled, "siou": not is_enabled} | switches)
        ).build_network(4, 1)
        module_types = {type(module) for module in network.backbone.modules()}
        return {
            "csp_faster": FasterBlock in module_types,
            "sknet": SelectiveKernel in module_types,
            "siou": network.box_loss is compute_siou_loss,
        }

    for switch in ("csp_faster", "sknet", "siou"):
        assert (
            get_enabled_switches(**{switch: is_enabled})
            == get_enabled_switches() | {switch: is_enabled}
            != get_enabled_switches()
        )


def test_the_heads_have_the_papers_shapes():
    assert [output.out_channels for output in YoloV5().build_network(4, 1).head.outputs] == [27] * 3
    network = MobileYoloV4().build_network(6, 3).eval()
    features = network.extract_features(torch.zeros(1, 3, 416, 416))
    assert [tuple(x.shape[1:3]) for x in features] == [(24, 104), (40, 52), (112, 26), (160, 13)]
    assert [tuple(x.shape[1:]) for x in network.head(network.neck(features))] == [(n, n, 3, 11) for n in (52, 26, 13)]
    assert [Eca(channels).conv.kernel_size[0] for channels in (24, 40, 112, 160, 2048)] == [3, 3, 3, 5, 7]


def test_a_faster_block_convolves_only_its_first_quarter_of_channels():
    x = torch.randn(1, 16, 5, 5, requires_grad=True)
    FasterBlock(16).eval()(x)[0, :, 2, 2].sum().backward()
    assert x.grad[0, :4, 1, 1].abs().min() > 0
    assert not x.grad[0, 4:, 1, 1].any()


def test_selective_kernel_is_a_softmax_over_its_branches():
    block, x = SelectiveKernel(64).eval(), torch.randn(2, 64, 6, 6)
    branches = torch.stack([block.near(x), block.far(x)], 1)
    weights = block.choose(branches.sum(1).mean((2, 3), keepdim=True)).view(2, 2, 64, 1, 1).softmax(1)
    assert torch.allclose(block(x), (weights * branches).sum(1), atol=1e-6)


def make_blank_logits(value=-9.0):
    return [torch.full((1, 128 // s, 128 // s, 3, 7), value, requires_grad=True) for s in (8, 16, 32)]


def test_every_box_is_assigned_to_candidates_in_adjacent_cells():
    head, random = AnchorHead([8] * 3, 2), torch.Generator().manual_seed(0)
    corners = torch.rand(300, 2, 2, generator=random).mul(127).sort(1).values.flatten(1) + torch.tensor([0, 0, 1, 1])
    rows, candidates = assign_candidates(head.anchors, [(16, 16), (8, 8), (4, 4)], corners)
    assert len(rows.unique()) == 300
    priors = head.build_priors(make_blank_logits())[candidates]
    offset = (corners[rows, :2] + corners[rows, 2:]) / 2 / priors[:, 2:3] - priors[:, :2]
    assert offset.min() >= -0.5 and offset.max() <= 1.5


@pytest.mark.parametrize(
    ("regions", "is_penalised"),
    [
        ((), [True, True]),
        ([(0, IGNORED, 0, 0, 128, 128)], [False, True]),
        ([(1, IGNORED, 0, 0, 128, 128)], [True, False]),
        ([(0, IGNORED, 0, 0, 30, 30)], [True, True]),
    ],
)
def test_an_ignore_region_is_not_background_for_its_own_class_only(regions, is_penalised):
    logits = make_blank_logits()
    logits[0].data[0, 8, 8, 1] = torch.tensor([0, 0, 0, 0, 2, 2, 2])
    sum(
        compute_anchor_losses(
            AnchorHead([8] * 3, 2), logits, make_targets(*regions), compute_ciou_loss, 0, False
        ).values()
    ).backward()
    assert (logits[0].grad[0, 8, 8, 1, 5:] > 0).tolist() == is_penalised


def test_aligned_assignment_keeps_ten_candidates_per_box_and_one_box_per_candidate():
    rows, candidate_indices = torch.tensor([1, *[0] * 13, 1]), torch.tensor([12, *range(13), 20])
    ious = torch.tensor([0.9, *torch.linspace(0.5, 0.74, 13), 0.6])
    target_scores = compute_aligned_scores(rows, candidate_indices, ious, torch.ones(15))
    assert (target_scores[1:14] > 0).tolist() == [False] * 2 + [True] * 10 + [False]
    assert target_scores[[0, 12, 14]].tolist() == pytest.approx([0.9, 0.74, 0.9 * (0.6 / 0.9) ** 6])
    assert not len(compute_aligned_scores(rows[:0], candidate_indices[:0], ious[:0], ious[:0]))


def test_mish_trains_with_torchs_values_and_gradients():
    x = torch.cat([torch.linspace(-30, 30, 601), torch.tensor([-1e4, 1e4])]).requires_grad_()
    actual, expected = Mish()(x), torch.nn.functional.mish(x)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, x.detach().cos())[0] for y in (actual, expected)))
