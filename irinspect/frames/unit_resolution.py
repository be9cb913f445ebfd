"""Resolution of a stored grid's unit from the file, the survey sheet, the flags and the plausibility of its values."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from irinspect.frames import units
from irinspect.frames.frame import ABSOLUTE_ZERO_C, Frame, Unit
from irinspect.frames.stored_grid import StoredGrid
from irinspect.frames.units import UNIT_SYMBOLS, Levels, SiblingLevels

NO_SCALE_NOTE = (
    "holds raw counts whose temperature scale is not in the file; give --scale, or export it as a float TIFF."
)
NO_READINGS_NOTE = "holds no value that could be a temperature; check the export, --unit and --scale."
_SHEET_REMEDY = "state the unit of this file or its directory in the survey sheet's unit column"
_MIN_MEDIAN_C = -90
_MAX_SCALED_MEDIAN_C = 300
_MAX_MEDIAN_C = 1500
"""Above any scene, and below one in tenths of a kelvin."""
_MAX_EXPLAINED_RISE_K = 15
_MAX_COOL_LEVEL_WITH_FLAG_C = 200


@dataclass(frozen=True)
class UnitOptions:
    """The arguments of `read_frame` that concern the unit, which documents them."""

    unit: Unit | None = None
    scale: float | None = None
    offset_c: float = ABSOLUTE_ZERO_C
    file_unit: Unit | None = None
    file_scale: float | None = None
    file_offset_c: float = ABSOLUTE_ZERO_C
    ambient_c: float | None = None
    siblings: SiblingLevels | None = None


class _Suspicion(NamedTuple):
    unit: Unit
    evidence: str
    is_outlier: bool = False


def resolve_unit(grid: StoredGrid, options: UnitOptions) -> Frame:
    """Return `grid` in °C, or without temperatures and with a note if its unit cannot be determined.

    The file's own unit takes precedence, then the survey sheet, then a flag that the values do not contradict.
    """
    if grid.unit:
        frame = _check_range(grid, grid.convert_unit(grid.unit), f"in {UNIT_SYMBOLS[grid.unit]}, which it states")
        if options.file_unit not in (None, grid.unit):
            return _add_warning(frame, f"The file states {UNIT_SYMBOLS[grid.unit]}, so the sheet's unit is not used.")
        return frame
    if grid.has_counts:
        return _apply_scale(grid, options)
    frame = grid.convert_unit("C", is_assumed=True)
    levels = Levels.from_grid(frame.pixels)
    if _may_be_float_counts(levels, options) and (scaled := _apply_scale(grid, options)).has_temperatures:
        return scaled
    if levels is None:
        return grid.convert_to_image(NO_READINGS_NOTE)
    if options.file_unit:
        return _apply_unit(grid, frame, options.file_unit)
    return _resolve_unstated_unit(grid, frame, levels, options)


def _resolve_unstated_unit(grid: StoredGrid, frame: Frame, levels: Levels, options: UnitOptions) -> Frame:
    suspicion, unit = _find_suspicion(levels, options), options.unit
    if unit and not _is_flag_contradicted(unit, levels, suspicion, options):
        return _apply_unit(grid, frame, unit)
    if suspicion:
        remedy = (
            _SHEET_REMEDY
            if unit
            else "give --unit C, F or K" + (f", or {_SHEET_REMEDY}" if suspicion.is_outlier else "")
        )
        return grid.convert_to_image(
            f"names no unit, and values around {levels.median:.0f} look more like {UNIT_SYMBOLS[suspicion.unit]} than "
            f"{UNIT_SYMBOLS[unit if unit and unit != suspicion.unit else 'C']}{suspicion.evidence}; {remedy}."
        )
    is_undecided = unit == "F" and options.siblings is not None and options.siblings.fahrenheit_action == "ask"
    if is_undecided and (options.ambient_c is None or not units.is_celsius_by_ambient(levels, options.ambient_c)):
        return grid.convert_to_image(f"names no unit, and --unit F may be meant for other files; {_SHEET_REMEDY}.")
    if levels.cool >= 0 and levels.hot <= 1 and (np.nanmin(frame.pixels), np.nanmax(frame.pixels)) == (0, 1):
        return grid.convert_to_image(
            "ranges from exactly 0 to 1, as a normalised image does; if these are temperatures, give --unit."
        )
    if unit:
        return _add_warning(frame, f"--unit {unit} is not applied, since the values fit °C; otherwise {_SHEET_REMEDY}.")
    return frame


def _find_suspicion(levels: Levels, options: UnitOptions) -> _Suspicion | None:
    """Return the evidence that a grid is not in °C, if there is any."""
    siblings, ambient_c = options.siblings or SiblingLevels(), options.ambient_c
    inferred_unit = units.infer_unit(levels)
    if inferred_unit == "K":
        return _Suspicion("K", "")
    median = levels.median if siblings.median is None else siblings.median
    if ambient_c is not None and units.is_fahrenheit_by_ambient(median, ambient_c):
        return _Suspicion("F", f" at an ambient temperature of {ambient_c:g} °C")
    has_flag = options.unit == "F" and not siblings.is_flag_for_other_format
    if units.is_fahrenheit_outlier(levels, siblings.hot_range, has_flag):
        return _Suspicion("F", " beside the other files of its directory", is_outlier=True)
    # One export has one unit, and single frames can be hot: with enough siblings, they decide.
    suspected_unit = inferred_unit if siblings.median is None else siblings.suspected_unit
    is_explained = ambient_c is not None and abs(median - ambient_c) < _MAX_EXPLAINED_RISE_K
    return _Suspicion("F", "") if suspected_unit == "F" and not is_explained else None


def _is_flag_contradicted(unit: Unit, levels: Levels, suspicion: _Suspicion | None, options: UnitOptions) -> bool:
    if unit == "K":
        return levels.median + ABSOLUTE_ZERO_C < _MIN_MEDIAN_C
    if unit == "C":
        return options.siblings is not None and levels.cool > _MAX_COOL_LEVEL_WITH_FLAG_C
    if suspicion:
        siblings = options.siblings
        return siblings is not None and (
            suspicion.unit == "K" or (suspicion.is_outlier and siblings.is_flag_for_other_format)
        )
    if options.siblings and options.siblings.fahrenheit_action != "apply":
        return True
    if options.siblings and options.siblings.median is not None:  # one frame of sky must not leave its export
        levels = levels._replace(hot=max(levels.hot, options.siblings.median))
    return options.ambient_c is not None and units.is_celsius_by_ambient(levels, options.ambient_c)


def _may_be_float_counts(levels: Levels | None, options: UnitOptions) -> bool:
    """A scale is meant for integer files, unless floats are no temperatures or the sheet gives them no unit."""
    if options.file_scale and not options.file_unit:
        return True
    return bool(options.file_scale or options.scale) and (levels is None or levels.median > _MAX_MEDIAN_C)


def _apply_unit(grid: StoredGrid, celsius_frame: Frame, unit: Unit) -> Frame:
    frame = replace(celsius_frame, unit_assumed=False) if unit == "C" else grid.convert_unit(unit)
    return _check_range(grid, frame, f"in {UNIT_SYMBOLS[unit]}")


def _apply_scale(grid: StoredGrid, options: UnitOptions) -> Frame:
    scale, offset_c, max_median_c = options.scale, options.offset_c, _MAX_SCALED_MEDIAN_C
    if options.file_scale:
        scale, offset_c, max_median_c = options.file_scale, options.file_offset_c, _MAX_MEDIAN_C
    if not scale:
        return grid.convert_to_image(NO_SCALE_NOTE)
    return _check_range(grid, grid.convert_scale(scale, offset_c), f"at {scale:g} K per count", max_median_c)


def _check_range(grid: StoredGrid, frame: Frame, interpretation: str, max_median_c: float = _MAX_MEDIAN_C) -> Frame:
    if (levels := Levels.from_grid(frame.pixels)) is None:
        return grid.convert_to_image(NO_READINGS_NOTE)
    if _MIN_MEDIAN_C < levels.median < max_median_c:
        return frame
    return grid.convert_to_image(
        f"would be around {levels.median:.0f} °C {interpretation}; check --scale, --offset and --unit, or state them "
        "for this file in the survey sheet. Tenths of a kelvin need --scale 0.1."
    )


def _add_warning(frame: Frame, warning: str) -> Frame:
    return replace(frame, warnings=(*frame.warnings, warning))
