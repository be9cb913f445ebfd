import math

import pytest
import torch
from ultralytics.utils.metrics import bbox_iou

from irinspect.networks.box_loss import compute_ciou_loss, compute_siou_loss


def compute_loss(function, box, target):
    return function(torch.tensor([box], dtype=torch.float32), torch.tensor([target], dtype=torch.float32)).item()


@pytest.mark.parametrize(
    ("box", "target", "expected"),
    [
        ((0, 0, 4, 4), (0, 0, 4, 4), 0),
        # Along an axis: angle 0, IoU 1/3, rho = (2/6)².
        ((0, 0, 4, 4), (2, 0, 6, 4), 2 / 3 + (1 - math.exp(-2 / 9)) / 2),
        # On the diagonal: angle 1, IoU 1/7, rho = (2/6)² twice.
        ((0, 0, 4, 4), (2, 2, 6, 6), 6 / 7 + (1 - math.exp(-1 / 9))),
        # Concentric: shape cost alone.
        ((1, 1, 3, 3), (0, 0, 4, 4), 3 / 4 + (1 - math.exp(-1 / 2)) ** 4),
        # Disjoint: offsets 4 and 3, so angle 24/25, in a 7x7 enclosing box.
        (
            (0, 0, 2, 2),
            (3, 1, 7, 7),
            1
            + (2 - math.exp(-1.04 * 16 / 49) - math.exp(-1.04 * 9 / 49)) / 2
            + ((1 - math.exp(-2 / 4)) ** 4 + (1 - math.exp(-4 / 6)) ** 4) / 2,
        ),
    ],
)
def test_siou_equals_its_equations(box, target, expected):
    assert compute_loss(compute_siou_loss, box, target) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("function", [compute_siou_loss, compute_ciou_loss])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("box", "target"),
    [
        ((0, 0, 4, 4), (0, 0, 4, 4)),
        ((1, 1, 3, 3), (0, 0, 4, 4)),
        ((0, 0, 1, 1), (300, 200, 310, 220)),
        ((2, 2, 2, 2), (0, 0, 4, 4)),
        ((2, 2, 2, 2), (2, 2, 2, 2)),
        ((0, 2, 4, 2), (0, 2, 4, 2)),
    ],
)
def test_gradients_are_finite(function, dtype, box, target):
    boxes = torch.tensor([box], dtype=dtype, requires_grad=True)
    loss = function(boxes, torch.tensor([target], dtype=dtype))
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.isfinite().all() and boxes.grad.isfinite().all()


def make_random_boxes(seed):
    values = torch.rand(500, 4, generator=torch.Generator().manual_seed(seed)) * 50
    return torch.cat([values[:, :2], values[:, :2] + values[:, 2:] + 1], 1)


def test_siou_is_symmetric_and_invariant_to_translation_and_scale():
    first, second = make_random_boxes(0), make_random_boxes(1)
    assert torch.allclose(compute_siou_loss(first, second), compute_siou_loss(3 * second + 7, 3 * first + 7), atol=1e-4)


def test_ciou_equals_ultralytics():
    first, second = make_random_boxes(2), make_random_boxes(3)
    assert torch.allclose(
        compute_ciou_loss(first, second), 1 - bbox_iou(first, second, xywh=False, CIoU=True)[:, 0], atol=1e-5
    )
