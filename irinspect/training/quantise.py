"""`irinspect quantise`: selects the lower precisions that a model can run in, by its accuracy on validation images."""

import logging
import math
import tempfile
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.dataset import Dataset, load_dataset
from irinspect.detection.detector import Detector
from irinspect.detection.model_file import MODEL_NAME, ModelFile, write_model_file
from irinspect.detection.preprocess import letterbox_images, preprocess_image, select_input_shape
from irinspect.detection.spec import Precision, Preprocessing
from irinspect.evaluation.evaluate import evaluate_detector, find_shared_classes
from irinspect.frames.read import read_as_stored
from irinspect.runtime.errors import FileError
from irinspect.runtime.extras import require_extra
from irinspect.training.model_directory import list_input_paths, open_model_directory, require_no_model

log = logging.getLogger("irinspect")
MAX_MAP50_LOSS = 0.01
MIN_VALIDATION_BOXES = 100
_MAX_CALIBRATION_IMAGES = 128


def quantise(data: str | PathLike[str], model: str | PathLike[str], out: str | PathLike[str]) -> Path:
    """Write a copy of a model that may run in INT8 or bfloat16, where that costs under 0.01 of validation mAP50.

    Args:
        data: The data config. `train` is used for calibration, and `val` for scoring.
        model: The name of a packaged model, or a path.
        out: The output directory.

    Returns:
        The path of the new model file.

    Raises:
        InputError: The `train` extra is missing, the model or data is unsuitable, or `out` holds a model.
    """
    require_extra("train", "`quantise`")
    require_no_model(Path(out))
    model_file, dataset = ModelFile.open(model), load_dataset(data, ("train", "val"))
    model_file.require_weights()
    find_shared_classes({str(model): model_file.spec.names}, dataset)
    dataset.require_samples("train")
    if cause := check_quantisable(model_file, dataset):
        raise FileError(model_file.path, cause)
    input_paths = [*list_input_paths(dataset), model_file.path]
    with open_model_directory(Path(out), input_paths) as directory, directory.write_file(MODEL_NAME) as path:
        write_quantised_model(model_file, dataset, path)
    return Path(out, MODEL_NAME)


def check_quantisable(model: ModelFile, dataset: Dataset) -> str | None:
    """Return the reason why `model` cannot be quantised with `dataset`, or None."""
    if model.spec.architecture["name"] in ("ssd", "faster_rcnn"):
        return "is a torchvision baseline, which runs in float32 only."
    box_count = sum((~sample.difficult).sum() for sample in dataset.samples.get("val", []))
    if box_count < MIN_VALIDATION_BOXES:
        return f"cannot be quantised with fewer than {MIN_VALIDATION_BOXES} validation boxes; `val` has {box_count}."
    return None


def write_quantised_model(model: ModelFile, dataset: Dataset, path: Path) -> None:
    """Score `model` in each precision on `dataset`, and write it to `path` with the precisions that pass."""
    from irinspect.detection.openvino_backend import OpenVinoBackend, is_precision_supported, serialise_ir
    from irinspect.detection.torch_backend import load_network
    from irinspect.training.int8_graph import build_int8_graph
    from irinspect.training.saving import serialise_network

    if model.format_version == 2:  # its graph neither refers to the weights nor names the features
        weights, graph = serialise_network(load_network(model), model.spec)
    else:
        weights, graph = model.read_weights(), model.read_graph()
    int8_graph = serialise_ir(build_int8_graph(graph, _read_calibration_inputs(dataset, model.spec.preprocessing)))
    map50: dict[Precision, float] = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_model_file(Path(temporary_directory, MODEL_NAME), model.spec, weights, graph, int8_graph)
        candidate = ModelFile.open(Path(temporary_directory))
        for precision in filter(is_precision_supported, get_args(Precision)):
            detector = Detector(model.spec, OpenVinoBackend(candidate, precision, use_cache=False))
            map50[precision] = round(evaluate_detector(precision, detector, dataset, "val", resample_count=1).map50, 4)
    precisions = tuple(precision for precision, value in map50.items() if map50["float32"] - value < MAX_MAP50_LOSS)
    summary = ", ".join(f"{precision} {value:.3f}" for precision, value in map50.items())
    log.info("mAP50 on val: %s; the model will run in %s", summary, precisions[0])
    provenance = model.read_provenance() | {"val_map50_by_precision": map50}
    spec = model.spec.model_copy(update={"precisions": precisions, "provenance": provenance})
    write_model_file(path, spec, weights, graph, int8_graph if "int8" in precisions else ())


def _read_calibration_inputs(dataset: Dataset, preprocessing: Preprocessing) -> list[NDArray[np.uint8]]:
    paths = [sample.path for sample in dataset.require_samples("train") for _ in range(sample.repeats)]
    step = math.ceil(len(paths) / _MAX_CALIBRATION_IMAGES)
    images = (preprocess_image(read_as_stored(path).pixels, preprocessing) for path in paths[::step])
    return [letterbox_images([image], select_input_shape(*image.shape[:2])) for image in images]
