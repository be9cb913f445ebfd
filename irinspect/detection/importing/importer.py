"""`irinspect import`."""

import hashlib
import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import safetensors

from irinspect.detection.importing.class_names import map_class_names, resolve_task
from irinspect.detection.importing.graph import (
    adapt_graph,
    compute_min_area,
    find_nms_threshold,
    read_graph,
    summarise_error,
)
from irinspect.detection.importing.metadata import ExportMetadata
from irinspect.detection.importing.onnx_file import scan_onnx
from irinspect.detection.model_file import MODEL_NAME, SUFFIX, refuse_checkpoint, write_model_file
from irinspect.detection.palettes import PALETTES
from irinspect.detection.spec import MAX_IMPORTED_BATCH_SIZE, STRIDE, CentredLetterbox, ModelSpec, OutputLayout
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import normalise_keyword
from irinspect.storage.atomic_writes import require_new
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.output_directory import open_output_directory

log = logging.getLogger("irinspect")
MAX_ONNX_BYTES = 2**29
# The defaults of `predict` in ultralytics 8.4, and of detect.py in the original YOLOv5 repository.
_DEFAULT_THRESHOLD = 0.25
_DEFAULT_NMS_IOUS: dict[OutputLayout, float] = {"candidates": 0.5, "objectness": 0.45, "detections": 1}


def import_model(
    model: str | PathLike[str],
    out: str | PathLike[str],
    *,
    class_map: Mapping[str, str | None] | None = None,
    task: str | None = None,
    palette: str = "grey",
    iou: float | None = None,
) -> Path:
    """Write a YOLO detector that ultralytics exported as ONNX to a model file.

    Args:
        model: The ONNX file.
        out: The output directory or, if it ends in `.irmodel`, the model file. A model is never replaced.
        class_map: The new name for each of the model's class names. Classes with the same new name are merged, and
            None removes a class.
        task: `equipment` or `personnel`. By default, inferred from the class names.
        palette: The palette in which the model is given temperature grids. Use that of its training images.
        iou: The IoU threshold of non-maximum suppression. By default, that of ultralytics' `predict`.

    Returns:
        The path of the model file.

    Raises:
        InputError: An argument is invalid, the file is not a supported detector, or `out` holds a model.

    Example:
        `import_model("best.onnx", "their-model", class_map={"bushing": "insulator"}, palette="iron")`
    """
    source_path, output_path = Path(model), Path(out)
    palettes = {normalise_keyword(name): name for name in PALETTES} | {"gray": "grey"}
    if normalise_keyword(palette) not in palettes:
        raise InputError(f"palette (--palette) must be one of {', '.join(PALETTES)}; got {palette!r}.")
    if iou is not None and not 0 < iou <= 1:
        raise InputError(f"iou (--iou) must be above 0 and at most 1, got {iou}.")
    model_path = output_path if output_path.suffix.lower() == SUFFIX else output_path / MODEL_NAME
    if model_path.is_dir():
        raise FileError(model_path, "is a directory; choose another --out.")
    require_new(model_path)
    refuse_checkpoint(source_path)
    content = read_bounded_bytes(source_path, MAX_ONNX_BYTES)
    spec = _build_spec(content, source_path, class_map or {}, task, palettes[normalise_keyword(palette)], iou)
    weights = safetensors.serialize({})  # the weights stay in the graph
    if model_path == output_path:
        require_new(model_path)
        write_model_file(model_path, spec, weights, content)
    else:
        with open_output_directory(output_path, input_paths=[source_path]) as directory:
            require_new(model_path)  # another process may have finished before the lock was acquired
            with directory.write_file(MODEL_NAME) as temporary_path:
                write_model_file(temporary_path, spec, weights, content)
    log.info("Task: %s. Classes: %s.", spec.task, ", ".join(spec.names))
    if spec.task == "equipment":
        log.info(
            "Temperature grids are drawn for it in the %s palette (--palette).", palettes[normalise_keyword(palette)]
        )
    return model_path


def _build_spec(
    content: bytes, path: Path, class_map: Mapping[str, str | None], task: str | None, palette: str, iou: float | None
) -> ModelSpec:
    summary = scan_onnx(content, path)
    metadata = ExportMetadata.from_summary(summary, path)
    names, class_ids = map_class_names(metadata.names, class_map, path)
    task, graph = resolve_task(task, names, path), read_graph(content, path)
    if len(graph.outputs) > 1 and "task" not in summary.metadata:
        raise FileError(path, f"has {len(graph.outputs)} outputs, as a segmentation model has; a detector has one.")
    batch_size, letterbox = _read_input_shape(graph, metadata, path)
    threshold = _DEFAULT_THRESHOLD
    if threshold_input := find_nms_threshold(graph):
        threshold = round(threshold_input.get_source_output().get_node().data.item(), 4)
    input_shape = batch_size, metadata.channels, letterbox.height, letterbox.width
    try:
        if letterbox.stride and "NonMaxSuppression" not in summary.operators:
            letterbox = letterbox.model_copy(update={"min_area": compute_min_area(graph, input_shape)})
        output_shape = _run_blank_batch(graph, input_shape)
    except RuntimeError as error:
        raise FileError(path, f"OpenVINO cannot run its graph ({summarise_error(error)}).") from None
    selects_detections = not summary.operators.isdisjoint(("NonMaxSuppression", "TopK"))
    layout = _identify_layout(output_shape, len(metadata.names), selects_detections, path)
    # The graph cannot have removed the duplicates among merged classes.
    has_merged_classes = len(names) < len(class_ids) - class_ids.count(None)
    default_iou = _DEFAULT_NMS_IOUS["candidates" if has_merged_classes and selects_detections else layout]
    source = {"file": path.name, "sha256": hashlib.sha256(content).hexdigest(), "names": metadata.names}
    source |= {key: summary.metadata[key][:200] for key in ("version", "license") if key in summary.metadata}
    values: dict[str, Any] = {
        "task": task,
        "names": names,
        "preprocessing": {
            "size": -(-max(letterbox.height, letterbox.width, 2 * STRIDE) // STRIDE) * STRIDE,
            "channels": "rgb",
        },
        "architecture": {"name": "imported"},
        "thresholds": [threshold] * len(names),
        "nms_iou": iou or default_iou,
        "imported": {
            "letterbox": letterbox,
            "palette": palette,
            "channel_count": metadata.channels,
            "batch_size": batch_size,
            "output_layout": layout,
            "class_ids": class_ids,
        },
        "provenance": {"imported_from": source},
    }
    return ModelSpec.from_values(values, path)


def _read_input_shape(graph: ov.Model, metadata: ExportMetadata, path: Path) -> tuple[int, CentredLetterbox]:
    """Return the batch size and the letterbox. The static dimensions of `graph` take precedence over `metadata`."""
    shapes = [graph_input.partial_shape for graph_input in graph.inputs]
    if len(shapes) != 1 or not shapes[0].compatible(ov.PartialShape([-1, metadata.channels, -1, -1])):
        shape_list = ", ".join(map(str, shapes)) or "none"
        raise FileError(
            path, f"expected one input shaped (batch, {metadata.channels}, height, width), got {shape_list}."
        )
    batch_size, _, height, width = (dimension.get_length() if dimension.is_static else None for dimension in shapes[0])
    if (batch_size or 1) > MAX_IMPORTED_BATCH_SIZE:
        raise FileError(
            path,
            f"its batch size of {batch_size} is over the limit of {MAX_IMPORTED_BATCH_SIZE}; export it with batch=1.",
        )
    values = {
        "height": height or metadata.imgsz[0],
        "width": width or metadata.imgsz[1],
        "stride": None if height or width else metadata.stride,
    }
    return batch_size or 1, CentredLetterbox.from_values(values, path)


def _run_blank_batch(graph: ov.Model, input_shape: tuple[int, ...]) -> tuple[int, ...]:
    """Run `graph` as its back end will, and return the shape of its output."""
    (graph := adapt_graph(graph)).reshape(list(input_shape))
    compiled_model = ov.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return compiled_model(np.zeros(input_shape, np.uint8))[0].shape


def _identify_layout(shape: tuple[int, ...], class_count: int, selects_detections: bool, path: Path) -> OutputLayout:
    match shape:
        case (_, _, 6) if selects_detections:
            return "detections"
        case (_, row_count, _) if row_count == 4 + class_count and not selects_detections:
            return "candidates"
        case (_, _, column_count) if column_count == 5 + class_count and not selects_detections:
            return "objectness"
    raise FileError(
        path, f"its output is shaped {shape}, which is not that of a YOLO detector of {class_count} classes."
    )
