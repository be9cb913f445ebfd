import numpy as np
import torch

from irinspect import Detector
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.detection.model_file import ModelFile
from irinspect.detection.torch_backend import load_network
from irinspect.networks.ensemble import CANDIDATES_PER_MEMBER, merge_candidates
from irinspect.networks.targets import OBJECT, Targets
from irinspect.training.plan import resolve_recipe
from irinspect.training.start import build_fine_tuning_network


def test_overlapping_candidates_are_averaged_and_others_keep_half_their_score():
    first = torch.tensor([[[0.0, 0, 40, 40], [100, 100, 120, 120]]]), torch.tensor([[[0.6, 0.1], [0.0, 0.4]]])
    second = torch.tensor([[[4.0, 0, 44, 40]]]), torch.tensor([[[0.2, 0.0]]])
    boxes, scores = (output[0] for output in merge_candidates(first, second))
    indices = [0, 1, CANDIDATES_PER_MEMBER]
    np.testing.assert_allclose(boxes[indices], [[1, 0, 41, 40], [100, 100, 120, 120], [1, 0, 41, 40]], atol=1e-3)
    np.testing.assert_allclose(scores[indices], [[0.4, 0.05], [0, 0.2], [0.4, 0.05]], atol=1e-6)
    assert scores.any(1).sum() == len(indices) and boxes.isfinite().all()


def test_the_packaged_ensemble_gives_the_same_scores_in_openvino_and_torch():
    frames = [draw_scene(kind, 0, 1).celsius for kind in ("insulator", "transformer")]
    actual, expected = (Detector.load("equipment-large", device)(frames) for device in ("cpu-float32", "torch-cpu"))
    assert "insulator" in expected[0].labels
    for detections, reference in zip(actual, expected, strict=True):
        assert detections.labels == reference.labels
        np.testing.assert_allclose(detections.scores, reference.scores, atol=0.01)
        np.testing.assert_allclose(detections.boxes, reference.boxes, atol=1)


def test_fine_tuning_keeps_a_known_class_in_both_members_and_trains_both():
    start = ModelFile.open("equipment-large")
    original = load_network(start)
    network = build_fine_tuning_network(resolve_recipe(None, start.path, {})[0], ("fuse", "breaker"), start)
    assert network.head.class_outputs[0].bias[1] == original.head.class_outputs[0].bias[1]
    tuned_bias, original_bias = (item.partner.head.outputs[0].bias.view(3, -1) for item in (network, original))
    assert tuned_bias[:, 6].equal(original_bias[:, 6])

    targets = Targets(torch.tensor([0]), torch.tensor([0]), torch.tensor([[8.0, 8, 40, 56]]), torch.tensor([OBJECT]))
    sum(network.train().compute_losses(torch.randint(256, (2, 1, 64, 64)), targets).values()).backward()
    assert network.head.class_outputs[0].bias.grad.any() and network.partner.head.outputs[0].bias.grad.any()
