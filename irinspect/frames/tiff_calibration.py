"""The no-data value, scale, offset and unit that GDAL and ImageJ store in a TIFF."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irinspect.frames.frame import Frame, Unit
from irinspect.frames.stored_grid import StoredGrid
from irinspect.frames.units import find_unit_names
from irinspect.runtime.errors import InputError

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113
_IMAGEJ_STRAIGHT_LINE = 0
_PLACEHOLDER_UNITS = frozenset({"", "unknown", "none", "n/a", "dn", "count", "counts", "1"})


@dataclass(frozen=True)
class Calibration:
    """The value in `unit_name` is `scale` x stored value + `offset`."""

    scale: float = 1
    offset: float = 0
    unit_name: str = ""

    @property
    def unit(self) -> Unit | None:
        named_units = find_unit_names(f"{self.unit_name} ({self.unit_name})")
        return named_units[0] if len(named_units) == 1 else None

    @property
    def states_temperatures(self) -> bool:
        return self.unit is not None or (self.scale, self.offset) != (1, 0)

    def apply_to_grid(self, grid: StoredGrid) -> StoredGrid | Frame:
        """Return `grid` with the stated scale and unit, or an image if the unit is not one of temperature."""
        if self.unit is None and self.unit_name.lower() not in _PLACEHOLDER_UNITS:
            return grid.convert_to_image(
                f"states the unit {self.unit_name[:30]!r}, which is not °C, °F or kelvin; export the temperature band."
            )
        if not self.states_temperatures:
            return grid
        return replace(grid, values=grid.scale_values(self.scale, self.offset), unit=self.unit, invalid_mask=None)


def read_calibration(get_tag: Callable[[int], Any], imagej_metadata: Mapping[str, Any] | None) -> Calibration:
    """Return the calibration of the first band, given the value of each tag and ImageJ's description.

    Raises:
        InputError: The scale or the offset is not a finite number, or the scale is 0.
    """
    calibration = Calibration()
    if xml := get_tag(_GDAL_METADATA):
        calibration = _parse_gdal_metadata(xml)
    elif imagej_metadata and (stated := Calibration(unit_name=str(imagej_metadata.get("vunit", "")))).unit:
        if imagej_metadata.get("cf", _IMAGEJ_STRAIGHT_LINE) != _IMAGEJ_STRAIGHT_LINE:
            raise InputError("has a non-linear ImageJ calibration; convert it to 32 bits in ImageJ.")
        calibration = replace(
            stated, scale=float(imagej_metadata.get("c1", 1)), offset=float(imagej_metadata.get("c0", 0))
        )
    if not calibration.scale or not math.isfinite(calibration.scale + calibration.offset):
        raise InputError(f"states a scale of {calibration.scale:g} and an offset of {calibration.offset:g}.")
    return calibration


def find_no_data_pixels(get_tag: Callable[[int], Any], values: NDArray) -> NDArray[np.bool_] | None:
    """Return where `values` equals GDAL's no-data value, or None if the file states none.

    tifffile's `page.nodata` is 0 for a value at the end of its type's range, which would drop real readings.
    """
    if not (text := str(get_tag(_GDAL_NODATA) or "").strip("\0 ")):
        return None
    no_data = float(text.replace(",", "."))
    with np.errstate(over="ignore"):
        return values == (values.dtype.type(no_data) if values.dtype.kind == "f" else no_data)


def _parse_gdal_metadata(xml: str) -> Calibration:
    from defusedxml import ElementTree

    items = {
        (item.get("role") or item.get("name") or "").lower(): (item.text or "").strip()
        for item in ElementTree.fromstring(xml.strip("\0")).iter("Item")
        if item.get("sample", "0") == "0"
    }

    def get_item(*names: str) -> str:
        """The later names are those that GDAL copies from netCDF."""
        return next((items[name] for name in names if items.get(name)), "")

    return Calibration(
        float(get_item("scale", "scale_factor") or 1),
        float(get_item("offset", "add_offset") or 0),
        get_item("unittype", "units"),
    )
