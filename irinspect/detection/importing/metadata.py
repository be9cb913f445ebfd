"""The metadata that ultralytics writes into an ONNX export, and the exports that are not supported."""

import ast
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from irinspect.detection.importing.onnx_file import OnnxSummary
from irinspect.detection.spec import STRIDE
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import Settings

MAX_CLASS_COUNT = 5000
_MAX_VALUE_LENGTH = 2**20
_TASK_DESCRIPTIONS = {
    "segment": "a segmentation model",
    "semantic": "a semantic segmentation model",
    "pose": "a pose model",
    "classify": "a classification model",
    "obb": "a model of oriented boxes",
}
_REFUSAL_CAUSES_BY_OPERATOR = {
    "GridSample": "is an RT-DETR model, whose preprocessing and output differ; only YOLO detectors can be imported.",
    "DequantizeLinear": "is quantised to INT8; export it again without `quantize` or `int8`.",
    "Loop": "has a Loop operator, which no YOLO detector has.",
    "Scan": "has a Scan operator, which no YOLO detector has.",
}


class ExportMetadata(Settings):
    """The keys that importing needs. The original YOLOv5 repository writes only `names` and `stride`."""

    names: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field(min_length=1, max_length=MAX_CLASS_COUNT)
    stride: int = Field(STRIDE, ge=1, le=128)
    imgsz: tuple[int, int] = (640, 640)
    """Height and width."""
    channels: Literal[1, 3] = 3

    @classmethod
    def from_summary(cls, summary: OnnxSummary, path: Path) -> Self:
        """Parse the metadata in `summary` of the file `path`.

        Raises:
            FileError: The model is not a YOLO detector, or its metadata is missing or invalid.
        """
        if (task := summary.metadata.get("task", "detect")) != "detect":
            description = _TASK_DESCRIPTIONS.get(task, f"a model for the task {task[:40]!r}")
            raise FileError(path, f"is {description}; only detectors (task `detect`) can be imported.")
        if "names" not in summary.metadata:
            raise FileError(path, "has no class `names` in its metadata; import the file that ultralytics exported.")
        for operator, cause in _REFUSAL_CAUSES_BY_OPERATOR.items():
            if operator in summary.operators:
                raise FileError(path, cause)
        keys = cls.model_fields.keys() & summary.metadata.keys()
        return cls.from_values({key: _parse_literal(summary.metadata[key], key, path) for key in keys}, path)

    @field_validator("names", mode="before")
    @classmethod
    def _list_names(cls, names: Any) -> Any:
        if not isinstance(names, dict):
            return names
        if names.keys() != set(range(len(names))):
            raise ValueError(f"expected the class indices 0 to {len(names) - 1}")
        return [names[index] for index in range(len(names))]


def _parse_literal(text: str, key: str, path: Path) -> Any:
    if len(text) > _MAX_VALUE_LENGTH:
        raise FileError(path, f"`{key}` in its metadata is over the limit of {_MAX_VALUE_LENGTH:,} characters.")
    try:
        return ast.literal_eval(text)
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        raise FileError(path, f"`{key}` in its metadata is not a Python literal; export it again.") from None
