"""Serialisation of a trained network as a model file."""

import io
import warnings
from os import PathLike
from pathlib import Path

import onnx
import safetensors.torch
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from irinspect.detection.model_file import ModelFile, write_model_file
from irinspect.detection.spec import FEATURE_TENSOR_PREFIX, ModelSpec
from irinspect.detection.torch_backend import load_network
from irinspect.networks.network import Network
from irinspect.networks.weight_compression import SCALE_SUFFIX, compress_state, decompress_state

_OPSET = 17


def save_model(path: Path, network: Network, spec: ModelSpec) -> None:
    """Write `network`, which must be on the CPU, and `spec` to the model file `path`.

    The weights of `network` are rounded in place to its `storage_dtype`. All arithmetic stays in float32.
    """
    write_model_file(path, spec, *serialise_network(network, spec))


def upgrade_model_file(model: str | PathLike[str], path: Path) -> None:
    """Write `model` to `path` in the current format version, with the same weights, INT8 graph and provenance.

    Checkpoints and studies that started from `model` also resume from the result.
    """
    source = ModelFile.open(model)
    spec = source.spec.model_copy(update={"provenance": source.read_provenance()})
    int8_graph = source.read_int8_graph() if "int8" in spec.precisions else ()
    weights, graph = serialise_network(load_network(source), spec)
    write_model_file(path, spec, weights, graph, int8_graph, upgraded_from=source.origin_digest)


def serialise_network(network: Network, spec: ModelSpec) -> tuple[bytes, bytes]:
    """Round the weights of `network` in place, and return them as safetensors and its graph as ONNX."""
    stored_state = compress_state(network.state_dict(), network.storage_dtype)
    network.load_state_dict(decompress_state(stored_state))
    fused_network = network.fuse_for_inference().to(memory_format=torch.contiguous_format)
    model = _export_onnx(fused_network, spec.preprocessing.channel_count)
    _substitute_stored_weights(model.graph, stored_state, fused_network.state_dict())
    return safetensors.torch.save(stored_state), model.SerializeToString()


class _WithFeatures(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        boxes, scores, features = self.network.forward_with_features(images)
        return boxes, scores, *features


def _export_onnx(network: Network, channel_count: int) -> onnx.ModelProto:
    """Return a graph with the outputs `boxes` and `scores`, in which the feature maps are named tensors."""
    module, example = _WithFeatures(network).eval(), torch.zeros(1, channel_count, 64, 96, dtype=torch.uint8)
    feature_names = [f"{FEATURE_TENSOR_PREFIX}{index}" for index in range(len(module(example)) - 2)]
    output_axes = {0: "batch", 1: "candidates"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            (example,),
            buffer := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["boxes", "scores", *feature_names],
            dynamic_axes={"images": {0: "batch", 2: "height", 3: "width"}, "boxes": output_axes, "scores": output_axes},
            opset_version=_OPSET,
            do_constant_folding=False,  # folding would rename and transpose the weights
            dynamo=False,  # takes a second, where the torch.export-based exporter takes most of a minute
        )
    model = onnx.load_from_string(buffer.getvalue())
    del model.graph.output[2:]
    return model


def _substitute_stored_weights(
    graph: onnx.GraphProto, stored_state: dict[str, Tensor], fused_state: dict[str, Tensor]
) -> None:
    """Express each compressed weight of `graph` as the stored tensor times a scale, so that the file holds it once.

    The scale combines that of the quantisation with the factor of a folded BatchNorm.
    """
    for initializer in list(graph.initializer):
        name, state_name = initializer.name, initializer.name.removeprefix("network.")
        stored = stored_state.get(state_name)
        if stored is None or stored.dtype not in (torch.float16, torch.int8):
            continue
        scale = stored_state.get(state_name + SCALE_SUFFIX)
        if stored.ndim == 4 and state_name.endswith("weight"):
            # Each fused channel is a multiple of the stored one, so this least-squares fit is exact.
            values = stored.double()
            products, squares = ((values * other).sum((1, 2, 3), True) for other in (fused_state[state_name], values))
            scale = (products / squares.clamp(min=1e-30)).float()
        initializer.CopyFrom(numpy_helper.from_array(stored.numpy(), f"{name}/stored"))
        cast_name = name if scale is None else f"{name}/float"
        if scale is not None:
            graph.initializer.append(numpy_helper.from_array(scale.numpy(), name + SCALE_SUFFIX))
            graph.node.insert(0, helper.make_node("Mul", [cast_name, name + SCALE_SUFFIX], [name]))
        graph.node.insert(0, helper.make_node("Cast", [initializer.name], [cast_name], to=TensorProto.FLOAT))
