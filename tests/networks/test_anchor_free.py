import numpy as np
import torch

import irinspect
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import ModelSpec, Preprocessing
from irinspect.networks.anchor_free_loss import compute_anchor_free_loss
from irinspect.networks.architectures import Dinov2
from irinspect.networks.targets import IGNORED, OBJECT, Targets
from irinspect.training.plan import resolve_recipe
from irinspect.training.saving import save_model
from irinspect.training.start import build_fine_tuning_network


def test_cells_learn_the_object_and_skip_the_ignored_class():
    centres = torch.cartesian_prod(*[torch.arange(4, 64, 8.0)] * 2)
    boxes = torch.cat([centres - 12, centres + 12], 1)[None].requires_grad_()
    logits = torch.full((1, len(centres), 2), -3.0, requires_grad=True)
    target_boxes = torch.tensor([[8.0, 8, 32, 32], [32, 32, 64, 64]])
    targets = Targets(torch.tensor([0, 0]), torch.tensor([0, 1]), target_boxes, torch.tensor([OBJECT, IGNORED]))
    sum(compute_anchor_free_loss(boxes, logits, centres, targets, 0).values()).backward()
    gradients, is_in_region = logits.grad[0], (centres > 32).all(1)
    assert centres[gradients[:, 0].argmin()].tolist() == [20, 20] and gradients[:, 0].min() < 0
    assert (gradients[is_in_region, 1] == 0).all() and (gradients[is_in_region, 0] > 0).all()
    assert (gradients[~is_in_region, 1] > 0).all()
    assert not boxes.grad[0, is_in_region].any()


def test_an_auxiliary_class_is_detected_only_on_request_and_can_be_fine_tuned(tmp_path):
    architecture = Dinov2(name="dinov2")
    network = architecture.build_network(3, 1).eval()
    for output in network.head.class_outputs:
        output.bias.data = torch.tensor([-9.0, 3, 4])
    spec = ModelSpec(
        task="equipment",
        names=("arrester", "breaker"),
        auxiliary_names=("hot_spot",),
        preprocessing=Preprocessing(size=64),
        architecture=architecture.model_dump(),
        thresholds=(0.5, 0.5),
    )
    save_model(path := tmp_path / "model.irmodel", network, spec)
    assert path.stat().st_size < 1.1 * sum(parameter.numel() for parameter in network.parameters())

    detector, image = irinspect.Detector.load(path, "torch-cpu"), np.zeros((64, 64), np.float32)
    assert set(detector(image).labels) == {"breaker"}
    auxiliary_detector = irinspect.Detector(spec.include_auxiliary_classes(0.5), detector.backend)
    assert set(auxiliary_detector(image).labels) == {"breaker", "hot_spot"}

    recipe, _ = resolve_recipe(None, path, {})
    assert (recipe.learning_rate, recipe.freeze) == (3e-4, "early")
    tuned_network = build_fine_tuning_network(recipe, ("breaker", "fuse", "arrester"), ModelFile.open(path))
    assert tuned_network.head.class_outputs[0].bias.tolist() == [3, -5.5, -9]
