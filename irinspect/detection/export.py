"""`irinspect export`: a model's graph for other programs."""

import json
from os import PathLike
from pathlib import Path

from irinspect.detection.model_file import ModelFile
from irinspect.runtime.errors import InputError
from irinspect.storage.atomic_writes import require_new
from irinspect.storage.output_directory import open_output_directory

_SUFFIXES_BY_FORMAT = {"onnx": (".onnx",), "openvino": (".xml", ".bin")}


def export(model: str | PathLike[str], out: str | PathLike[str], format: str = "onnx") -> Path:
    """Write a model's float32 graph, and a JSON file with its classes, thresholds and preprocessing.

    Args:
        model: The name of a packaged model, or a path.
        out: The output directory. An earlier export of the same name is never replaced.
        format: `onnx` or `openvino`.

    Returns:
        The path of the graph.

    Raises:
        InputError: The format or the model is invalid, or a file would be replaced.
    """
    if not (suffixes := _SUFFIXES_BY_FORMAT.get(format := format.lower())):
        raise InputError(f"format (--format) must be onnx or openvino, got {format!r}.")
    model_file = ModelFile.open(model)
    spec_json = json.dumps(model_file.spec.model_dump(mode="json"), indent=1, ensure_ascii=False)
    graph_contents = [model_file.read_graph()] if format == "onnx" else _convert_to_ir(model_file)
    names = [f"{model_file.path.stem}{suffix}" for suffix in (*suffixes, f"{suffixes[0]}.json")]
    for name in names:
        require_new(Path(out, name))
    with open_output_directory(out, input_paths=[model_file.path]) as directory:
        directory.require_writable(*names)
        for name, content in zip(names, [*graph_contents, spec_json.encode()], strict=True):
            require_new(directory.path / name)  # another process may have finished before the lock was acquired
            directory.write_bytes(name, content)
    return Path(out, names[0])


def _convert_to_ir(model: ModelFile) -> tuple[bytes, bytes]:
    import openvino as ov

    from irinspect.detection.openvino_backend import serialise_ir

    return serialise_ir(ov.Core().read_model(model.read_graph()))
