"""Post-training quantisation of a model's graph to INT8, with NNCF."""

import io
import logging
import os
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from openvino import opset13
from openvino._offline_transformations import compress_quantize_weights_transformation

_WEIGHTED_OPERATIONS = ("Convolution", "MatMul")


def build_int8_graph(onnx_graph: bytes, calibration_inputs: Sequence[NDArray[np.uint8]]) -> ov.Model:
    """Quantise a graph. Weights that are stored in INT8 keep their values, so that the model file holds them once.

    Args:
        onnx_graph: The float graph of a model file.
        calibration_inputs: Batches of one preprocessed image each, which set the ranges of the activations.
    """
    os.environ["NNCF_CI"] = "1"  # its only switch for telemetry
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # warns on its import without CUDA
    import nncf

    nncf.set_log_level(logging.ERROR)
    graph = ov.Core().read_model(onnx_graph)
    _fold_weight_transposes(graph)
    int8_weights = _fold_stored_weights(graph)
    is_transformer = any(node.get_type_name() == "MatMul" for node in graph.get_ops())
    advanced_parameters = nncf.AdvancedQuantizationParameters(
        # Without VNNI instructions, sums of 8-bit products can overflow, so NNCF limits its weights to 7 bits.
        overflow_fix=nncf.OverflowFix.ENABLE,
        # SmoothQuant would rescale the weights, which could then not be shared.
        smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(convolution=-1, matmul=-1),
        # It would compensate for the rounding of NNCF's weights, which are then replaced by the stored ones.
        disable_bias_correction=bool(int8_weights),
        backend_params={"compress_weights": False},
    )
    with redirect_stdout(io.StringIO()):  # its progress bars
        graph = nncf.quantize(
            graph,
            nncf.Dataset(calibration_inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(calibration_inputs),
            model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
            ignored_scope=nncf.Scope(
                names=_list_decoding_operations(graph) + _list_attention_products(graph), validate=False
            ),
            advanced_parameters=advanced_parameters,
        )
    _restore_int8_weights(graph, int8_weights)
    compress_quantize_weights_transformation(graph)
    return graph


def _get_input_node(node: ov.Node, index: int) -> ov.Node:
    return node.input_value(index).get_node()


def _replace_output(node: ov.Node, replacement: ov.Node) -> None:
    for consumer in node.output(0).get_target_inputs():
        consumer.replace_source_output(replacement.output(0))


def _fold_weight_transposes(graph: ov.Model) -> None:
    """Rewrite each linear layer's `MatMul(x, Transpose(weight))` to read the weight in its stored layout."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "MatMul" or (transpose := _get_input_node(node, 1)).get_type_name() != "Transpose":
            continue
        if transpose.get_output_partial_shape(0).rank == 2:
            product = opset13.matmul(
                node.input_value(0), transpose.input_value(0), False, True, name=node.friendly_name
            )
            _replace_output(node, product)


def _fold_stored_weights(graph: ov.Model) -> dict[str, tuple[NDArray[np.int8], NDArray[np.float32]]]:
    """Replace each `Multiply(Convert(stored), scale)` with a float constant, which is what NNCF expects.

    Returns:
        The stored values and the scale of each constant that was stored in INT8, by its name.
    """
    int8_weights = {}
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "Multiply" or (convert := _get_input_node(node, 0)).get_type_name() != "Convert":
            continue
        stored, scale = _get_input_node(convert, 0), _get_input_node(node, 1)
        if stored.get_type_name() == scale.get_type_name() == "Constant":
            _replace_output(node, opset13.constant(stored.data * scale.data, np.float32, name=node.friendly_name))
            if stored.data.dtype == np.int8:
                int8_weights[node.friendly_name] = stored.data.copy(), scale.data.copy()
    return int8_weights


def _restore_int8_weights(graph: ov.Model, weights: dict[str, tuple[NDArray[np.int8], NDArray[np.float32]]]) -> None:
    """Replace each constant in `weights`, and NNCF's quantiser of it, with the stored values and their scale."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Constant" and node.friendly_name in weights:
            values, scale = weights[node.friendly_name]
            dequantised = opset13.multiply(opset13.convert(opset13.constant(values), np.float32), scale)
            for consumer in node.output(0).get_target_inputs():
                if consumer.get_node().get_type_name() == "FakeQuantize":
                    _replace_output(consumer.get_node(), dequantised)
            _replace_output(node, dequantised)


def _list_attention_products(graph: ov.Model) -> list[str]:
    """Return the names of the products of two activations. In float, they fuse with their softmax."""
    return [
        node.friendly_name
        for node in graph.get_ops()
        if node.get_type_name() == "MatMul" and node.get_input_partial_shape(1).rank == 4
    ]


def _list_decoding_operations(graph: ov.Model) -> list[str]:
    """Return the names of the operations after the last weighted ones. Eight bits cannot hold a coordinate."""
    names, pending_nodes = set(), list(graph.get_results())
    while pending_nodes:
        node = pending_nodes.pop()
        is_boundary = node.get_type_name() in (*_WEIGHTED_OPERATIONS, "Constant", "ShapeOf")
        if node.friendly_name not in names and not is_boundary:
            names.add(node.friendly_name)
            pending_nodes += [source.get_node() for source in node.input_values()]
    return sorted(names)
