"""Conversion of a FLIR sensor's raw counts to object temperatures."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irinspect.frames.frame import ABSOLUTE_ZERO_C, Corrections
from irinspect.runtime.errors import InputError


@dataclass(frozen=True)
class Radiometry:
    """The camera's calibration (Planck and atmosphere constants) and the operator's settings."""

    r1: float
    r2: float
    b: float
    f: float
    o: float
    x: float
    alpha1: float
    alpha2: float
    beta1: float
    beta2: float
    emissivity: float
    distance_m: float
    reflected_k: float
    air_k: float
    window_k: float
    window_transmission: float
    humidity: float
    stored_air_transmission: float = 0
    """If not 0, the transmission that the camera used in place of its atmosphere model."""

    def apply_corrections(self, corrections: Corrections) -> Radiometry:
        """Return these settings with `corrections`. A new distance also replaces a stored air transmission."""
        changes = dict(corrections)
        if "distance_m" in changes:
            changes["stored_air_transmission"] = 0
        if "reflected_c" in changes:
            changes["reflected_k"] = changes.pop("reflected_c") - ABSOLUTE_ZERO_C
        return replace(self, **changes)

    def compute_counts(self, kelvin: float) -> float:
        """Return the counts that a black body at `kelvin` gives."""
        return self.r1 / (self.r2 * (np.exp(self.b / np.float64(kelvin)) - self.f)) - self.o

    def compute_air_transmission(self) -> float:
        """Return the transmission of the whole path, as FLIR Tools does. Two half paths are 1 K off at 50 m."""
        if self.stored_air_transmission:
            return self.stored_air_transmission
        t = np.float64(self.air_k + ABSOLUTE_ZERO_C)
        water = np.sqrt(self.humidity * np.exp(1.5587 + 0.06939 * t - 0.00027816 * t**2 + 6.8455e-7 * t**3))
        root_distance = np.sqrt(self.distance_m)
        first = np.exp(-root_distance * (self.alpha1 + self.beta1 * water))
        second = np.exp(-root_distance * (self.alpha2 + self.beta2 * water))
        return self.x * first + (1 - self.x) * second

    def compute_celsius(self, raw: NDArray[np.uint16]) -> NDArray[np.float32]:
        """Return the temperatures, with NaN where a pixel has less radiation than its surroundings alone would give."""
        min_count = int(raw.min())
        counts = np.arange(min_count, int(raw.max()) + 1, dtype=np.float64)
        with np.errstate(all="ignore"):
            layers = (
                ("window transmission", self.window_transmission, self.window_k),
                ("air transmission", self.compute_air_transmission(), self.air_k),
                ("emissivity", self.emissivity, self.reflected_k),
            )
            for name, transmittance, kelvin in layers:
                if not 0 < transmittance < 1.05:
                    raise InputError(f"its stored settings give an impossible {name} of {transmittance:.3g}.")
                counts = (counts - (1 - transmittance) * self.compute_counts(kelvin)) / transmittance
            kelvin_table = self.b / np.log(self.r1 / (self.r2 * (counts + self.o)) + self.f)
            table = np.where((counts + self.o > 0) & (kelvin_table > 0), kelvin_table + ABSOLUTE_ZERO_C, np.nan)
            return table.astype(np.float32)[raw - np.uint16(min_count)]
