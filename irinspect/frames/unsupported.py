"""Radiometric formats that are recognised but not read, with the way to export their temperatures."""

import struct
from pathlib import Path

from irinspect.frames import jpeg

_FLUKE_IS2 = (
    "Fluke IS2 files of the older kind, which is not a ZIP archive, can't be read; "
    "export the temperatures from SmartView as text."
)
_FLUKE_IS3 = "Fluke IS3 files can't be read; export the temperatures from SmartView as text."
_TESTO = (
    "Testo BMT files without an XML index can't be read. This one is from an older camera, or is cut short; "
    "export the temperatures from IRSoft as a table."
)
_HIKMICRO = "HIKMICRO's temperatures can't be read; export them from HIKMICRO Analyzer as a CSV matrix."
_INFIRAY = "The temperatures in InfiRay JPEG files can't be read; export them from the camera's software as a matrix."
_INFRATEC = "InfraTec IRB files can't be read; export the temperatures from IRBIS as text."
_UNI_T = (
    "UNI-T BMP files hold only 8-bit levels, from which exact temperatures can't be read; "
    "export a matrix of temperatures from UNI-T's software."
)
_HEADER_BYTES = 4096
_BMP_HEADER = struct.Struct("<2xI12xii")


def describe_unsupported_format(path: Path, data: bytes) -> str | None:
    """Return the message for a file of such a format, or None. The suffix counts too: many start as plain images."""
    suffix = path.suffix.lower()
    if suffix == ".is2":
        return "is a damaged Fluke IS2 file; copy it from the camera again." if data.startswith(b"PK") else _FLUKE_IS2
    if suffix == ".is3":
        return _FLUKE_IS3
    if suffix == ".bmt":
        return _TESTO
    if suffix == ".irb" or data.startswith(b"\xffIRB\0"):
        return _INFRATEC
    if suffix == ".hrv":
        return _HIKMICRO
    if data.startswith(jpeg.SIGNATURE):
        return _describe_jpeg(data)
    return _UNI_T if _has_uni_t_trailer(data) else None


def _describe_jpeg(data: bytes) -> str | None:
    starts = [bytes(payload[:32]) for _, payload in jpeg.iter_segments(data)]
    if (
        b"HIKMICRO" in data[:_HEADER_BYTES].upper()
        or b"RADIOMETRICIMAGE" in data[-_HEADER_BYTES:]
        or any(start.startswith(b"SDMP") for start in starts)
    ):
        return _HIKMICRO
    return _INFIRAY if any(b"IJPEG" in start for start in starts) else None


def _has_uni_t_trailer(data: bytes) -> bool:
    """One byte for each pixel follows the size that the BMP header declares."""
    if not data.startswith(b"BM") or len(data) < _BMP_HEADER.size:
        return False
    declared_bytes, width, height = _BMP_HEADER.unpack_from(data)
    return 0 < abs(width * height) <= min(declared_bytes, len(data) - declared_bytes)
