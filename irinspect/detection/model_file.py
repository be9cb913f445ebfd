"""The model file: a ZIP archive of a JSON header, weights, an ONNX graph and an optional INT8 graph, with no code.

In version 3 the graphs refer to the weights member for their large constants (see `shared_tensors`), and the lists of
training images are in a member that inference does not read. Version 2 has self-contained graphs, and all of the
provenance in its header. An imported model has its graph as it was exported, and an empty weights member.
"""

import json
import shlex
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors

from irinspect.detection.shared_tensors import insert_tensors, parse_tensors, remove_tensors
from irinspect.detection.spec import PARENT_KEYS, ModelSpec
from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import write_atomically
from irinspect.storage.output_directory import compute_sha256
from irinspect.storage.versions import require_supported_version

FORMAT_VERSION = 3
SUFFIX = ".irmodel"
MODEL_NAME = f"model{SUFFIX}"
"""The name of the model file in the output directory of a training."""
MAX_MEMBER_BYTES = 2**30
PACKAGED_MODELS_DIRECTORY = Path(__file__).parent.parent / "starters"
_MIN_FORMAT_VERSION = 2
_HEADER, _WEIGHTS, _REFERENCES, _PROVENANCE = "model.json", "weights.safetensors", "references.json", "provenance.json"
_GRAPH, _INT8_XML, _INT8_CONSTANTS = "graph.onnx", "int8.xml", "int8.bin"
_PICKLE_SIGNATURE = b"\x80\x02"  # protocol 2, which torch writes
_PARSE_ERRORS = ValueError, LookupError, TypeError, AttributeError, RecursionError, safetensors.SafetensorError


@dataclass(frozen=True)
class ModelFile:
    """A model file whose header has been validated. The other members are read on request."""

    path: Path
    spec: ModelSpec
    """Its `provenance` omits the lists of training images; `read_provenance` has them."""
    digest: str
    """The SHA-256 of the file."""
    origin_digest: str
    """The SHA-256 that the file had before a format upgrade, or else `digest`. Checkpoints and studies store it."""
    format_version: int

    @classmethod
    def open(cls, model: str | PathLike[str]) -> ModelFile:
        """Open `model`: the name of a packaged model, or the path of a model file or of its directory.

        Raises:
            FileError: The file is missing, corrupt, or of an unsupported version.
        """
        path = list_packaged_models().get(model, Path(model)) if isinstance(model, str) else Path(model)
        if (path / MODEL_NAME).is_file():
            path /= MODEL_NAME
        if not path.is_file():
            names = ", ".join(list_packaged_models())
            raise FileError(model, f"no such model; give a {SUFFIX} file or a packaged model ({names}).")
        refuse_checkpoint(path)
        if path.suffix.lower() == ".onnx":
            command = shlex.join(["irinspect", "import", str(path), "--out", str(path.with_suffix(SUFFIX))])
            raise FileError(path, f"is an ONNX graph; make a model file from it with `{command}`.")
        try:
            header = json.loads(_read_member(path, _HEADER))
            require_supported_version(path, version := header.pop("format_version"), FORMAT_VERSION)
            upgraded_from = header.pop("upgraded_from", None)
            header["provenance"] = _summarise_provenance(header.get("provenance", {}))
        except _PARSE_ERRORS:
            raise FileError(path, f"its {_HEADER} is corrupt; copy the file again.") from None
        if version < _MIN_FORMAT_VERSION:
            raise FileError(path, f"has format version {version}, which was never released; train the model again.")
        digest = compute_sha256(path)
        return cls(path, ModelSpec.from_values(header, path), digest, upgraded_from or digest, version)

    def require_weights(self) -> None:
        """Raise `FileError` if this is an imported model, from which no torch network can be built."""
        if self.spec.imported:
            raise FileError(
                self.path,
                "is an imported ONNX graph with no torch weights, so it cannot be fine-tuned, distilled or quantised.",
            )

    def read_weights(self) -> bytes:
        """Return the weights in the safetensors format."""
        return _read_member(self.path, _WEIGHTS)

    def read_graph(self) -> bytes:
        """Return the self-contained ONNX graph."""
        return self._read_with_tensors(_GRAPH)

    def read_int8_graph(self) -> tuple[bytes, bytes]:
        """Return the INT8 graph as OpenVINO IR: its XML and its constants."""
        return _read_member(self.path, _INT8_XML), self._read_with_tensors(_INT8_CONSTANTS)

    def read_provenance(self) -> dict[str, Any]:
        """Return the full provenance, with the checksums and groups of the training images."""
        name = _HEADER if self.format_version == 2 else _PROVENANCE
        try:
            return dict(json.loads(_read_member(self.path, name)).get("provenance", {}))
        except _PARSE_ERRORS:
            raise FileError(self.path, f"its {name} is corrupt; copy the file again.") from None

    def _read_with_tensors(self, name: str) -> bytes:
        content = _read_member(self.path, name)
        if self.format_version == 2:
            return content
        try:
            references = json.loads(_read_member(self.path, _REFERENCES))[name]
            return insert_tensors(content, references, parse_tensors(self.read_weights()) if references else {})
        except _PARSE_ERRORS:
            raise FileError(self.path, f"its {name} does not match its weights; copy the file again.") from None


def list_packaged_models() -> dict[str, Path]:
    """Return the path of each packaged model by its name."""
    return {path.stem: path for path in sorted(PACKAGED_MODELS_DIRECTORY.glob(f"*{SUFFIX}"))}


def refuse_checkpoint(path: Path) -> None:
    """Raise `FileError` with the export command if `path` is a PyTorch checkpoint: a pickle, or an archive of one."""
    is_checkpoint = False
    with suppress(OSError, zipfile.BadZipFile, NotImplementedError), path.open("rb") as stream:
        is_checkpoint = stream.read(2) == _PICKLE_SIGNATURE or any(
            name.endswith(".pkl") for name in zipfile.ZipFile(stream).namelist()
        )
    if is_checkpoint:
        command = shlex.join(["yolo", "export", f"model={path}", "format=onnx"])
        raise FileError(
            path,
            "is a PyTorch pickle, which could run code and is never loaded. If you trust it, export it with "
            f"`{command}`, and give the .onnx file to `irinspect import`.",
        )


def write_model_file(
    path: Path,
    spec: ModelSpec,
    weights: bytes,
    graph: bytes,
    int8_graph: Sequence[bytes] = (),
    *,
    upgraded_from: str | None = None,
) -> None:
    """Write a model file of the current version. The same arguments give the same bytes.

    Args:
        path: The file to create or replace.
        spec: The header, with the full provenance.
        weights: The weights in the safetensors format.
        graph: The self-contained ONNX graph.
        int8_graph: The XML and the constants of the INT8 graph, if there is one.
        upgraded_from: The SHA-256 of the file of an earlier version that held the same weights.
    """
    values = spec.model_dump(mode="json", exclude=None if spec.imported else {"imported"})
    header = {"format_version": FORMAT_VERSION, **values, "provenance": _summarise_provenance(values["provenance"])}
    if upgraded_from:
        header["upgraded_from"] = upgraded_from
    members = {
        _HEADER: json.dumps(header, indent=1).encode(),
        _PROVENANCE: json.dumps({"provenance": values["provenance"]}).encode(),
        _WEIGHTS: weights,
        _GRAPH: graph,
        **dict(zip((_INT8_XML, _INT8_CONSTANTS), int8_graph, strict=False)),
    }
    tensors, references = parse_tensors(weights), {}
    for name in (_GRAPH, _INT8_CONSTANTS):
        if name in members:
            members[name], references[name] = remove_tensors(members[name], tensors)
    members[_REFERENCES] = json.dumps(references).encode()
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for name, content in members.items():
            compression = zipfile.ZIP_STORED if name in (_WEIGHTS, _INT8_CONSTANTS) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, compression)


def _summarise_provenance(provenance: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `provenance` without the checksums (`marks`) and groups of the images of any stage."""
    summary = dict(provenance)
    if "data" in summary:
        summary["data"] = {
            key: {field: value for field, value in entry.items() if field not in ("marks", "groups")}
            if isinstance(entry, dict)
            else entry
            for key, entry in summary["data"].items()
        }
    return summary | {key: _summarise_provenance(summary[key]) for key in PARENT_KEYS if summary.get(key)}


def _read_member(path: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if name in archive.namelist():
                if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
                    raise FileError(path, f"its {name} is over the limit of {MAX_MEMBER_BYTES >> 20} MB.")
                return archive.read(name)
    except zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError:
        raise FileError(path, "is truncated, corrupt or not an irinspect model; copy it again.") from None
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}.") from None
    raise FileError(path, f"is not an irinspect model: it has no {name}.")
