"""The tests that need a GPU. They use simulated images only, and do not need OpenVINO."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from detection_assertions import assert_same_boxes

import irinspect
from irinspect import Detector
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.detection.model_file import ModelFile
from irinspect.detection.torch_backend import TorchBackend
from irinspect.networks.architectures import Stock

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no CUDA device")
DEVICE = "cuda:0"


def draw_thermograms(count):
    """Return frames of two input shapes."""
    return [draw_scene("insulator", 0, seed).celsius[:, : (384, 200)[seed % 2]] for seed in range(count)]


def test_auto_selects_the_gpu():
    assert Detector.load("equipment").backend.description == f"torch on {DEVICE}, float16"


@pytest.mark.parametrize("frame_count", [1, 3, 37])
def test_detections_agree_with_the_cpu(frame_count):
    frames = draw_thermograms(frame_count)
    actual, expected = (Detector.load("equipment", device, conf=0.25)(frames) for device in (DEVICE, "torch-cpu"))
    assert sum(map(len, actual)) >= frame_count
    for pair in zip(actual, expected, strict=True):
        assert_same_boxes(*pair, pixels=2, score=0.03)


def test_both_packaged_models_run_concurrently_and_agree_with_the_cpu():
    """The raw outputs are compared, since the personnel model detects nothing in simulated frames."""

    def run_network(detector, frames):
        return detector.run_network(detector.preprocess_frames(detector.read_images(frames)))

    names, frames = ("equipment", "personnel"), draw_thermograms(6)
    detectors = {name: Detector.load(name, DEVICE) for name in names}
    jobs = [(name, frame_count) for frame_count in (1, 6, 3, 6) for name in names]
    with ThreadPoolExecutor(4) as pool:  # one model's captures overlap the other's replays
        results = list(pool.map(lambda job: run_network(detectors[job[0]], frames[: job[1]]), jobs))
    references = {name: run_network(Detector.load(name, "torch-cpu"), frames) for name in names}
    for (name, frame_count), outputs in zip(jobs, results, strict=True):
        assert detectors[name].backend.captured_graphs
        for actual, expected in zip(outputs, references[name][:frame_count], strict=True):
            top_candidates = expected[1].max(axis=1).argsort()[-10:]
            np.testing.assert_allclose(actual[1], expected[1], atol=0.03)
            np.testing.assert_allclose(actual[0][top_candidates], expected[0][top_candidates], atol=2)


@pytest.mark.parametrize("name", ["yolo26n", "yolov5nu"])
def test_a_stock_network_is_captured_in_a_cuda_graph(name):
    torch.manual_seed(0)
    network = Stock(name=name).build_network(4, 1).eval()
    gpu_backend, cpu_backend = (TorchBackend.for_inference(network, device) for device in (DEVICE, "cpu"))
    for seed in range(2):
        images = np.random.default_rng(seed).integers(256, size=(3, 1, 96, 128), dtype=np.uint8)
        (boxes, scores), (expected_boxes, expected_scores) = gpu_backend(images), cpu_backend(images)
        np.testing.assert_allclose(boxes, expected_boxes, atol=2)
        np.testing.assert_allclose(scores, expected_scores, rtol=0.05)
    assert list(gpu_backend.captured_graphs) == [(4, 1, 96, 128)]


def test_features_agree_with_the_cpu():
    (frame,) = draw_thermograms(1)
    actual, expected = (Detector.load("equipment", device).extract_features(frame) for device in (DEVICE, "torch-cpu"))
    for actual_map, expected_map in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_map, expected_map, atol=0.03 * np.abs(expected_map).max())


UNGUARDED_SCRIPT = """
import os, sys
sys.modules["openvino"] = None
import irinspect
print("started", flush=True)
os.register_at_fork(after_in_parent=lambda: print("forked", flush=True))
irinspect.train(sys.argv[1], sys.argv[2], model="equipment", epochs=3, size=128, device=sys.argv[3])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="loader workers are used on Linux only")
def test_a_script_without_a_main_guard_trains_with_loader_workers(scenes, tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    output = subprocess.check_output([sys.executable, script, scenes, tmp_path / "out", DEVICE], text=True, timeout=170)
    assert output.count("started") == 1 and output.count("forked") >= 3
    assert ModelFile.open(tmp_path / "out").spec.provenance["batch"] == 8


def test_a_model_learns_from_scratch(scenes, tmp_path):
    recipe = {"architecture": {"width": 0.125}, "learning_rate": 0.01}
    recipe["augmentation"] = {"mosaic": 0, "scale": 0.1, "degrees": 0}
    model = irinspect.train(scenes, tmp_path, recipe=recipe, epochs=120, batch=4, size=128, device=DEVICE)
    assert ModelFile.open(model).spec.provenance["validation"]["all"]["ap50"] > 0.7
