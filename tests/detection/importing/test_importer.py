import random
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
import torch
from factories import hash_directory, read_table, run_cli
from onnx import helper
from onnx_factories import CANDIDATES, build_onnx_model, write_onnx_model

from irinspect import Detector, InputError, import_model
from irinspect.detection import backend
from irinspect.detection.importing import importer, onnx_file
from irinspect.detection.model_file import ModelFile
from irinspect.detection.palettes import build_palette
from irinspect.detection.torch_backend import load_network

IMAGE = np.zeros((96, 128, 3), np.uint8)  # scaled by 1/2, with 8 rows of padding above
EXPECTED_BOXES = [[44, 38, 84, 58], [46, 38, 86, 58]]


@pytest.fixture
def graph_path(tmp_path):
    return write_onnx_model(tmp_path / "best.onnx")


def import_and_load(graph_path, conf=None, **options):
    return Detector.load(import_model(graph_path, graph_path.with_suffix(""), **options), "cpu", conf, use_cache=False)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"dtype": np.float16},
        {"input_shape": (1, 1, 64, 64), "channels": 1},
        {"output": [[[*row[:4], 0.5, *np.multiply(row[4:], 2)] for row in CANDIDATES]], "task": None},
    ],
    ids=["candidates", "float16", "one channel", "original YOLOv5"],
)
def test_each_candidate_gives_its_best_class_in_frame_coordinates(tmp_path, keywords):
    detections = import_and_load(write_onnx_model(tmp_path / "best.onnx", **keywords))(IMAGE)
    assert (detections.labels, detections.boxes.tolist()) == (["breaker", "insulator"], EXPECTED_BOXES)
    assert detections.scores == pytest.approx([0.9, 0.8], abs=1e-3)


def test_a_threshold_of_zero_gives_no_second_class(graph_path):
    assert import_and_load(graph_path, conf=0)(IMAGE).scores == pytest.approx([0.9, 0.8, 0.2])


@pytest.mark.parametrize(
    ("options", "expected_labels"),
    [
        ({"class_map": {"INSULATOR": "Arrester"}}, ["breaker", "arrester"]),
        ({"class_map": {"insulator": "breaker", "breaker": "insulator"}}, ["insulator", "breaker"]),
        ({"class_map": {"breaker": None}}, ["insulator"]),
        ({"class_map": {"breaker": "insulator"}}, ["insulator"]),
        ({"class_map": {"breaker": "insulator"}, "iou": 0.95}, ["insulator", "insulator"]),
    ],
)
def test_classes_are_renamed_removed_and_merged(graph_path, options, expected_labels):
    assert import_and_load(graph_path, **options)(IMAGE).labels == expected_labels


@pytest.mark.parametrize(
    ("names", "task", "expected_task"),
    [
        (["Person", "car"], None, "personnel"),
        (["pole", "breaker"], None, "equipment"),
        (["a", "b"], "Personnel", "personnel"),
    ],
)
def test_the_task_is_stated_or_inferred(tmp_path, names, task, expected_task):
    model_path = import_model(write_onnx_model(tmp_path / "best.onnx", names=names), tmp_path / "m.irmodel", task=task)
    assert model_path == tmp_path / "m.irmodel" and ModelFile.open(model_path).spec.task == expected_task


@pytest.mark.parametrize("palette", ["grey", "iron"])
def test_a_temperature_grid_is_drawn_in_the_palette(graph_path, palette):
    detector = import_and_load(graph_path, palette=palette.upper())
    celsius = np.full((64, 64), 10, np.float32)
    celsius[:, 20:40], celsius[:, 40:], celsius[0, 0] = 20, 60, np.nan
    ((_, batch),) = detector.preprocess_frames(detector.read_images([celsius])).batches
    assert batch[0, :, 0, [0, 30, 50]].tolist() == build_palette(palette)[[0, 51, 255]].tolist()


@pytest.mark.parametrize(
    ("keywords", "options", "cause"),
    [
        ({"task": "segment"}, {}, "is a segmentation model"),
        ({"task": "pose"}, {}, "is a pose model"),
        ({"task": "classify"}, {}, "is a classification model"),
        ({"task": "obb"}, {}, "oriented boxes"),
        ({"task": None, "output": [[0.1, 0.9]]}, {}, r"output is shaped \(1, 2\)"),
        ({"names": ["breaker"]}, {}, "not that of a YOLO detector of 1 classes"),
        ({"names": None}, {}, "no class `names`"),
        ({"names": "print(1)"}, {}, "not a Python literal"),
        ({"names": "[" * 5000}, {}, "not a Python literal"),
        ({"names": {0: "breaker", 2: "insulator"}}, {}, "indices 0 to 1"),
        ({"names": ["breaker", "a\0b"]}, {}, "control character"),
        ({"names": ["cat", "dog"]}, {}, "neither task; give --task"),
        ({"names": ["person", "breaker"]}, {}, "both tasks; give --task"),
        ({"input_shape": (1, 64, 64, 3)}, {}, "expected one input shaped"),
        ({"input_shape": (1, 3, 8192, 64)}, {}, "height: .* 4096"),
        ({"input_shape": (65, 3, 64, 64)}, {}, "batch size of 65"),
        ({}, {"class_map": {"bushing": "insulator"}}, "no class 'bushing' .* breaker, insulator"),
        ({}, {"class_map": {"breaker": "", "insulator": None}}, "removes all"),
        ({}, {"task": "thermal"}, "--task"),
        ({}, {"palette": "sepia"}, "--palette"),
        ({}, {"iou": 0}, "--iou"),
    ],
)
def test_an_unsupported_export_or_option_is_refused_with_its_cause(tmp_path, keywords, options, cause):
    with pytest.raises(InputError, match=cause):
        import_model(write_onnx_model(tmp_path / "best.onnx", **keywords), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("operator", "cause"),
    [("GridSample", "RT-DETR"), ("DequantizeLinear", "INT8"), ("Unknown", "cannot read .*Unknown")],
)
def test_an_unsupported_operator_is_refused(tmp_path, operator, cause):
    model = build_onnx_model()
    model.graph.node[1].op_type = operator
    onnx.save(model, tmp_path / "best.onnx")
    with pytest.raises(InputError, match=cause):
        import_model(tmp_path / "best.onnx", tmp_path / "model")


@pytest.mark.parametrize("location", ["initializer", "attribute", "subgraph"])
def test_external_data_is_refused(tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)
    model = build_onnx_model()
    if location != "initializer":
        constant = helper.make_node("Constant", [], ["zero"], value=model.graph.initializer.pop())
        branch = helper.make_graph([constant], "branch", [], [])
        model.graph.node.append(
            constant if location == "attribute" else helper.make_node("If", [], [], then_branch=branch)
        )
        model.graph.ClearField("initializer")
    onnx.save(
        model, "best.onnx", save_as_external_data=True, location="best.data", size_threshold=0, convert_attribute=True
    )
    with pytest.raises(InputError, match="external data"):
        import_model("best.onnx", "model")


def test_the_limits_on_size_fields_and_nesting_are_enforced(graph_path, tmp_path, monkeypatch):
    for module, name in ((importer, "MAX_ONNX_BYTES"), (onnx_file, "MAX_FIELD_COUNT"), (onnx_file, "MAX_DEPTH")):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="the limit"):
            patch.setattr(module, name, 1)
            import_model(graph_path, tmp_path / "model")


def test_a_corrupt_file_is_an_input_error(graph_path, tmp_path):
    content, generator = graph_path.read_bytes(), random.Random(0)
    for corrupt_content in (b"", content[:100], b"<html>", cv2.imencode(".png", IMAGE)[1].tobytes()):
        graph_path.write_bytes(corrupt_content)
        with pytest.raises(InputError, match="truncated, corrupt or not an ONNX model"):
            import_model(graph_path, tmp_path / "model")
    refusal_count = 0
    for _ in range(500):
        mutated = bytearray(content)
        mutated[generator.randrange(len(content))] = generator.randrange(256)
        try:
            onnx_file.scan_onnx(bytes(mutated), graph_path)
        except InputError:
            refusal_count += 1
    assert 0 < refusal_count < 500


@pytest.mark.parametrize("name", ["best.pt", "renamed.onnx"])
def test_a_checkpoint_is_refused_with_the_export_command(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    torch.save({"model": torch.zeros(1)}, name)
    for read_model in (ModelFile.open, lambda path: import_model(path, "model")):
        with pytest.raises(InputError, match=f"never loaded.*`yolo export model={name} format=onnx`"):
            read_model(name)


def test_an_onnx_file_as_the_model_gives_the_import_command(graph_path):
    with pytest.raises(InputError, match=r"`irinspect import \S+best.onnx --out \S+best.irmodel`"):
        Detector.load(graph_path)


@pytest.mark.parametrize("name", ["model", "model.irmodel"])
def test_a_model_is_never_replaced(graph_path, tmp_path, name):
    import_model(graph_path, tmp_path / name)
    checksums = hash_directory(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        import_model(graph_path, tmp_path / name, palette="iron")
    assert hash_directory(tmp_path) == checksums


def test_an_imported_model_says_why_it_uses_neither_the_gpu_nor_torch(graph_path, tmp_path, monkeypatch, caplog):
    model = ModelFile.open(import_model(graph_path, tmp_path / "model"))
    monkeypatch.setattr(backend, "count_gpus", lambda: 1)
    monkeypatch.setattr(backend, "select_auto_device", lambda: "cuda:0")
    backend._select_cpu_for_imported_model.cache_clear()
    monkeypatch.setattr(backend.log, "propagate", True)
    detector = Detector.load(model, "auto", use_cache=False)
    assert detector.backend.description == "OpenVINO on the CPU, float32"
    assert caplog.messages[-1].startswith("Using the CPU: an imported model")
    assert backend.resolve_device("auto", [ModelFile.open("equipment"), model]) == "cpu"
    for device in ("cuda", "cuda:0", "torch-cpu"):
        with pytest.raises(InputError, match=f"cannot run on --device {device}: an imported model"):
            Detector.load(model, device)
    with pytest.raises(InputError, match="no torch weights"):
        load_network(model)
    with pytest.raises(InputError, match="no feature outputs"):
        detector.extract_features(IMAGE)


@pytest.mark.parametrize("entries", [["breaker"], ["=breaker"], ["breaker=a", "Breaker=b"]])
def test_a_malformed_map_option_is_refused(graph_path, tmp_path, capsys, entries):
    assert run_cli("import", graph_path, "--out", tmp_path / "model", *(f"--map={entry}" for entry in entries)) == 2
    assert capsys.readouterr().err.startswith("Error: --map")


def test_importing_and_detecting_need_no_train_extra(graph_path, tmp_path):
    script = "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'ultralytics', 'google.protobuf']))\n"
    script += "import irinspect, numpy; model_path = irinspect.import_model(*sys.argv[1:])\n"
    script += "assert len(irinspect.Detector.load(model_path, 'cpu', use_cache=False)(numpy.zeros((48, 64)))) == 2"
    subprocess.run([sys.executable, "-c", script, graph_path, tmp_path / "model"], check=True, timeout=120)


def test_the_model_works_in_the_commands_that_do_not_train(graph_path, scenes, tmp_path):
    model_path, images_path = tmp_path / "model", scenes.parent / "images/val"
    assert run_cli("import", graph_path, "--out", model_path, "--map", "breaker=arrester", "--iou", "0,7") == 0
    for command in ("detect", "inspect"):
        assert run_cli(command, images_path, "--model", model_path, "--out", tmp_path / command) == 0
        assert {row["label"] for row in read_table(tmp_path / command / "detections.csv")} <= {"arrester", "insulator"}
        assert len(read_table(tmp_path / command / "detections.csv")) >= 4
    assert run_cli("export", "--model", model_path, "--out", tmp_path / "export") == 0
    assert (tmp_path / "export/model.onnx").read_bytes() == graph_path.read_bytes()
