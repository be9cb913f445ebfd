"""ONNX files with the metadata of an ultralytics export and a constant output."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

CANDIDATES = [[32, 32, 20, 10, 0.9, 0.6], [33, 32, 20, 10, 0.1, 0.8], [10, 40, 8, 8, 0.2, 0.1]]
"""Centre x, centre y, width, height, and the scores of two classes."""


def build_onnx_model(output=None, input_shape=(1, 3, 64, 64), dtype=np.float32, **metadata):
    """Return a model that gives `output` for any input. A `metadata` value of None removes that key."""
    output = np.array(np.transpose(CANDIDATES)[None] if output is None else output, dtype)
    element_type = helper.np_dtype_to_tensor_dtype(output.dtype)
    nodes = [
        helper.make_node("ReduceMin", ["images"], ["minimum"], keepdims=0),
        helper.make_node("Mul", ["minimum", "zero"], ["offset"]),
        helper.make_node("Add", ["values", "offset"], ["output0"]),
    ]
    graph = helper.make_graph(
        nodes,
        "constant",
        [helper.make_tensor_value_info("images", element_type, input_shape)],
        [helper.make_tensor_value_info("output0", element_type, output.shape)],
        [numpy_helper.from_array(output, "values"), numpy_helper.from_array(np.zeros((), dtype), "zero")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)
    metadata = {"task": "detect", "names": {0: "breaker", 1: "insulator"}, "stride": 32} | metadata
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items() if value is not None})
    return model


def write_onnx_model(path, *arguments, **keywords):
    """Write the result of `build_onnx_model` to `path`, and return `path`."""
    onnx.save(build_onnx_model(*arguments, **keywords), path)
    return path
