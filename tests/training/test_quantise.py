import zipfile

import numpy as np
import openvino as ov
import pytest
import safetensors.torch
import torch
from factories import run_cli
from timm.models.vision_transformer import Block

import irinspect
from irinspect.datasets.simulator.survey import simulate
from irinspect.detection.model_file import ModelFile, write_model_file
from irinspect.detection.openvino_backend import OpenVinoBackend, is_precision_supported, serialise_ir
from irinspect.detection.spec import ModelSpec, Preprocessing
from irinspect.networks.network import Network
from irinspect.networks.weight_compression import compress_state, decompress_state
from irinspect.training import quantise
from irinspect.training.int8_graph import build_int8_graph
from irinspect.training.saving import serialise_network

needs_int8 = pytest.mark.skipif(not is_precision_supported("int8"), reason="INT8 is used on x86 only")


@needs_int8
def test_a_precision_is_allowed_only_if_it_preserves_the_accuracy(tmp_path, monkeypatch):
    simulate(tmp_path / "set", count=50, val=0.8)
    data = tmp_path / "set/data.yaml"
    monkeypatch.setattr(quantise, "MAX_MAP50_LOSS", 0.05)
    accurate = ModelFile.open(quantise.quantise(data, "equipment", tmp_path / "accurate"))
    assert irinspect.Detector.load(accurate, "cpu").backend.description.endswith("int8")
    assert irinspect.Detector.load(accurate, "cpu-float32").backend.description.endswith("float32")
    (result,) = irinspect.evaluate(data, accurate.path, device="cpu")
    assert result.map50 == pytest.approx(accurate.spec.provenance["val_map50_by_precision"]["int8"], abs=1e-4)
    assert len(accurate.read_int8_graph()[1]) < 0.6 * len(accurate.read_weights())

    # Calibration on a black image gives ranges that clip the activations of real ones.
    monkeypatch.setattr(quantise, "_read_calibration_inputs", lambda *_: [np.zeros((1, 1, 288, 384), np.uint8)])
    inaccurate = ModelFile.open(quantise.quantise(data, "equipment", tmp_path / "inaccurate"))
    assert "int8" not in inaccurate.spec.precisions and "int8.bin" not in zipfile.ZipFile(inaccurate.path).namelist()


def test_quantisation_needs_enough_validation_boxes(scenes, tmp_path, capsys):
    assert run_cli("quantise", "--data", scenes, "--model", "equipment", "--out", tmp_path) == 2
    assert "fewer than 100 validation boxes" in capsys.readouterr().err


class TinyTransformer(Network):
    storage_dtype = torch.int8

    def __init__(self):
        super().__init__()
        self.backbone = torch.nn.Sequential(torch.nn.Conv2d(1, 256, 16, 16), torch.nn.BatchNorm2d(256))
        torch.nn.init.normal_(self.backbone[1].weight)
        self.blocks = torch.nn.Sequential(Block(256, 4, qkv_bias=True), Block(256, 4, qkv_bias=True))
        self.head = torch.nn.Conv2d(256, 5, 1)

    def forward_with_features(self, images):
        patches = self.backbone(self.scale_images(images))
        features = self.blocks(patches.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(patches.shape)
        logits = self.head(features).flatten(2).transpose(1, 2)
        return logits[..., :4], logits[..., 4:].sigmoid(), [features]

    def compute_losses(self, images, targets, label_smoothing=0.0):
        raise NotImplementedError


@needs_int8
def test_int8_weights_are_stored_once_for_torch_and_both_graphs(tmp_path):
    torch.manual_seed(0)
    network, images = TinyTransformer().eval(), torch.randint(256, (8, 1, 1, 64, 128), dtype=torch.uint8)
    original_boxes = network(images[0])[0].detach()
    spec = ModelSpec(task="equipment", names=("a",), preprocessing=Preprocessing(), architecture={}, thresholds=(0.5,))
    weights, graph = serialise_network(network, spec)
    int8_graph = serialise_ir(build_int8_graph(graph, list(images.numpy())))
    write_model_file(path := tmp_path / "model.irmodel", spec, weights, graph, int8_graph)
    assert path.stat().st_size < 1.15 * sum(parameter.numel() for parameter in network.parameters())

    model, restored = ModelFile.open(path), TinyTransformer().eval()
    restored.load_state_dict(decompress_state(stored := safetensors.torch.load(model.read_weights())))
    torch.testing.assert_close(compress_state(restored.state_dict(), torch.int8), stored)
    expected_boxes = restored(images[0])[0].detach()
    torch.testing.assert_close(expected_boxes, original_boxes, atol=0.03, rtol=0)
    for precision, tolerance in (("float32", 1e-4), ("int8", 0.06)):
        boxes, _ = OpenVinoBackend(model, precision, use_cache=False)(images[0].numpy())
        np.testing.assert_allclose(boxes, expected_boxes, atol=tolerance)

    (int8_model := ov.Core().read_model(*model.read_int8_graph())).reshape(list(images[0].shape))
    layers = [node.rt_info for node in ov.compile_model(int8_model, "CPU").get_runtime_model().get_ops()]
    precisions = [info["runtimePrecision"].astype(str) for info in layers if info["layerType"] == "FullyConnected"]
    assert len(precisions) == 8 and set(precisions) <= {"i8", "u8"}
