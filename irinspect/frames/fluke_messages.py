"""The Protocol Buffers messages of a Fluke IS2 file. Fluke publishes no schema, so only the fields in use are named."""

from functools import cache
from typing import Any

# Each field is (number, type); a type that ends in [] is repeated.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "CameraInfo": {"calibration_date": (20, "Date"), "serial_number": (23, "bytes")},
    "Date": {"year": (1, "sint32"), "month": (2, "sint32"), "day": (3, "sint32")},
    "ImageInfo": {
        "range_id": (1, "int32"),
        "lens_id": (2, "int32"),
        "time": (3, "Time"),
        "doubled_width": (4, "uint32"),
        "doubled_height": (5, "uint32"),
        "emissivity": (10, "float"),
        "background_c": (11, "float"),
        "transmission": (12, "float"),
    },
    "Time": {"ms_of_day": (1, "sint64"), "day": (2, "sint32"), "month": (3, "sint32"), "year": (4, "sint32")},
    "Calibration": {"curves": (3, "Curve[]")},
    "Curve": {
        "range_id": (1, "int32"),
        "lens_id": (2, "int32"),
        "min_c": (5, "float"),
        "max_c": (6, "float"),
        "pieces": (9, "Piece[]"),
    },
    "Piece": {"from_c": (1, "float"), "to_c": (2, "float"), "c0": (3, "float"), "c1": (4, "float"), "c2": (5, "float")},
    "TemperatureData": {"grid": (4, "TemperatureGrid")},
    "TemperatureGrid": {"decicelsius": (11, "int32[]")},
}


def parse_message(message_name: str, data: bytes) -> Any:
    """Return `data` parsed as the message `message_name`. An absent field reads as 0 or as empty."""
    from google.protobuf.message_factory import GetMessageClass

    return GetMessageClass(_build_descriptor_pool().FindMessageTypeByName(message_name)).FromString(data)


@cache
def _build_descriptor_pool() -> Any:
    from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
    from google.protobuf.descriptor_pool import DescriptorPool

    schema = FileDescriptorProto(name="fluke.proto")
    for message_name, fields in _MESSAGES.items():
        message = schema.message_type.add(name=message_name)
        for name, (number, declaration) in fields.items():
            label = "LABEL_REPEATED" if declaration.endswith("[]") else "LABEL_OPTIONAL"
            field = message.field.add(name=name, number=number, label=label)
            if (type_name := declaration.removesuffix("[]")) in _MESSAGES:
                field.type, field.type_name = FieldDescriptorProto.TYPE_MESSAGE, f".{type_name}"
            else:
                field.type = FieldDescriptorProto.Type.Value(f"TYPE_{type_name.upper()}")
    pool = DescriptorPool()
    pool.Add(schema)
    return pool
