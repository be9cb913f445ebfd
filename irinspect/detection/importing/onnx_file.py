"""A scan of an ONNX file's structure, before OpenVINO reads it.

OpenVINO opens any file that a tensor names as its external data, and the `onnx` package is not in the plain install,
so the Protocol Buffers wire format is read here. The field numbers are those of onnx.proto.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from irinspect.runtime.errors import FileError

MAX_FIELD_COUNT = 2_000_000
"""An export of YOLO26x has about 30,000."""
MAX_DEPTH = 32
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES_BY_WIRE_TYPE = {1: 8, 5: 4}
# For each message type through which a tensor can be reached, the type of each nested message by its field number.
_NESTED_TYPES = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse_tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse_tensor", 23: "sparse_tensor"},
    "sparse_tensor": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_METADATA_FIELD, _OPERATOR_FIELD = ("model", 14), ("node", 4)
_EXTERNAL_DATA_FIELD, _DATA_LOCATION_FIELD = ("tensor", 13), ("tensor", 14)


@dataclass(frozen=True)
class OnnxSummary:
    """The `metadata_props` of an ONNX model, and the operator types of its nodes."""

    metadata: dict[str, str]
    operators: set[str]


def scan_onnx(content: bytes, path: Path) -> OnnxSummary:
    """Summarise an ONNX model without copying its weights.

    Args:
        content: The serialised model.
        path: Its file, for error messages.

    Raises:
        FileError: `content` is not ONNX, exceeds a limit, or has tensors in other files.
    """
    summary = OnnxSummary({}, set())
    try:
        for index, (field, value) in enumerate(_walk_message(memoryview(content), "model", 0)):
            if index == MAX_FIELD_COUNT:
                raise FileError(path, f"its graph has over {MAX_FIELD_COUNT:,} fields, which is the limit.")
            if field == _EXTERNAL_DATA_FIELD or (field == _DATA_LOCATION_FIELD and value):
                raise FileError(
                    path,
                    "its weights are external data in other files, which are never opened; export one ONNX file "
                    "that holds its weights.",
                )
            if field == _OPERATOR_FIELD:
                summary.operators.add(_decode_string(value))
            elif field == _METADATA_FIELD:
                entry = {number: _decode_string(text) for number, text in _read_fields(_require_bytes(value))}
                summary.metadata[entry.get(1, "")] = entry.get(2, "")
    except ValueError, IndexError:
        summary.operators.clear()
    except RecursionError:
        raise FileError(path, f"its graph is nested over {MAX_DEPTH} levels deep, which is the limit.") from None
    if not summary.operators:
        raise FileError(path, "is truncated, corrupt or not an ONNX model; export or copy it again.")
    return summary


def _walk_message(
    message: memoryview, message_type: str, depth: int
) -> Iterator[tuple[tuple[str, int], int | memoryview]]:
    """Yield ((message type, field number), value) for each field of `message` and of its nested messages."""
    if depth > MAX_DEPTH:
        raise RecursionError
    for number, value in _read_fields(message):
        yield (message_type, number), value
        if nested_type := _NESTED_TYPES[message_type].get(number):
            yield from _walk_message(_require_bytes(value), nested_type, depth + 1)


def _read_fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    offset = 0
    while offset < len(message):
        key, offset = _read_varint(message, offset)
        number, wire_type = divmod(key, 8)
        if not 0 < number < 2**29 or wire_type not in (_VARINT, _LENGTH_DELIMITED, *_FIXED_SIZES_BY_WIRE_TYPE):
            raise ValueError(f"invalid field key {key}")
        if (value := _FIXED_SIZES_BY_WIRE_TYPE.get(wire_type)) is None:
            value, offset = _read_varint(message, offset)
        if wire_type == _VARINT:
            yield number, value
        elif offset + value > len(message):
            raise ValueError(f"field {number} of {value} bytes ends after its message")
        else:
            yield number, message[offset : offset + value]
            offset += value


def _read_varint(message: memoryview, offset: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (message[offset + index] & 0x7F) << 7 * index
        if message[offset + index] < 0x80:
            return value, offset + index + 1
    raise ValueError("varint is over 10 bytes")


def _require_bytes(value: int | memoryview) -> memoryview:
    if isinstance(value, int):
        raise ValueError("expected a length-delimited field, got a varint")
    return value


def _decode_string(value: int | memoryview) -> str:
    return str(_require_bytes(value), "utf-8")
