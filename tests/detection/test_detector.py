import doctest
import json
import shutil
import subprocess
import sys
import zipfile

import cv2
import numpy as np
import openvino as ov
import pytest
import torch
import torchvision
from detection_assertions import assert_same_boxes
from factories import hash_directory, run_cli

import irinspect
from irinspect import Detector, InputError
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.detection.boxes import compute_iou
from irinspect.detection.export import export
from irinspect.detection.model_file import ModelFile
from irinspect.detection.postprocess import select_detections
from irinspect.detection.preprocess import (
    build_gamma_table,
    letterbox_images,
    preprocess_image,
    replace_invalid_pixels,
    select_input_shape,
)
from irinspect.training.provenance import find_trained_samples
from irinspect.training.saving import upgrade_model_file

SCENE = draw_scene("insulator", 0, 0)


def test_torch_and_openvino_agree(data, tmp_path):
    upgrade_model_file("equipment", model := tmp_path / "model.irmodel")
    paths = sorted((data / "substation-thermal/test/celsius").iterdir())[::2] + sorted(data.glob("cameras/sgcc/*"))
    first, second = (Detector.load(model, device, conf=0.25)(paths) for device in ("cpu-float32", "torch-cpu"))
    assert sum(map(len, first)) > 100
    for pair in zip(first, second, strict=True):
        assert_same_boxes(*pair, pixels=0.05, score=0.001)


def test_the_packaged_model_reaches_its_stated_accuracy_and_was_not_trained_on_validation(data):
    (result,) = irinspect.evaluate("data_configs/substation.yaml", "equipment", device="cpu")
    assert result.map50 >= 0.67
    dataset, model = load_dataset("data_configs/substation.yaml"), ModelFile.open("equipment")
    observed = {split: len(find_trained_samples(model, dataset, samples)) for split, samples in dataset.samples.items()}
    assert observed == {"train": 252, "val": 0, "test": 0}


@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_boxes_are_in_frame_coordinates(detector, scale):
    detections = detector(cv2.resize(SCENE.celsius, None, fx=scale, fy=scale))
    assert compute_iou(SCENE.boxes * scale, detections.boxes).max(axis=1).min() > 0.5


def test_a_result_does_not_depend_on_the_unit_or_the_rest_of_the_batch(detector):
    single = detector(SCENE.celsius)
    batch = detector([np.zeros((1, 1), np.uint8), SCENE.celsius, np.full((500, 90), np.nan), SCENE.celsius * 1.8 + 32])
    assert np.array_equal(batch[1].boxes, single.boxes)
    assert_same_boxes(batch[3], single, pixels=1, score=0.02)
    assert len(batch[0]) == len(batch[2]) == 0 and detector([]) == []


def test_sixteen_bit_counts_are_not_cut_to_their_top_byte(detector):
    counts = (SCENE.celsius * 7 + 7800).astype(np.uint16)
    assert len(np.unique(counts >> 8)) <= 2
    assert len(np.unique(preprocess_image(counts, detector.spec.preprocessing))) > 200


def test_every_shape_fits_one_of_a_few_inputs(detector):
    random, shapes = np.random.default_rng(0), set()
    for height, width in np.exp(random.uniform(0, 7, (200, 2))).astype(int):
        image = preprocess_image(np.zeros((height, width), np.uint8), detector.spec.preprocessing)
        shapes.add(shape := select_input_shape(*image.shape[:2]))
        assert letterbox_images([image], shape).shape == (1, 1, *shape) and max(image.shape) == max(shape) == 384
    assert len(shapes) == 4 and not np.any(np.array(list(shapes)) % 32)


def test_gamma_follows_the_papers_formula():
    assert build_gamma_table(1).tolist() == list(range(256))
    assert build_gamma_table(1.2)[[0, 64, 255]].tolist() == [1, 81, 255]


def test_thresholds_and_suppression_are_per_class(detector):
    boxes = np.array([(0, 0, 10, 10), (1, 0, 11, 10), (50, 50, 200, 60), (120, 0, 130, 10)], np.float32)
    scores = np.array([(0.9, 0, 0, 0), (0.8, 0.7, 0, 0), (0, 0.45, 0.45, 0), (0.9, 0, 0, 0)], np.float32)
    detections = select_detections(
        boxes, scores, np.array([0.3, 0.5, 0.4, 0.3], np.float32), detector.spec, (100, 100, 1), (200, 200)
    )
    assert detections.classes.tolist() == [0, 1, 2]
    assert detections.boxes.tolist() == [[0, 0, 20, 20], [2, 0, 22, 20], [100, 100, 200, 120]]


@pytest.mark.parametrize(("graph_format", "name"), [("onnx", "equipment.onnx"), ("openvino", "equipment.xml")])
def test_an_export_runs_standalone_at_any_batch_and_size(detector, tmp_path, graph_format, name):
    assert run_cli("export", "--model", "equipment", "--format", graph_format, "--out", tmp_path) == 0
    images = np.random.default_rng(0).integers(0, 255, (2, 1, 64, 160), np.uint8)
    outputs = ov.compile_model(tmp_path / name, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(images)
    boxes, scores = Detector.load("equipment", "cpu-float32").backend(images[1:])
    assert np.allclose(outputs["boxes"][1], boxes[0], atol=0.05) and np.allclose(
        outputs["scores"][1], scores[0], atol=1e-4
    )
    assert json.loads((tmp_path / f"{name}.json").read_text())["names"] == list(detector.names)
    assert run_cli("export", "--model", "equipment", "--format", graph_format, "--out", tmp_path) == 2


def write_changed_model(path, **changes):
    with zipfile.ZipFile(ModelFile.open("equipment").path) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, json.dumps(json.loads(old.read(name)) | changes) if name == "model.json" else old.read(name)
            )


class CodeOnUnpickling:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(
    ("write_model", "expected"),
    [
        (lambda path: None, "no such model"),
        (lambda path: path.write_bytes(ModelFile.open("equipment").path.read_bytes()[:-999]), "truncated"),
        (lambda path: write_changed_model(path, format_version=99), "upgrade irinspect"),
        (lambda path: write_changed_model(path, format_version=1), "never released"),
        (lambda path: write_changed_model(path, provenance={"data": 1}), "corrupt"),
        (lambda path: write_changed_model(path, thresholds=[0.5]), "one threshold"),
        (lambda path: write_changed_model(path, task="personnel"), "is a personnel model"),
        (lambda path: torch.save(CodeOnUnpickling(path.with_name("unpickled")), path), "pickle"),
    ],
)
def test_a_bad_model_is_refused_before_any_work(tmp_path, write_model, expected):
    write_model(tmp_path / "best.pt")
    with pytest.raises(InputError, match=rf"best\.pt: .*{expected}"):
        irinspect.inspect(tmp_path, tmp_path / "run", model=tmp_path / "best.pt")
    assert {path.name for path in tmp_path.iterdir()} <= {"best.pt"}


CONCURRENT_FIRST_CALLS_SCRIPT = """
import re, sys, numpy, irinspect
detector = irinspect.Detector.load("equipment", "cpu")
detector.backend.thread_count = 8
sys.setswitchinterval(1e-6)
re.purge()
assert len(detector([numpy.zeros((48, 64), "u1")] * 16)) == 16
"""


def test_the_first_calls_of_a_process_may_come_from_many_threads():
    for _ in range(4):
        subprocess.run([sys.executable, "-c", CONCURRENT_FIRST_CALLS_SCRIPT], check=True, timeout=60)


@pytest.mark.parametrize("spread", [25, 300], ids=["crowded", "sparse"])
def test_suppression_of_thousands_of_boxes_equals_torchvisions(detector, spread):
    random = np.random.default_rng(0)
    corners = random.uniform(0, spread, (2500, 2))
    boxes = np.hstack([corners, corners + random.uniform(20, 50, (2500, 2))]).astype(np.float32)
    scores = random.permutation(2500).astype(np.float32) / 2500 + 0.001
    detections = select_detections(
        boxes, scores[:, None], np.zeros(1, np.float32), detector.spec, (384, 384), (384, 384)
    )
    selected = torchvision.ops.nms(torch.from_numpy(boxes), torch.from_numpy(scores), detector.spec.nms_iou)
    assert detections.scores.tolist() == scores[selected[:300]].tolist() and (len(detections) == 300) == (spread == 300)


def test_a_border_without_readings_takes_the_nearest_valid_values():
    grid = np.array([[np.nan, 30, 10, 20, -3.4e38]] * 3, np.float32)
    assert replace_invalid_pixels(grid).tolist() == [[30, 30, 10, 20, 20]] * 3


def test_the_docstring_example_runs():
    assert tuple(doctest.testmod(sys.modules[Detector.__module__])) == (0, 2)


def test_an_export_replaces_no_file_and_is_not_written_beside_the_model(tmp_path):
    (tmp_path / "equipment.onnx.json").write_text("the user's")
    shutil.copy(ModelFile.open("personnel").path, tmp_path / "copy.irmodel")
    before = hash_directory(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        export("equipment", tmp_path)
    with pytest.raises(InputError, match="holds the inputs"):
        export(tmp_path / "copy.irmodel", tmp_path)
    assert hash_directory(tmp_path) == before
