"""Conversion of a Fluke sensor's raw counts to object temperatures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from irinspect.runtime.errors import InputError

MAX_PIECE_COUNT = 100
_SAMPLES_PER_PIECE = 512
_MAX_CURVE_DROP_K = 2.0
"""Adjacent pieces are fitted separately, and need not meet exactly."""
_INVALID_CURVE = "its Fluke calibration curve is missing or invalid; export the temperatures from SmartView as text."


@dataclass(frozen=True, eq=False)
class FlukeRadiometry:
    """The camera's calibration curve, as a table, and the operator's settings.

    The settings are applied to counts, not to fourth powers of kelvin: only that equals SmartView's export.

    Attributes:
        curve_c: Increasing temperatures of a black body.
        curve_counts: The count of each of `curve_c`.
        min_c: The lower end of the measuring range.
        max_c: The upper end of the measuring range.
        emissivity: Of the object.
        reflected_c: Fluke's background temperature, which is also taken for the window's.
        transmission: Of a window in front of the object.
    """

    curve_c: NDArray[np.float64]
    curve_counts: NDArray[np.float64]
    min_c: float
    max_c: float
    emissivity: float
    reflected_c: float
    transmission: float

    def __post_init__(self) -> None:
        for name, value in (("emissivity", self.emissivity), ("transmission", self.transmission)):
            if not 0 < value <= 1:
                raise InputError(f"its {name} must be above 0 and at most 1, got {value:.3g}.")
        if not self.curve_c[0] <= self.reflected_c <= self.curve_c[-1]:
            raise InputError(
                f"its calibration needs a reflected temperature from {self.curve_c[0]:g} to {self.curve_c[-1]:g} °C, "
                f"got {self.reflected_c:g}."
            )

    @classmethod
    def from_messages(cls, calibration: Any, image_info: Any) -> Self:
        """Return the radiometry of a `Calibration` and an `ImageInfo` message.

        Raises:
            InputError: No single valid curve belongs to the image, or a setting is impossible.
        """
        curves = list(calibration.curves)
        if len(curves) > 1:
            key = image_info.range_id, image_info.lens_id
            curves = [curve for curve in curves if (curve.range_id, curve.lens_id) == key]
        if len(curves) != 1:
            raise InputError(_INVALID_CURVE)
        (curve,) = curves
        celsius, counts = _sample_curve(curve)
        min_c, max_c = max(curve.min_c, celsius[0]), min(curve.max_c, celsius[-1])
        in_range = (celsius >= min_c) & (celsius <= max_c)
        if not (min_c < max_c and np.isfinite(counts).all() and in_range.any()):
            raise InputError(_INVALID_CURVE)
        # The outer pieces can turn back far outside the measuring range, which leaves the curve invertible inside it.
        counts_envelope = np.maximum.accumulate(counts)
        if (np.abs(np.interp(counts, counts_envelope, celsius) - celsius)[in_range] > _MAX_CURVE_DROP_K).any():
            raise InputError(_INVALID_CURVE)
        settings = image_info.emissivity, image_info.background_c, image_info.transmission
        return cls(celsius, counts_envelope, float(min_c), float(max_c), *settings)

    def compute_counts(self, celsius: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the counts that the sensor reads from an object at `celsius`."""
        return self._gain * np.interp(celsius, self.curve_c, self.curve_counts) + self._background_counts

    def compute_celsius(self, counts: NDArray) -> NDArray[np.float64]:
        """Return the temperatures of `counts`: NaN below the calibration curve, and the curve's end above it."""
        object_counts = (counts - self._background_counts) / self._gain
        return np.interp(object_counts, self.curve_counts, self.curve_c, left=np.nan)

    @property
    def _gain(self) -> float:
        return self.emissivity * self.transmission

    @property
    def _background_counts(self) -> float:
        return (1 - self._gain) * float(np.interp(self.reflected_c, self.curve_c, self.curve_counts))


def _sample_curve(curve: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return temperatures along the curve's quadratic pieces, and their counts. An unused piece holds only -1."""
    if len(curve.pieces) > MAX_PIECE_COUNT:
        raise InputError(f"is over the limit of {MAX_PIECE_COUNT} pieces in a calibration curve.")
    pieces = np.array([(piece.from_c, piece.to_c, piece.c0, piece.c1, piece.c2) for piece in curve.pieces], ndmin=2)
    if not pieces.size or not np.isfinite(pieces).all():
        raise InputError(_INVALID_CURVE)
    from_c, to_c, c0, c1, c2 = np.unique(pieces[pieces[:, 0] < pieces[:, 1]], axis=0).T
    if not from_c.size or not np.allclose(from_c[1:], to_c[:-1], atol=_MAX_CURVE_DROP_K):
        raise InputError(_INVALID_CURVE)
    celsius = np.linspace(from_c, np.append(from_c[1:], to_c[-1]), _SAMPLES_PER_PIECE)
    return celsius.T.ravel(), (c0 + c1 * celsius + c2 * celsius**2).T.ravel()
