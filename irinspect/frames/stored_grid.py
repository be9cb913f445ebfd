"""Grids of numbers whose temperature scale a file states only in part, or not at all."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from irinspect.frames.frame import ABSOLUTE_ZERO_C, Capture, Frame, Unit

_MAX_FLOAT_MAGNITUDE = 1e9


@dataclass(frozen=True, eq=False)
class StoredGrid:
    """One band of a TIFF, a 16-bit image or a temperature matrix, before its unit is resolved.

    Attributes:
        values: Floats in some temperature unit, or integer counts.
        format: The name of the file format.
        capture: The capture metadata.
        unit: The unit of `values`, if the file states it.
        invalid_mask: True where the file marks a pixel as having no data.
        clipped_mask: True where the file marks a value as a lower bound.
        warnings: Sentences for `Frame.warnings`.
    """

    values: NDArray
    format: str
    capture: Capture = field(default_factory=Capture)
    unit: Unit | None = None
    invalid_mask: NDArray[np.bool_] | None = None
    clipped_mask: NDArray[np.bool_] | None = None
    warnings: tuple[str, ...] = ()

    @property
    def has_counts(self) -> bool:
        return self.values.dtype.kind != "f"

    def scale_values(self, scale: float = 1, offset: float = 0) -> NDArray[np.float32]:
        """Return `scale` x value + `offset`, with NaN for no data and +inf for a count that saturates its type."""
        with np.errstate(over="ignore"):
            scaled = self.values if (scale, offset) == (1, 0) else self.values * np.float64(scale) + offset
            scaled = scaled.astype(np.float32, copy=False)
        if self.has_counts:
            scaled[self.values == np.iinfo(self.values.dtype).max] = np.inf
        return scaled if self.invalid_mask is None else np.where(self.invalid_mask, np.float32("nan"), scaled)

    def convert_unit(self, unit: Unit, is_assumed: bool = False) -> Frame:
        """Return the validated frame, with `values` taken to be in `unit`."""
        scale, offset_c = {"C": (1, 0), "F": (1 / 1.8, -32 / 1.8), "K": (1, ABSOLUTE_ZERO_C)}[unit]
        return self.convert_scale(scale, offset_c, is_assumed)

    def convert_scale(self, scale: float, offset_c: float, is_assumed: bool = False) -> Frame:
        """Return the validated frame of `scale` x value + `offset_c` in °C."""
        return Frame(
            self.scale_values(scale, offset_c),
            self.format,
            has_temperatures=True,
            unit_assumed=is_assumed,
            capture=self.capture,
            clipped_mask=self.clipped_mask,
            warnings=self.warnings,
            stored_unit=self.unit,
        )

    def convert_to_image(self, note: str) -> Frame:
        """Return a frame without temperatures, for detection only. `note` gives the cause."""
        if self.has_counts:
            pixels = self.values
            if self.invalid_mask is not None and not self.invalid_mask.all():
                pixels = np.where(self.invalid_mask, pixels[~self.invalid_mask].min(), pixels)
        else:
            pixels = self.convert_unit("C").pixels
            if np.isnan(pixels).mean() > 0.5:  # the values may be counts, far above any temperature
                values = self.scale_values()
                pixels = np.where((values > ABSOLUTE_ZERO_C) & (values < _MAX_FLOAT_MAGNITUDE), values, pixels)
        return Frame(pixels, self.format, note=note, capture=self.capture, warnings=self.warnings)
