"""Fluke IS2 of the ZIP kind: raw counts with a calibration curve or, in the TiS+ and PTi series, temperatures."""

import io
import json
import re
import struct
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irinspect.frames import exif
from irinspect.frames.corrections import CORRECTION_NAMES
from irinspect.frames.fluke_messages import parse_message
from irinspect.frames.fluke_radiometry import FlukeRadiometry
from irinspect.frames.frame import Capture, Corrections, Frame, check_size
from irinspect.runtime.errors import InputError

MAX_MEMBER_COUNT = 10_000
MAX_IMAGE_BYTES = 32 * 2**20
MAX_METADATA_BYTES = 2**20
_FORMAT_NAME = "Fluke IS2"
_COUNTS = "images/main/ir.data"
_TEMPERATURES = "caltempdatarex.gpbenc"
_IMAGE_INFO = "images/main/irimageinfo.gpbenc"
_LAST_INDICES = struct.Struct("<182xII")
"""The last column and row, in the header of the counts."""
_MAX_HEADER_ROW_COUNT = 4
_MIN_YEAR = 2000
_MS_PER_DAY = 86_400_000
_MODEL_PREFIX = re.compile(r"([A-Za-z]+\d[\w+ ]*)-")
"""Of a serial number such as Ti300-14080123."""
_EXPORT_REMEDY = "export the temperatures from SmartView as text."


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a Fluke IS2 file of the ZIP kind."""
    return data.startswith(b"PK\3\4") and b".gpbenc" in data


def decode_frame(data: bytes) -> Frame:
    """Return the frame of `data`, the content of a Fluke IS2 file of the ZIP kind."""
    archive = _Archive(data)
    if _IMAGE_INFO not in archive.members:
        raise InputError(f"is a ZIP archive with no Fluke thermogram at its root; unpack it, or {_EXPORT_REMEDY}")
    image_info = parse_message("ImageInfo", archive.read_member(_IMAGE_INFO))
    properties = _read_properties(archive)
    build_frame = partial(
        Frame,
        format=_FORMAT_NAME,
        has_temperatures=True,
        capture=_read_capture(archive, image_info, properties),
        stored_photo=_read_photo(archive),
    )
    if _COUNTS not in archive.members:
        return build_frame(_decode_temperatures(archive.read_member(_TEMPERATURES, MAX_IMAGE_BYTES), image_info))
    counts = _decode_counts(archive.read_member(_COUNTS, MAX_IMAGE_BYTES), image_info, properties)
    calibration = parse_message("Calibration", archive.read_member("calibrationdata.gpbenc"))
    radiometry = FlukeRadiometry.from_messages(calibration, image_info)
    celsius, clipped_mask = _measure_counts(counts, radiometry, radiometry)
    frame = build_frame(celsius, clipped_mask=clipped_mask)
    return replace(frame, remeasure=partial(_remeasure_frame, frame, counts, radiometry, np.isnan(celsius)))


class _Archive:
    """Bounded reading of a ZIP archive's members, by their lower-case names with forward slashes."""

    def __init__(self, data: bytes) -> None:
        if data.count(b"PK\1\2") > MAX_MEMBER_COUNT:
            raise InputError(f"is over the limit of {MAX_MEMBER_COUNT:,} members in an IS2 file.")
        self._file = zipfile.ZipFile(io.BytesIO(data))
        self.members = {member.filename.replace("\\", "/").lower(): member for member in self._file.infolist()}

    def read_member(self, name: str, max_bytes: int = MAX_METADATA_BYTES) -> bytes:
        """Return the content of the member `name`, or no bytes if it is absent."""
        if (member := self.members.get(name)) is None:
            return b""
        if member.file_size > max_bytes:
            raise InputError(f"its member {member.filename} is over the limit of {max_bytes >> 20} MB.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others inflate without a bound
            raise InputError(f"its member {member.filename} has a compression that Fluke does not use.")
        with self._file.open(member) as stream:
            return stream.read(member.file_size)


def _decode_counts(data: bytes, image_info: Any, properties: dict[str, str]) -> NDArray[np.uint16]:
    """The counts follow a header of whole rows. Cameras state the size in different fields, so the length decides."""
    sizes = [(image_info.doubled_width // 2, image_info.doubled_height // 2 - 1)]
    with suppress(KeyError, ValueError):
        sizes.insert(0, (int(properties["IRPROP_IR_SENSOR_WIDTH"]), int(properties["IRPROP_IR_SENSOR_HEIGHT"])))
    if len(data) >= _LAST_INDICES.size:
        last_column, last_row = _LAST_INDICES.unpack_from(data)
        sizes.insert(0, (last_column + 1, last_row + 1))
    for width, height in sizes:
        if min(width, height) > 1 and len(data) / (2 * width) - height in range(1, _MAX_HEADER_ROW_COUNT + 1):
            check_size(width, height)
            return np.frombuffer(data, "<u2").reshape(-1, width)[-height:]
    raise InputError(f"its {len(data):,} bytes of Fluke raw data do not fit its stated size; {_EXPORT_REMEDY}")


def _decode_temperatures(data: bytes, image_info: Any) -> NDArray[np.float32]:
    values = parse_message("TemperatureData", data).grid.decicelsius
    width, height = image_info.doubled_width // 2, image_info.doubled_height // 2
    if not values or len(values) != width * height:
        raise InputError(
            f"is a Fluke IS2 file with {len(values):,} temperatures for {width}x{height} pixels; {_EXPORT_REMEDY}"
        )
    check_size(width, height)
    return (np.array(values, np.float32) / np.float32(10)).reshape(height, width)


def _measure_counts(
    counts: NDArray[np.uint16], radiometry: FlukeRadiometry, stored: FlukeRadiometry
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the temperatures, clamped to the measuring range as in SmartView, and the mask of the over-range ones.

    A count that is in range with the `stored` settings stays so with those of `radiometry`.
    """
    range_c = np.array([stored.min_c, stored.max_c])
    limit_counts = np.concatenate([settings.compute_counts(range_c) for settings in (stored, radiometry)])
    levels = np.arange(int(counts.max()) + 1)
    table = radiometry.compute_celsius(levels.clip(limit_counts.min(), limit_counts.max()))
    table[levels < stored.curve_counts[0]] = np.nan  # dead pixels
    return table.astype(np.float32)[counts], counts > limit_counts.max()


def _remeasure_frame(
    frame: Frame,
    counts: NDArray[np.uint16],
    stored: FlukeRadiometry,
    unmeasured_mask: NDArray[np.bool_],
    corrections: Corrections,
) -> Frame:
    """Fluke's formula has no distance."""
    settings: dict[str, Any] = {name: value for name, value in corrections.items() if name != "distance_m"}
    celsius, clipped_mask = _measure_counts(counts, replace(stored, **settings), stored)
    celsius[~frame.valid_mask & ~unmeasured_mask] = np.nan
    return replace(
        frame,
        pixels=celsius,
        clipped_mask=clipped_mask,
        capture=replace(frame.capture, **settings),
        unapplied_corrections=tuple(CORRECTION_NAMES[name] for name in corrections.keys() - settings.keys()),
    )


def _read_properties(archive: _Archive) -> dict[str, str]:
    """Return the summary that SmartView adds on saving. Its numbers are rounded: an emissivity of 0.95 reads .9."""
    with suppress(ValueError, AttributeError):
        return {
            name: str(value).strip('"')
            for name, value in json.loads(archive.read_member("imageproperties.json")).items()
        }
    return {}


def _read_photo(archive: _Archive) -> bytes:
    """Photos are named by their size in hexadecimal. The smallest is cropped closest to the thermogram's view."""
    names = [name for name in archive.members if name.startswith("images/main/") and name.endswith(".jpg")]
    with suppress(InputError, zipfile.BadZipFile, zlib.error):
        return archive.read_member(min(names, default=""), MAX_IMAGE_BYTES)
    return b""


def _read_capture(archive: _Archive, image_info: Any, properties: dict[str, str]) -> Capture:
    camera_info = parse_message("CameraInfo", archive.read_member("camerainfo.gpbenc"))
    serial_number = exif.parse_identifier(camera_info.serial_number)
    model_prefix = _MODEL_PREFIX.match(serial_number or "")
    model = properties.get("IRPROP_THERMAL_IMAGER_MODEL") or (model_prefix[1] if model_prefix else "")
    has_settings = 0 < image_info.emissivity <= 1
    return Capture(
        camera=exif.format_camera_name("Fluke", model),
        # The summary's time of day can be the stored one divided by 1,000, so the summary is the fallback.
        captured_at=_convert_time(image_info.time)
        or exif.parse_time(properties.get("IRPROP_THERMAL_IMAGE_CAPTURE_DATE_TIME", "")),
        emissivity=image_info.emissivity if has_settings else None,
        reflected_c=image_info.background_c if has_settings else None,
        serial_number=serial_number,
        lens=exif.parse_identifier(properties.get("IRPROP_THERMAL_IMAGER_IR_LENSES")),
        calibration_date=_convert_date(camera_info.calibration_date),
    )


def _convert_date(message: Any) -> date | None:
    with suppress(ValueError):
        return date(message.year, message.month, message.day) if message.year >= _MIN_YEAR else None
    return None


def _convert_time(message: Any) -> datetime | None:
    if (day := _convert_date(message)) is None or not 0 <= message.ms_of_day < _MS_PER_DAY:
        return None
    return datetime(day.year, day.month, day.day) + timedelta(seconds=message.ms_of_day // 1000)
