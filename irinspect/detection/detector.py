"""`Detector`: the one inference interface for every model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.backend import Backend, open_backend
from irinspect.detection.centred_letterbox import preprocess_imported
from irinspect.detection.detections import Detections
from irinspect.detection.model_file import ModelFile
from irinspect.detection.postprocess import select_detections, select_imported_detections
from irinspect.detection.preprocess import letterbox_images, preprocess_image, select_input_shape
from irinspect.detection.spec import ModelSpec
from irinspect.frames.frame import Frame
from irinspect.frames.read import read_as_stored
from irinspect.runtime.errors import InputError
from irinspect.runtime.executors import map_with_prefetch

type ImageInput = Frame | np.ndarray | str | PathLike[str]
type NetworkOutput = tuple[NDArray[np.float32], NDArray[np.float32]]
"""One image's candidate boxes (N, 4) and scores (N, classes)."""
STAGES = ("reading", "preprocessing", "network", "postprocessing")
"""The names of `read_images`, `preprocess_frames`, `run_network` and `postprocess_outputs`, in order."""
_MIN_IMAGES_PER_TASK = 4


@dataclass(frozen=True)
class NetworkInputs:
    """Preprocessed frames, grouped into batches of one input shape."""

    batches: list[tuple[tuple[int, ...], NDArray[np.uint8]]]
    """The frame indices and the (B, C, H, W) pixels of each batch."""
    resized_shapes: list[tuple[int, ...]]
    """The shape of each frame after resizing and before padding below and on the right."""
    frame_shapes: list[tuple[int, ...]]


class Detector:
    """Detects objects in frames, files or arrays (temperatures, grey or RGB). Thread-safe.

    Args:
        spec: The model's classes, preprocessing and thresholds.
        backend: Runs the network.
        conf: A confidence threshold that replaces the model's for every class.

    Example:
        >>> detector = Detector.load("equipment", device="cpu")
        >>> detector(np.full((288, 384), 20.0)).labels
        []
    """

    def __init__(self, spec: ModelSpec, backend: Backend, conf: float | None = None) -> None:
        if conf is not None and not 0 <= conf <= 1:
            raise InputError(f"conf (--conf) must be between 0 and 1, got {conf}.")
        self.spec = spec
        self.backend = backend
        self.thresholds = np.array(spec.thresholds if conf is None else [conf] * len(spec.names), np.float32)

    @classmethod
    def load(
        cls,
        model: str | PathLike[str] | ModelFile,
        device: str = "auto",
        conf: float | None = None,
        *,
        use_cache: bool = True,
    ) -> Detector:
        """Load a model.

        Args:
            model: The name of a packaged model, or the path of a model file or of its directory.
            device: `auto`, `cpu`, `cpu-float32`, `cuda`, `cuda:N` or `torch-cpu`.
            conf: A confidence threshold that replaces the model's for every class.
            use_cache: Whether OpenVINO reads and writes the cache of compiled graphs.

        Raises:
            InputError: The model file is invalid, or the device is not available.
        """
        model_file = model if isinstance(model, ModelFile) else ModelFile.open(model)
        return cls(model_file.spec, open_backend(model_file, device, use_cache=use_cache), conf)

    @property
    def names(self) -> tuple[str, ...]:
        """The class names."""
        return self.spec.names

    @overload
    def __call__(self, images: ImageInput) -> Detections: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, images: Iterable[ImageInput]) -> list[Detections]: ...
    def __call__(self, images: ImageInput | Iterable[ImageInput]) -> Detections | list[Detections]:
        """Return the detections of one image, or a list with those of each of `images`."""
        if isinstance(images, Frame | np.ndarray | str | PathLike):
            return self.detect_batch([images])[0]
        return list(self.stream(images))

    def stream(self, images: Iterable[ImageInput]) -> Iterator[Detections]:
        """Yield the detections of each of `images` in order, processing a few images ahead on worker threads."""
        batches = batched(images, max(self.backend.batch_size, _MIN_IMAGES_PER_TASK))
        return chain.from_iterable(map_with_prefetch(self.detect_batch, batches, self.backend.thread_count))

    def detect_batch(self, images: Sequence[ImageInput]) -> list[Detections]:
        """Return the detections of each of `images`, computed on the calling thread and independent of each other."""
        inputs = self.preprocess_frames(self.read_images(images))
        return self.postprocess_outputs(inputs, self.run_network(inputs))

    def extract_features(self, image: ImageInput) -> list[NDArray[np.float32]]:
        """Return the backbone's feature maps for `image`, finest first.

        Each is (channels, rows, columns) and covers the network's input, which is padded below and on the right.
        """
        ((_, batch),) = self.preprocess_frames(self.read_images([image])).batches
        return [feature_map[0] for feature_map in self.backend.extract_features(batch)]

    @staticmethod
    def read_images(images: Sequence[ImageInput]) -> list[Frame]:
        """Stage 1: return each of `images` as a frame, decoding those that are paths."""
        return [_convert_to_frame(image) for image in images]

    def preprocess_frames(self, frames: Sequence[Frame]) -> NetworkInputs:
        """Stage 2: resize, normalise and pad `frames`."""
        settings, imported = self.spec.preprocessing, self.spec.imported
        images = [
            preprocess_imported(frame.pixels, settings, imported)
            if imported
            else preprocess_image(frame.pixels, settings)
            for frame in frames
        ]
        indices_by_shape = defaultdict(list)
        for index, image in enumerate(images):
            height, width = image.shape[:2]
            indices_by_shape[(height, width) if imported else select_input_shape(height, width)].append(index)
        batches = [
            (batch_indices, letterbox_images([images[index] for index in batch_indices], shape))
            for shape, indices in indices_by_shape.items()
            for batch_indices in batched(indices, self.backend.batch_size)
        ]
        return NetworkInputs(batches, [image.shape for image in images], [frame.pixels.shape for frame in frames])

    def run_network(self, inputs: NetworkInputs) -> list[NetworkOutput]:
        """Stage 3: return the network's output for each frame of `inputs`, when the device has finished."""
        outputs: dict[int, NetworkOutput] = {}
        for indices, batch in inputs.batches:
            outputs.update(zip(indices, zip(*self.backend(batch), strict=True), strict=True))
        return [outputs[index] for index in range(len(outputs))]

    def postprocess_outputs(self, inputs: NetworkInputs, outputs: Sequence[NetworkOutput]) -> list[Detections]:
        """Stage 4: threshold and suppress `outputs`, and scale the boxes to the frames of `inputs`."""
        if imported := self.spec.imported:
            return [
                select_imported_detections(*output, self.thresholds, self.spec, imported.letterbox, frame_shape)
                for output, frame_shape in zip(outputs, inputs.frame_shapes, strict=True)
            ]
        return [
            select_detections(*output, self.thresholds, self.spec, resized_shape, frame_shape)
            for output, resized_shape, frame_shape in zip(
                outputs, inputs.resized_shapes, inputs.frame_shapes, strict=True
            )
        ]


def _convert_to_frame(image: ImageInput) -> Frame:
    if isinstance(image, Frame):
        return image
    return Frame(image) if isinstance(image, np.ndarray) else read_as_stored(Path(image))
