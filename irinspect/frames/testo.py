"""Testo BMT of the 865 to 883: a JPEG, a `<ToFo>` header, an XML index, and the index's items in order."""

import struct
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from irinspect.frames import exif, jpeg
from irinspect.frames.frame import ABSOLUTE_ZERO_C, Capture, Frame, check_size
from irinspect.runtime.errors import InputError

MAX_INDEX_BYTES = 2**20
_HEADER_START, _HEADER_END = b"<ToFo ", b"</ToFo>"
_MAX_HEADER_BYTES = 4096
_MATRIX_HEADER_BYTES = 24
_MATRIX_TYPE = (2, 2, 1, 2)
"""Dimensions, OpenCV depth (16-bit unsigned), channels and bytes per element."""
_KELVIN_PER_COUNT, _ZERO_COUNT_C = 1102 / 65535, -101
_MIN_READING_C, _MAX_READING_C = -100, 1000
"""The kelvin at each end of the counts' range is outside every camera's, so it marks a pixel without a reading."""
_TRUNCATED = "its Testo data is cut short or damaged; copy it from the camera again."


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a Testo BMT file with an XML index."""
    return data.startswith((jpeg.SIGNATURE, b"BM", _HEADER_START)) and _HEADER_START in data


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of a Testo BMT file. The camera has applied its settings."""
    items = _Items(data)
    celsius = (items.get_counts() * _KELVIN_PER_COUNT + _ZERO_COUNT_C).astype(np.float32)
    ceiling_c = items.get_celsius("ActiveMeasRange/DisplayTop") or items.get_celsius("ActiveMeasRange/Top")
    celsius[celsius < _MIN_READING_C] = np.nan
    celsius[celsius > _MAX_READING_C] = np.inf if ceiling_c is None else ceiling_c
    return Frame(
        celsius,
        "Testo BMT",
        has_temperatures=True,
        ceiling_c=ceiling_c,
        capture=_read_capture(items),
        stored_photo=items.get_vector("Images/Vis") or items.get_vector("Images/VisPreview"),
    )


class _Items:
    """The items of a BMT file's data block, by paths such as `Images/Ir`. An absent item reads as empty or as None."""

    def __init__(self, data: bytes) -> None:
        from defusedxml.ElementTree import fromstring

        header_start = data.index(_HEADER_START)
        if (header_end := data.find(_HEADER_END, header_start, header_start + _MAX_HEADER_BYTES)) < 0:
            raise InputError(_TRUNCATED)
        header_end += len(_HEADER_END)
        header = {element.tag: element.attrib for element in fromstring(data[header_start:header_end])}
        index_bytes, block_bytes = int(header["xml"]["size"]), int(header["data"]["size"])
        if index_bytes > MAX_INDEX_BYTES:
            raise InputError(f"is over the limit of {MAX_INDEX_BYTES >> 20} MB for the index of a BMT file.")
        body = data[header_end:].lstrip(b"\r\n")
        if index_bytes < 1 or len(body) < index_bytes + block_bytes:
            raise InputError(_TRUNCATED)
        self._byte_order: Literal["big", "little"] = "big" if header["data"].get("endianness") == "big" else "little"
        self._struct_prefix = ">" if self._byte_order == "big" else "<"
        self._index = fromstring(body[:index_bytes])
        elements = list(self._index.iter("item"))
        sizes = [int(element.attrib["size"]) for element in elements]
        if sum(sizes) != block_bytes or min(sizes, default=0) < 0:
            raise InputError(_TRUNCATED)
        ends = accumulate(sizes)
        block = memoryview(body)[index_bytes:]
        self._values = {
            element: block[end - size : end] for element, size, end in zip(elements, sizes, ends, strict=True)
        }

    def get_bytes(self, path: str) -> bytes:
        element = self._index.find("/".join(f"*[@name='{name}']" for name in path.split("/")))
        return b"" if element is None else bytes(self._values.get(element, b""))

    def get_vector(self, path: str) -> bytes:
        """Return a string or a byte vector, without the length before it."""
        value = self.get_bytes(path)
        return value[4 : 4 + int.from_bytes(value[:4], self._byte_order)]

    def get_integer(self, path: str) -> int:
        return int.from_bytes(self.get_bytes(path)[:8], self._byte_order)

    def get_float(self, path: str) -> float | None:
        """Return a positive, finite float32; None for any other value, which marks a setting as not stored."""
        value = self.get_bytes(path)
        number = struct.unpack(self._struct_prefix + "f", value)[0] if len(value) == 4 else 0
        return number if 0 < number < np.inf else None

    def get_celsius(self, path: str) -> float | None:
        kelvin = self.get_float(path)
        return kelvin and kelvin + ABSOLUTE_ZERO_C

    def get_counts(self) -> NDArray[np.uint16]:
        if not (matrix := self.get_bytes("Images/Ir")):
            raise InputError("is a Testo BMT file without a thermogram.")
        dimension_count, height, width, *element_type = struct.unpack_from(self._struct_prefix + "6i", matrix)
        if (dimension_count, *element_type) != _MATRIX_TYPE:
            raise InputError(
                "is a Testo BMT file with an unknown type of matrix; export the temperatures from IRSoft as a table."
            )
        check_size(width, height)
        if len(matrix) != _MATRIX_HEADER_BYTES + 2 * width * height:
            raise InputError(_TRUNCATED)
        return np.frombuffer(matrix, self._struct_prefix + "u2", offset=_MATRIX_HEADER_BYTES).reshape(height, width)


def _read_capture(items: _Items) -> Capture:
    captured_at = None
    if seconds := items.get_integer("FileInfo/DateTime"):  # of the camera's clock, which has no time zone
        with suppress(OverflowError):
            captured_at = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return Capture(
        camera=exif.format_camera_name("testo", items.get_vector("DeviceInfo/DeviceName").decode(errors="replace")),
        captured_at=captured_at,
        emissivity=items.get_float("Environment/EmissivityValue"),
        reflected_c=items.get_celsius("Environment/ReflectedTemperature"),
        serial_number=exif.parse_identifier(items.get_integer("Serial")),
        lens=exif.format_lens(None, items.get_float("ActiveLens/FovHorizontal") or 0),
    )
