"""Measurement settings: applying the user's in place of the stored ones, and checking the stored ones."""

from dataclasses import replace

import numpy as np

from irinspect.frames.frame import Capture, Corrections, Frame
from irinspect.runtime.errors import InputError

CORRECTION_NAMES = {"emissivity": "emissivity", "distance_m": "distance", "reflected_c": "reflected temperature"}
_EQUALITY_TOLERANCE = 0.005
_MIN_EQUIPMENT_C = -60.0
_EQUIPMENT_QUANTILE = 0.99
"""Sky may fill most of a frame, and has no meaningful temperature at the equipment's emissivity."""


def apply_corrections(frame: Frame, corrections: Corrections) -> Frame:
    """Return `frame` measured again with `corrections`; without raw counts, set its `unapplied_corrections`.

    Raises:
        InputError: The settings leave the warmest parts of the scene with no plausible temperature.
    """
    stored = vars(frame.capture)
    changes = {
        name: value
        for name, value in corrections.items()
        if stored[name] is None or not abs(value - stored[name]) <= _EQUALITY_TOLERANCE
    }
    if not changes or not frame.has_temperatures:
        return frame
    if frame.remeasure is None:
        return replace(frame, unapplied_corrections=tuple(CORRECTION_NAMES[name] for name in changes))
    corrected = frame.remeasure(changes)
    warmest_c = np.nanquantile(frame.pixels, _EQUIPMENT_QUANTILE)
    is_plausible = corrected.pixels[frame.pixels >= warmest_c] > min(_MIN_EQUIPMENT_C, warmest_c - 10)
    if is_plausible.mean() < 0.5:
        capture = corrected.capture
        raise InputError(
            f"has no plausible temperatures with an emissivity of {capture.emissivity:.2f} and a reflected "
            f"temperature of {capture.reflected_c:.1f} °C: the reflection would exceed what the camera received. "
            "Raise the emissivity or lower the reflected temperature."
        )
    return corrected


def find_invalid_settings(capture: Capture) -> list[str]:
    """Return a phrase for each measurement setting of `capture` that is implausible for substation equipment."""
    emissivity, reflected_c, distance_m = capture.emissivity, capture.reflected_c, capture.distance_m
    phrases = []
    if emissivity is not None and not 0.1 - _EQUALITY_TOLERANCE <= emissivity <= 1:
        phrases.append(f"an emissivity of {emissivity:.2f}")
    if reflected_c is not None and not -75 <= reflected_c <= 100:
        phrases.append(f"a reflected temperature of {reflected_c:.0f} °C")
    if distance_m is not None and not 0 < distance_m <= 500:
        phrases.append(f"a distance of {distance_m:g} m")
    return phrases
