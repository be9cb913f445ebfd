"""The CPU back end: the exported graph of a model file, run by OpenVINO."""

import os
import platform
import tempfile
import threading
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from openvino import passes

from irinspect.detection.compile_cache import compile_with_cache
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import FEATURE_TENSOR_PREFIX, Precision
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import get_cpu_count

type _RequestPool = tuple[ov.CompiledModel, SimpleQueue[ov.InferRequest]]
_MAX_STREAMS = 8
# OpenVINO initialises its NumPy bridge on first use, and deadlocks if two threads do so concurrently.
ov.Tensor(ov.Type.u8, [1]).data.fill(0)


class OpenVinoBackend:
    """Runs one image per stream, because these networks are too small to parallelise well across cores.

    Args:
        model: The model file.
        precision: By default, the fastest of the model's precisions that this CPU supports.
        use_cache: Whether the cache of compiled graphs is read and written.
    """

    batch_size = 1

    def __init__(self, model: ModelFile, precision: Precision | None = None, *, use_cache: bool = True) -> None:
        self._core, self._model, self._use_cache = ov.Core(), model, use_cache
        supported_precisions = (choice for choice in model.spec.precisions if is_precision_supported(choice))
        self._precision = precision or next(supported_precisions, "float32")
        self._graphs = {"boxes": self._read_graph(is_int8=self._precision == "int8")}
        self._request_pools: dict[tuple[str, tuple[int, ...]], _RequestPool] = {}
        self._compile_lock = threading.Lock()
        self.thread_count = min(get_cpu_count(), _MAX_STREAMS)
        self.threads_per_image = get_cpu_count() // self.thread_count
        self.description = f"OpenVINO on the CPU, {self._precision}"

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        boxes, scores = self._run_graph("boxes", images)
        return boxes, scores

    def extract_features(self, images: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        """Return the backbone's feature maps for `images`, finest first. They are never computed in INT8."""
        with self._compile_lock:
            if "features" not in self._graphs:
                self._graphs["features"] = self._read_backbone_graph()
        return list(self._run_graph("features", images))

    def _read_graph(self, is_int8: bool) -> ov.Model:
        try:
            graph = self._core.read_model(*(self._model.read_int8_graph() if is_int8 else [self._model.read_graph()]))
        except RuntimeError as error:
            raise FileError(self._model.path, "its graph cannot be read by OpenVINO; copy the file again.") from error
        if not is_int8 and not self._model.spec.imported:
            # With several streams, OpenVINO gives wrong results for a float graph that dequantises its weights.
            manager = passes.Manager()
            manager.register_pass(passes.ConstantFolding())
            manager.run_passes(graph)
        return graph

    def _read_backbone_graph(self) -> ov.Model:
        if self._model.format_version == 2:
            raise FileError(
                self._model.path, "has format version 2, whose graph has no feature outputs; use --device torch-cpu."
            )
        graph = self._read_graph(is_int8=False)
        outputs = {
            int(name.removeprefix(FEATURE_TENSOR_PREFIX)): output
            for node in graph.get_ops()
            for output in node.outputs()
            for name in output.names
            if name.startswith(FEATURE_TENSOR_PREFIX)
        }
        return ov.Model([outputs[index] for index in sorted(outputs)], graph.get_parameters())

    def _run_graph(self, graph_name: str, images: NDArray[np.uint8]) -> tuple[NDArray[np.float32], ...]:
        with self._compile_lock:
            if (key := (graph_name, self._select_compiled_shape(images.shape))) not in self._request_pools:
                self._request_pools[key] = self._compile_graph(*key), SimpleQueue()
            compiled_model, idle_requests = self._request_pools[key]
        try:
            request = idle_requests.get_nowait()
        except Empty:
            request = compiled_model.create_infer_request()
        input_tensor = request.get_input_tensor()
        if key[1] != images.shape:
            input_tensor.shape = images.shape
        input_tensor.data[:] = images
        outputs = request.infer().to_tuple()
        idle_requests.put(request)
        return outputs

    def _select_compiled_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the input shape, with -1 for a dynamic dimension, of the compiled graph that runs `shape`."""
        return shape

    def _compile_graph(self, graph_name: str, shape: tuple[int, ...]) -> ov.CompiledModel:
        settings = {
            "NUM_STREAMS": self.thread_count,
            # The operations that INT8 leaves unquantised use float32, so that its results are the same on every CPU.
            "INFERENCE_PRECISION_HINT": "bf16" if self._precision == "bfloat16" else "f32",
            # Otherwise a float graph with INT8 weights would quantise its activations too.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "ENABLE_CPU_PINNING": False,
        }
        graph = self._graphs[graph_name]
        graph.reshape(list(shape))
        if not self._use_cache:
            return self._core.compile_model(graph, "CPU", settings)
        graph_key = f"{self._model.digest} {self._precision} {graph_name} {shape}"
        return compile_with_cache(self._core, graph, graph_key, settings)


def is_precision_supported(precision: Precision) -> bool:
    """Return whether this CPU has instructions for `precision`. OpenVINO emulates the others, slowly."""
    if precision == "bfloat16":
        is_isa_limited = "ONEDNN_MAX_CPU_ISA" in os.environ  # OpenVINO then reports bfloat16 and fails to compile it
        return not is_isa_limited and "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return precision == "float32" or platform.machine().lower() in ("x86_64", "amd64")


def serialise_ir(graph: ov.Model) -> tuple[bytes, bytes]:
    """Return the XML and the constants of `graph` as OpenVINO IR."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        ov.save_model(graph, xml_path := Path(temporary_directory, "model.xml"), compress_to_fp16=False)
        return xml_path.read_bytes(), xml_path.with_suffix(".bin").read_bytes()
