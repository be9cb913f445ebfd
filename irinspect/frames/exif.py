"""Capture time, position, camera, lens and orientation from EXIF and TIFF tags."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import GPSTAGS, IFD, Base

from irinspect.frames.frame import Capture


def read_capture(block: bytes | None) -> Capture:
    """Return the metadata of an EXIF block. A damaged tag is left out."""
    exif = Image.Exif()
    with contextlib.suppress(Exception):  # Pillow documents no exception types for malformed tags
        exif.load(block or b"")

    def get_gps_tags() -> dict[str, Any]:
        tags = {GPSTAGS.get(code, ""): value for code, value in exif.get_ifd(IFD.GPSInfo).items()}
        for name in ("GPSLatitude", "GPSLongitude"):
            tags[name] = [term for part in tags[name] for term in (part.numerator, part.denominator)]
        return tags

    return _build_capture(exif.get, lambda tag: exif.get_ifd(IFD.Exif).get(tag), get_gps_tags)


def read_tiff_capture(get_tag: Callable[[int], Any]) -> Capture:
    """Return the metadata of a TIFF page, given tifffile's value of each tag. Pillow's EXIF reader lacks BigTIFF."""

    def get_exif_tag(tag: Base) -> Any:
        value = (get_tag(IFD.Exif) or {}).get(tag.name)
        return value[0] / value[1] if isinstance(value, tuple) else value

    return _build_capture(get_tag, get_exif_tag, lambda: get_tag(IFD.GPSInfo))


def _build_capture(
    get_tag: Callable[[int], Any], get_exif_tag: Callable[[Base], Any], get_gps_tags: Callable[[], Mapping[str, Any]]
) -> Capture:
    readers: tuple[Callable[[], dict[str, Any]], ...] = (
        lambda: {"orientation": int(value)} if (value := get_tag(Base.Orientation)) in range(1, 9) else {},
        lambda: {"camera": format_camera_name(str(get_tag(Base.Make) or ""), str(get_tag(Base.Model) or ""))},
        lambda: {
            "captured_at": parse_time(str(get_exif_tag(Base.DateTimeOriginal)))
            or parse_time(str(get_tag(Base.DateTime)))
        },
        lambda: {
            "serial_number": parse_identifier(get_exif_tag(Base.BodySerialNumber))
            or parse_identifier(get_tag(Base.CameraSerialNumber))
        },
        lambda: {
            "lens": parse_identifier(get_exif_tag(Base.LensModel))
            or _format_focal_length(get_exif_tag(Base.FocalLength))
        },
        lambda: _parse_position(get_gps_tags()),
    )
    fields: dict[str, Any] = {}
    for read_fields in readers:
        with contextlib.suppress(Exception):  # a tag can hold a value of any type
            fields |= read_fields()
    return Capture(**fields)


def format_camera_name(make: str, model: str) -> str | None:
    """Return `make` and `model` as one name, without padding or a repeated make; None if both are empty."""
    make, model = (text.split("\0")[0].strip(" *") for text in (make, model))
    repeats_make = make and model.lower().startswith(make.split()[0].lower())
    return (model if repeats_make else f"{make} {model}".strip()) or None


def parse_identifier(value: object) -> str | None:
    """Return a stored name or serial number without its padding; None for a placeholder such as 0 or `*`."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    text = text.split("\0")[0].strip()
    return text if text.strip("0*") and text.isprintable() else None


def format_lens(name: str | None, field_of_view_degrees: float) -> str | None:
    """Return the text of `Capture.lens`. Cameras write a field of view of 0 or 180° for an unknown one."""
    field_of_view = f"{field_of_view_degrees:.0f}°" if 1 <= field_of_view_degrees < 180 else None
    return ", ".join(filter(None, (name, field_of_view))) or None


def _format_focal_length(length_mm: float | None) -> str | None:
    return f"{float(length_mm):.3g} mm" if length_mm and length_mm > 0 else None


def parse_time(timestamp: str) -> datetime | None:
    """Return the time whose digits `timestamp` holds, from the year to the second, or None if it is invalid."""
    digits = "".join(filter(str.isdigit, timestamp))
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:14]}")
    return None


def build_position(latitude: float, longitude: float) -> dict[str, Any]:
    """Return the position fields of a `Capture`; none if out of range, or for the 0, 0 that means no fix."""
    is_valid = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    return {"latitude": latitude, "longitude": longitude} if is_valid else {}


def apply_hemisphere(degrees: float, reference: str | bytes, letters: str) -> float:
    """Return `degrees` with the sign of `reference`, or NaN if that is not one of `letters` ("NS" or "EW")."""
    text = reference.decode("latin-1") if isinstance(reference, bytes) else reference
    signs = dict(zip(letters, (1, -1), strict=True))
    return abs(degrees) * signs.get(text.strip("\0 ")[:1].upper(), math.nan)


def _parse_position(gps_tags: Mapping[str, Any]) -> dict[str, Any]:
    latitude, longitude = (
        apply_hemisphere(_sum_sexagesimal(gps_tags[name]), gps_tags[f"{name}Ref"], letters)
        for name, letters in (("GPSLatitude", "NS"), ("GPSLongitude", "EW"))
    )
    return build_position(latitude, longitude)


def _sum_sexagesimal(terms: Iterable[int]) -> float:
    """Sum degrees, minutes and seconds, given as numerators and denominators in turn. Cameras write 0/0 for 0."""
    rationals = enumerate(batched(terms, 2))
    return sum(abs(numerator) / denominator / 60**index for index, (numerator, denominator) in rationals if numerator)


def orient_pixels(pixels: NDArray, orientation: int) -> NDArray:
    """Return `pixels` rotated and mirrored as the EXIF `orientation` (1 to 8) prescribes."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    mirror_x, mirror_y = _get_mirrored_axes(orientation)
    return np.ascontiguousarray(pixels[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1])


def orient_boxes(fractions: NDArray, orientation: int) -> NDArray:
    """Return (x1, y1, x2, y2) boxes, in fractions of the stored image, moved as `orient_pixels` moves its pixels."""
    boxes = fractions[:, [1, 0, 3, 2]] if orientation > 4 else fractions.copy()
    for axis, is_mirrored in enumerate(_get_mirrored_axes(orientation)):
        if is_mirrored:
            boxes[:, [axis, axis + 2]] = 1 - boxes[:, [axis + 2, axis]]
    return boxes


def _get_mirrored_axes(orientation: int) -> tuple[bool, bool]:
    return orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)
