"""An imported model against ultralytics' `predict`, with a small YOLO that is trained here."""

import copy
from contextlib import chdir

import cv2
import numpy as np
import pytest
import torch
import yaml
from detection_assertions import assert_same_boxes
from torch.utils.flop_counter import FlopCounterMode
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.data.augment import LetterBox

from irinspect import Detections, Detector, import_model
from irinspect.detection.centred_letterbox import preprocess_imported
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import ImportedGraph, Preprocessing
from irinspect.detection.torch_backend import measure_network_cost

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
NAMES = ("breaker", "insulator")
COLOURS = ((230, 60, 40), (40, 60, 230))  # exchanged if the channels are in the wrong order
ARCHITECTURE = {
    "nc": 2,
    "end2end": True,
    "reg_max": 1,
    "backbone": [[-1, 1, "Conv", [width, 3, 2]] for width in (8, 16, 32, 32, 32)],
    "head": [[[3, 4], 1, "Detect", ["nc"]]],
}


def draw_rectangle(generator, height, width):
    """Return an RGB image of one rectangle, its class, and its box as fractions: centre x, centre y, width, height."""
    image, class_id = generator.integers(90, 140, (height, width, 3), np.uint8), generator.integers(2)
    size = generator.uniform(0.3, 0.5, 2) * max(height, width) / (width, height)
    centre = generator.uniform(0.3, 0.7, 2)
    corners = (np.array([centre - size / 2, centre + size / 2]) * (width, height)).astype(int)
    return cv2.rectangle(image, *corners, COLOURS[class_id], -1), class_id, [*centre, *size]


@pytest.fixture(scope="module")
def trained_yolo(tmp_path_factory):
    (path := tmp_path_factory.mktemp("yolo") / "small.yaml").write_text(yaml.safe_dump(ARCHITECTURE))
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yolo, generator = YOLO(path, task="detect"), np.random.default_rng(0)
    network = yolo.model.train()
    network.args, network.names = get_cfg(), dict(enumerate(NAMES))
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.2
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(80):
        images, class_ids, boxes = map(
            np.array, zip(*(draw_rectangle(generator, 64, 64) for _ in range(8)), strict=True)
        )
        batch = {
            "img": torch.from_numpy(images).permute(0, 3, 1, 2) / 255,
            "cls": torch.from_numpy(class_ids).float()[:, None],
            "bboxes": torch.from_numpy(boxes).float(),
            "batch_idx": torch.arange(8),
        }
        optimizer.zero_grad()
        network.loss(batch)[0].sum().backward()
        optimizer.step()
    network.eval().criterion, network.args = None, vars(network.args)
    yield yolo
    torch.set_num_threads(thread_count)


def export_and_import(yolo, directory, **arguments):
    with chdir(directory):
        graph_path = directory / copy.deepcopy(yolo).export(format="onnx", device="cpu", **arguments)
    return import_model(graph_path, directory / "imported")


@pytest.mark.parametrize(
    "arguments",
    [
        {"imgsz": (64, 96), "batch": 2},
        {"imgsz": 96, "nms": True, "dynamic": True, "batch": 2},
        {"imgsz": 64, "nms": False},
    ],
    ids=str,
)
def test_boxes_equal_those_of_ultralytics(trained_yolo, tmp_path, arguments):
    model_path = export_and_import(trained_yolo, tmp_path, **arguments)
    generator, conf = np.random.default_rng(1), 0.002  # below the threshold of an NMS in the graph
    shapes = [(288, 384), (384, 288), (720, 1280), (50, 47), (101, 333), (333, 101), (200, 300)]
    images = [draw_rectangle(generator, *shape)[0] for shape in shapes]
    actual_detections = Detector.load(model_path, "cpu", conf, use_cache=False)(images)
    yolo = copy.deepcopy(trained_yolo)
    settings = {"imgsz": arguments["imgsz"], "rect": "dynamic" in arguments, "nms": arguments.get("nms") and None}
    for image, actual in zip(images, actual_detections, strict=True):
        rows = yolo.predict(image[..., ::-1], conf=conf, device="cpu", **settings)[0].boxes.data.numpy()
        rows = rows[(rows[:, 2:4] - rows[:, :2] >= 2).all(axis=1)]
        expected = Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.intp), NAMES)
        assert_same_boxes(actual, expected, pixels=0.1, score=0.0005, threshold=conf)
    scores = np.concatenate([detections.scores for detections in actual_detections])
    assert (scores > 0.25).any() and (scores < 0.24).any()


def test_an_nms_free_graph_gets_no_input_with_fewer_candidates_than_it_selects(trained_yolo, tmp_path):
    model_path = export_and_import(trained_yolo, tmp_path, imgsz=96, dynamic=True, nms=False, max_det=30)
    detector = Detector.load(model_path, "cpu", conf=0, use_cache=False)
    images = [np.zeros((height, 96, 3), np.uint8) for height in (64, 32)]  # 30 and 15 candidates
    batches = detector.preprocess_frames(detector.read_images(images)).batches
    assert [batch.shape[2:] for _, batch in batches] == [(64, 96), (96, 96)]
    assert all(map(len, detector(images)))


def test_the_cost_equals_that_of_the_fused_torch_network(trained_yolo, tmp_path):
    model = ModelFile.open(export_and_import(trained_yolo, tmp_path, imgsz=64, batch=2))
    network = copy.deepcopy(trained_yolo.model).fuse().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, 64, 64))
    parameter_count = sum(parameter.numel() for parameter in network.parameters())
    assert measure_network_cost(model, (64, 64)) == (parameter_count, counter.get_total_flops())


@pytest.mark.parametrize("stride", [None, 32, 64])
def test_the_letterbox_equals_that_of_ultralytics(stride):
    generator = np.random.default_rng(0)
    for _ in range(60):
        image = generator.integers(0, 256, (*generator.integers(1, 400, 2), 3), np.uint8)
        height, width = (generator.integers(1, 4, 2) * 64).tolist()
        letterbox = {"height": height, "width": width, "stride": stride}
        imported = ImportedGraph(letterbox=letterbox, output_layout="candidates", class_ids=[0])
        expected = LetterBox((height, width), auto=bool(stride), stride=stride)(image=image)
        np.testing.assert_array_equal(preprocess_imported(image, Preprocessing(), imported), expected)
