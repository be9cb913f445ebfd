"""The frame type that every reader returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from irinspect.runtime.errors import InputError

if TYPE_CHECKING:
    from irinspect.frames.validation.grid import ValidatedGrid

MAX_PIXELS = 120_000_000
MAX_GRID_PIXELS = 25_000_000
ABSOLUTE_ZERO_C = -273.15
SYNTHETIC_CAMERA = "irinspect synthetic scene"
Unit = Literal["C", "F", "K"]
Corrections = Mapping[str, float]
"""Values for any of `emissivity`, `distance_m` and `reflected_c` that replace the stored ones."""


@dataclass(frozen=True)
class Capture:
    """The capture metadata of a file. A field is None if the file does not store it.

    Stored measurement settings are often placeholders, so they are displayed and not relied on.
    """

    camera: str | None = None
    captured_at: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    emissivity: float | None = None
    reflected_c: float | None = None
    distance_m: float | None = None
    orientation: int = 1
    """The EXIF orientation that has already been applied to the pixels."""
    serial_number: str | None = None
    lens: str | None = None
    """Text for display: the lens's name, its focal length or its field of view."""
    calibration_date: date | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright image at its native size.

    A temperature grid is validated on construction: invalid pixels become NaN, and over-range pixels become a finite
    lower bound that `clipped_mask` marks. The array that was passed is never modified.

    Attributes:
        pixels: Shaped (height, width), or (height, width, 3) in RGB order. With `has_temperatures` it is float32 °C.
        format: The name of the file format.
        has_temperatures: Whether `pixels` is a temperature grid.
        note: Why the frame has no temperatures, as a predicate that follows the file's name.
        unit_assumed: Whether °C was assumed because nothing states the unit.
        ceiling_c: The upper end of the camera's range, if the file states it.
        capture: The capture metadata.
        stored_photo: The visible-light photo that the file embeds, not decoded; or no bytes. See `photo`.
        remeasure: Returns this frame measured with other measurement settings. Present if the file holds raw counts.
        unapplied_corrections: The names of requested corrections that need raw counts, which the file lacks.
        clipped_mask: True where the reading is a lower bound, because the scene exceeded the range. None if nowhere.
        warnings: Whole sentences for the frame's message, such as the count of invalid pixels.
        stored_unit: The unit that a matrix or TIFF states for its values.

    Raises:
        InputError: `pixels` or `clipped_mask` has an unsupported shape or type.

    Examples:
        >>> frame = Frame(np.array([[20, -9999], [21, 22]], np.float32), has_temperatures=True)
        >>> frame.valid_mask.tolist()
        [[True, False], [True, True]]
    """

    pixels: NDArray
    format: str = "array"
    has_temperatures: bool = False
    note: str = ""
    unit_assumed: bool = False
    ceiling_c: float | None = None
    capture: Capture = field(default_factory=Capture)
    stored_photo: bytes = field(default=b"", repr=False)
    remeasure: Callable[[Corrections], Frame] | None = field(default=None, repr=False)
    unapplied_corrections: tuple[str, ...] = ()
    clipped_mask: NDArray[np.bool_] | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    stored_unit: Unit | None = None
    _validated: ValidatedGrid | None = field(default=None, repr=False)
    """`dataclasses.replace` copies this, so a grid is validated again only if `pixels` is replaced."""

    def __post_init__(self) -> None:
        shape = self.pixels.shape
        if len(shape) < 2 or shape[2:] not in ((), (3,)) or not self.pixels.size:
            raise InputError(f"pixels must be shaped (height, width) or (height, width, 3), got {shape}.")
        if not self.has_temperatures:
            return
        if len(shape) != 2 or self.pixels.dtype != np.float32:
            raise InputError(f"temperatures must be a two-dimensional float32 array, got {self.pixels.dtype} {shape}.")
        if self.clipped_mask is not None and self.clipped_mask.shape != shape:
            raise InputError(f"clipped_mask must be shaped {shape}, as pixels is, got {self.clipped_mask.shape}.")
        if self._validated is None or self._validated.celsius is not self.pixels:
            self._validate_grid()

    def _validate_grid(self) -> None:
        from irinspect.frames.validation.grid import validate_grid  # imports OpenCV

        validated = validate_grid(self.pixels, self.clipped_mask, self.ceiling_c)
        stale_warnings = self._validated.warnings if self._validated else ()
        vars(self).update(
            pixels=validated.celsius,
            clipped_mask=validated.clipped_mask,
            warnings=(*(warning for warning in self.warnings if warning not in stale_warnings), *validated.warnings),
            _validated=validated,
        )

    def __getstate__(self) -> dict[str, object]:
        """Omit `remeasure`, which holds a reader's state and cannot be pickled."""
        return vars(self) | {"remeasure": None}

    @property
    def celsius(self) -> NDArray[np.float32] | None:
        """The temperature grid in °C, with NaN where there is no reading; None for an image without temperatures."""
        return self.pixels if self.has_temperatures else None

    @property
    def photo(self) -> bytes:
        """The embedded visible-light photo as JPEG, or no bytes. A photo in another format is converted on access."""
        from irinspect.frames.embedded_photo import convert_to_jpeg  # imports this module

        return convert_to_jpeg(self.stored_photo)

    @property
    def valid_mask(self) -> NDArray[np.bool_]:
        """True where a temperature grid has a reading."""
        return ~np.isnan(self.pixels)

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]


def check_size(width: int, height: int, limit: int = MAX_GRID_PIXELS) -> None:
    """Raise `InputError` if a declared size is empty or over `limit` pixels. Call it before decoding."""
    if width < 1 or height < 1:
        raise InputError(f"declares a size of {width}x{height} pixels; the file is damaged.")
    if width * height > limit:
        raise InputError(f"is {width}x{height} pixels, over the limit of {limit // 1_000_000} megapixels.")
