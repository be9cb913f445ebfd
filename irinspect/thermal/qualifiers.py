"""Qualifiers: the circumstances that limit the accuracy of a frame's or a finding's temperatures."""

from collections.abc import Iterable
from enum import StrEnum

from irinspect.frames.corrections import find_invalid_settings
from irinspect.frames.frame import Frame

CELL_DELIMITER = "; "


class Qualifier(StrEnum):
    """A qualifier. Its value is what tables show and run databases store."""

    CLIPPING = "clipping"
    NO_SOLID_REFERENCE = "no solid reference"
    NO_VALID_REFERENCE = "no valid reference"
    LIKE_PARTS_HOT = "like parts hot too"
    LIKE_PART_UNMATCHED = "like part not matched"
    TOO_FEW_PIXELS = "too few pixels"
    UNIT_ASSUMED = "unit assumed"
    INVALID_SETTINGS = "doubtful settings"
    NOT_CORRECTED = "not corrected"
    AMBIENT_NOT_APPLIED = "air temperature not applied"
    AMBIGUOUS_CLASS = "arrester or post insulator"
    LOW_LOAD = "low load"
    WIND = "wind"
    HUMIDITY = "humidity"
    PRECIPITATION = "rain, fog or snow"
    SUN = "sun"


QUALIFIER_DESCRIPTIONS = {
    Qualifier.CLIPPING: "The reading is clipped at the top of the camera's or the export's range.",
    Qualifier.NO_SOLID_REFERENCE: "No solid reference is in sight; wires and sky read low, so this may be overstated.",
    Qualifier.NO_VALID_REFERENCE: "Only sky or thin wires are in view, so the difference is not used for the grade.",
    Qualifier.LIKE_PARTS_HOT: "The same part of a like unit is hot too, so it is not the reference.",
    Qualifier.LIKE_PART_UNMATCHED: "Like units are in view, but the same part could not be matched on them.",
    Qualifier.TOO_FEW_PIXELS: "The spot is under 3x3 pixels, so its true temperature is probably higher.",
    Qualifier.UNIT_ASSUMED: "The file names no unit; °C was assumed.",
    Qualifier.INVALID_SETTINGS: "The file's stored settings cannot be right, so its temperatures may be off.",
    Qualifier.NOT_CORRECTED: "The survey's camera settings could not be applied: the file has no raw data.",
    Qualifier.AMBIENT_NOT_APPLIED: (
        "The whole scene reads far above the stated air temperature, so that was not used for the grade. "
        "The camera may have been in its high range."
    ),
    Qualifier.AMBIGUOUS_CLASS: "The model cannot tell whether this unit is an arrester or a post insulator.",
    Qualifier.LOW_LOAD: "The load was under 40% of the rated current, which hides faults.",
    Qualifier.WIND: "Wind over 5 m/s cools a fault, so it may be worse.",
    Qualifier.HUMIDITY: "Humidity over 85% makes readings less sure.",
    Qualifier.PRECIPITATION: "Rain, fog or snow cools surfaces and dims the view.",
    Qualifier.SUN: "Sunshine warms surfaces and is mirrored by them.",
}


def get_frame_qualifiers(frame: Frame) -> tuple[Qualifier, ...]:
    """Return the qualifiers that apply to every temperature of `frame`."""
    applies = {
        Qualifier.UNIT_ASSUMED: frame.unit_assumed,
        Qualifier.INVALID_SETTINGS: find_invalid_settings(frame.capture),
        Qualifier.NOT_CORRECTED: frame.unapplied_corrections,
    }
    return tuple(qualifier for qualifier, condition in applies.items() if condition)


def format_qualifiers(qualifiers: Iterable[Qualifier]) -> str:
    """Return `qualifiers` as the text of one table cell."""
    return CELL_DELIMITER.join(qualifiers)
