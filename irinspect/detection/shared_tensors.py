"""Deduplication of the tensors that a serialised graph has in common with the weights member of a model file.

The bytes of each such tensor are cut out of the graph, and a reference records their offset. Inserting them again
restores the graph exactly, whatever its format, without onnx or torch.
"""

from collections.abc import Mapping, Sequence

import safetensors

type TensorReference = tuple[int, str]
"""An offset in the deduplicated content, and the name of the tensor that belongs there."""
_MIN_SHARED_BYTES = 512


def parse_tensors(weights: bytes) -> dict[str, bytes]:
    """Return the raw bytes of each tensor in the safetensors content `weights`, by name."""
    return dict(sorted((name, tensor["data"]) for name, tensor in safetensors.deserialize(weights)))


def remove_tensors(content: bytes, tensors: Mapping[str, bytes]) -> tuple[bytes, list[TensorReference]]:
    """Return `content` without the first occurrence of each large one of `tensors`, and the references to those."""
    matches = [(content.find(data), name) for name, data in tensors.items() if len(data) >= _MIN_SHARED_BYTES]
    remainder, references, position = bytearray(), [], 0
    for offset, name in sorted(matches):
        if offset >= position:  # otherwise it is absent, or overlaps the previous match
            remainder += content[position:offset]
            references.append((len(remainder), name))
            position = offset + len(tensors[name])
    return bytes(remainder + content[position:]), references


def insert_tensors(remainder: bytes, references: Sequence[TensorReference], tensors: Mapping[str, bytes]) -> bytes:
    """Invert `remove_tensors`: return `remainder` with `tensors` inserted at `references`.

    Raises:
        KeyError: A reference names a tensor that is missing or was already inserted.
        ValueError: The offsets are not ascending.
    """
    unused_tensors, parts, position = dict(tensors), [], 0
    for offset, name in references:
        if offset < position:
            raise ValueError(f"offset {offset} of {name} is before {position}")
        parts += [remainder[position:offset], unused_tensors.pop(name)]
        position = offset
    return b"".join([*parts, remainder[position:]])
