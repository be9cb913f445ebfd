"""The back end of imported models: OpenVINO on the CPU, in float32."""

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from irinspect.detection.importing.graph import adapt_graph, decode_output, read_graph
from irinspect.detection.model_file import ModelFile
from irinspect.detection.openvino_backend import OpenVinoBackend
from irinspect.detection.spec import ImportedGraph
from irinspect.runtime.errors import FileError

_MAX_STATIC_SHAPES = 4


class ImportedBackend(OpenVinoBackend):
    """Runs the graph of an imported model, and decodes its output.

    Args:
        model: The model file.
        imported: Its `spec.imported`.
        use_cache: Whether the cache of compiled graphs is read and written.
    """

    def __init__(self, model: ModelFile, imported: ImportedGraph, *, use_cache: bool = True) -> None:
        super().__init__(model, "float32", use_cache=use_cache)
        self._imported, self.batch_size = imported, imported.batch_size

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        image_count = len(images)
        if image_count < self.batch_size:
            images = np.resize(images, (self.batch_size, *images.shape[1:]))
        (output,) = self._run_graph("boxes", images)
        return decode_output(output[:image_count], self._imported, len(self._model.spec.names))

    def _select_compiled_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        # A static shape is faster, but each takes memory, and a letterbox with a stride gives dozens.
        if ("boxes", shape) in self._request_pools or len(self._request_pools) < _MAX_STATIC_SHAPES:
            return shape
        return (*shape[:2], -1, -1)

    def _read_graph(self, is_int8: bool) -> ov.Model:
        return adapt_graph(read_graph(self._model.read_graph(), self._model.path))

    def _read_backbone_graph(self) -> ov.Model:
        raise FileError(self._model.path, "is an imported model, whose graph has no feature outputs.")
