"""An imported graph in OpenVINO: its adaptation to our input, the decoding of its output, and its cost."""

import math
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as opset
from numpy.typing import NDArray

from irinspect.detection.importing.onnx_file import scan_onnx
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import ImportedGraph
from irinspect.runtime.errors import FileError

_NMS_MIN_SCORE = 0.001  # the score down to which AP is computed


def read_graph(content: bytes, path: Path) -> ov.Model:
    """Return the ONNX model `content` of the file `path`, or raise `FileError` if it is invalid or not standalone."""
    scan_onnx(content, path)
    try:
        return ov.Core().read_model(content)
    except Exception as error:  # the front ends' exception types have no common base
        raise FileError(path, f"OpenVINO cannot read its graph ({summarise_error(error)}).") from None


def summarise_error(error: Exception) -> str:
    """Return the last line of an OpenVINO error, which states the cause; the others are source locations."""
    return str(error).strip().rpartition("\n")[2].strip("-. ")[:200]


def find_nms_threshold(graph: ov.Model) -> ov.Input | None:
    """Return the input that holds the score threshold of the NMS in `graph`, if it has one."""
    if any(node.get_type_name() == "NonMaxSuppression" for node in graph.get_ops()):
        return next(iter(_list_threshold_inputs(graph)), None)
    return None


def _list_threshold_inputs(graph: ov.Model) -> list[ov.Input]:
    """ultralytics selects the candidates of each image of the batch with `score > conf`."""
    return [
        node.input(1)
        for node in graph.get_ordered_ops()
        if node.get_type_name() == "Greater"
        and isinstance(constant := node.input_value(1).get_node(), ov.op.Constant)
        and constant.get_element_type().is_real()
        and constant.data.size == 1
    ]


def compute_min_area(graph: ov.Model, input_shape: tuple[int, ...]) -> int:
    """Return the minimum pixel count of an input of the dynamic `graph`, which was exported for `input_shape`.

    An NMS-free head selects a fixed number of candidates with TopK, which fails on an input that has fewer.
    """
    (graph := graph.clone()).reshape(list(input_shape))
    if not (top_k := next((node for node in graph.get_ordered_ops() if node.get_type_name() == "TopK"), None)):
        return 0
    selected_count, candidate_count = math.prod(top_k.output(0).shape), math.prod(top_k.input(0).get_shape())
    return math.ceil(math.prod(input_shape[2:]) * selected_count / candidate_count)


def adapt_graph(graph: ov.Model) -> ov.Model:
    """Return `graph` with a uint8 input and one float32 output.

    The score threshold of an NMS in the graph is lowered, or else AP would be computed from a truncated curve and
    `conf` could only be raised. NMS is greedy, so the detections above the original threshold are unchanged.
    """
    if find_nms_threshold(graph):
        for threshold_input in _list_threshold_inputs(graph):
            threshold = opset.constant(_NMS_MIN_SCORE, threshold_input.get_element_type())
            threshold_input.replace_source_output(threshold.output(0))
    processor = ov.preprocess.PrePostProcessor(ov.Model(graph.get_results()[:1], graph.get_parameters()))
    processor.input().tensor().set_element_type(ov.Type.u8)
    processor.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
    processor.output().tensor().set_element_type(ov.Type.f32)
    return processor.build()


def decode_output(
    output: NDArray[np.float32], imported: ImportedGraph, class_count: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Convert a graph's output to that of a `Backend`. As in ultralytics, a candidate has only its best class.

    Args:
        output: The output for a batch, in the layout `imported.output_layout`.
        imported: The description of the graph.
        class_count: The number of classes after mapping.

    Returns:
        Boxes (B, N, 4) and scores (B, N, class_count). The score of every other class is -1, below any threshold.
    """
    if imported.output_layout == "detections":
        boxes, best_scores = output[..., :4], output[..., 4]
        source_ids = output[..., 5].astype(np.intp).clip(0, len(imported.class_ids) - 1)
    else:
        if imported.output_layout == "objectness":
            candidates, source_scores = output, output[..., 5:] * output[..., 4:5]
        else:
            candidates = output.transpose(0, 2, 1)
            source_scores = candidates[..., 4:]
        centres, half_sizes = candidates[..., :2], candidates[..., 2:4] / 2
        boxes = np.concatenate([centres - half_sizes, centres + half_sizes], axis=2)
        best_scores, source_ids = source_scores.max(axis=2), source_scores.argmax(axis=2)
    # Removed classes are written to an extra column, which is not returned.
    columns = np.array([class_count if class_id is None else class_id for class_id in imported.class_ids])
    scores = np.full((*best_scores.shape, class_count + 1), -1, np.float32)
    np.put_along_axis(scores, columns[source_ids, None], best_scores[..., None], axis=2)
    return boxes, scores[..., :class_count]


def measure_graph_cost(model: ModelFile, shape: tuple[int, int]) -> tuple[int, int]:
    """Return the parameter count of the imported `model`, and its FLOPs for one input of `shape`.

    As in torch's counter, the FLOPs are two per multiply-add of the convolutions and matrix products. The parameters
    are the weights of the convolutions and one bias per channel, into which the export has folded batch normalisation.
    """
    graph = read_graph(model.read_graph(), model.path)
    batch_size, channel_count, *_ = graph.input().partial_shape
    batch_size = batch_size.get_length() if batch_size.is_static else 1
    graph.reshape([batch_size, channel_count, *shape])
    parameter_count = multiply_add_count = 0
    for node in graph.get_ops():
        if node.get_type_name() in ("Convolution", "GroupConvolution"):
            output_shape, weight_count = list(node.output(0).shape), math.prod(node.input(1).get_shape())
            parameter_count += weight_count + output_shape[1]
            multiply_add_count += weight_count * math.prod(output_shape) // output_shape[1]
        elif node.get_type_name() == "MatMul":
            inner_size = list(node.input(0).get_shape())[-2 if node.get_attributes()["transpose_a"] else -1]
            multiply_add_count += inner_size * math.prod(node.output(0).shape)
    return parameter_count, 2 * multiply_add_count // batch_size
