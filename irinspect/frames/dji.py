"""DJI R-JPEG, measured by the dji-thermal-cli library."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from irinspect.frames import exif, jpeg, plain_image
from irinspect.frames.corrections import CORRECTION_NAMES
from irinspect.frames.frame import Capture, Corrections, Frame
from irinspect.runtime.errors import InputError

_RAW_MARKERS = (0xE3, 0xE4)
"""APP3 holds the counts, except in the Zenmuse XT S, which uses APP4."""
_MIN_RAW_BYTES = 100_000
_LIBRARY_NAMES = {"emissivity": "emissivity", "distance_m": "distance", "reflected_c": "reflection"}
# An XMP property is written as an attribute or as an element.
_RANGEFINDER_STATUS = re.compile(rb"LRFStatus(?:\s*=\s*[\"']|>)\s*Normal", re.IGNORECASE)
_RANGEFINDER_DISTANCE = re.compile(rb"LRFTargetDistance(?:\s*=\s*[\"']|>)\s*\+?(\d{1,5}(?:\.\d*)?)")


def matches_format(data: bytes) -> bool:
    """Return whether `data` is the content of a DJI radiometric JPEG."""
    if not data.startswith(jpeg.SIGNATURE):
        return False
    raw_byte_count = sum(len(payload) for marker, payload in jpeg.iter_segments(data) if marker in _RAW_MARKERS)
    return raw_byte_count > _MIN_RAW_BYTES and b"DJI" in (jpeg.find_exif_block(data) or b"")


def decode_frame(data: bytes) -> Frame:
    """Decode the counts. They are in the header, so the JPEG image may lack its end marker, as the XT S's does."""
    from dji_thermal_cli import tsdk

    try:
        image = tsdk.open(data)
    except tsdk.TsdkError as error:
        note = f"is a DJI R-JPEG that cannot be measured ({error}); convert it to a float TIFF."
        return replace(plain_image.decode_frame(data), note=note)
    tags = exif.read_capture(jpeg.find_exif_block(data))
    return _measure_frame(image, image.get_measurement_params(), tags, _read_rangefinder_distance(data), {})


def _measure_frame(
    image: Any, stored: Any, tags: Capture, rangefinder_m: float | None, corrections: Corrections
) -> Frame:
    settings = {name: float(getattr(stored, library_name)) for name, library_name in _LIBRARY_NAMES.items()}
    warnings = []
    if rangefinder_m and "distance_m" not in corrections:
        settings["distance_m"] = rangefinder_m
        warnings.append(f"The distance is the rangefinder's: {rangefinder_m:g} m.")
    settings |= corrections
    ranges = image.get_measurement_params_range()
    for name, library_name in _LIBRARY_NAMES.items():
        (low, high), value = ranges[library_name], settings[name]
        if low <= np.float32(value) <= high:
            continue
        if name == "distance_m":
            settings[name] = min(max(value, low), high)
            warnings.append(
                f"DJI's formula takes a distance from {low:g} to {high:g} m, so {settings[name]:g} m was used "
                f"in place of {value:g} m."
            )
        elif corrections:
            raise InputError(
                f"DJI's formula needs the {CORRECTION_NAMES[name]} from {low:g} to {high:g}, got {value:g}."
            )
    parameters = replace(stored, **{_LIBRARY_NAMES[name]: value for name, value in settings.items()})
    if parameters != image.get_measurement_params():
        image.set_measurement_params(parameters)
    return Frame(
        exif.orient_pixels(image.measure_temperature_c(), tags.orientation),
        "DJI R-JPEG",
        has_temperatures=True,
        capture=replace(tags, **settings),  # type: ignore[arg-type]
        remeasure=partial(_measure_frame, image, stored, tags, rangefinder_m),
        warnings=tuple(warnings),
    )


def _read_rangefinder_distance(data: bytes) -> float | None:
    metadata = b"".join(payload for marker, payload in jpeg.iter_segments(data) if marker == jpeg.APP1)
    match = _RANGEFINDER_STATUS.search(metadata) and _RANGEFINDER_DISTANCE.search(metadata)
    return float(match[1]) if match else None
