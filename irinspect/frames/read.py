"""Reading of still images and thermograms, with the decoder chosen by the file's content."""

import logging
import stat
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import DecompressionBombError

from irinspect.frames import (
    dji,
    fff,
    flir,
    fluke,
    infiray,
    matrix,
    plain_image,
    sequence,
    state_grid,
    testo,
    tiff,
    units,
)
from irinspect.frames.corrections import CORRECTION_NAMES, apply_corrections
from irinspect.frames.frame import ABSOLUTE_ZERO_C, MAX_PIXELS, Frame
from irinspect.frames.sequence import Span
from irinspect.frames.stored_grid import StoredGrid
from irinspect.frames.unit_resolution import NO_READINGS_NOTE, UnitOptions, resolve_unit
from irinspect.frames.unsupported import describe_unsupported_format
from irinspect.runtime.errors import FileError, InputError

MAX_FILE_BYTES = 256 * 2**20
_DECODERS = (flir, state_grid, dji, testo, tiff, plain_image, fff, infiray, fluke)
"""In order of precedence. Text that none of them matches is read as a matrix."""

# The relevant part of these libraries' warnings reaches the user as the cause in a `FileError`.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
warnings.filterwarnings("ignore", "Image size .* exceeds limit", module="PIL.Image")


def read_frame(
    path: str | PathLike[str],
    unit: str | None = None,
    siblings: units.SiblingLevels | None = None,
    *,
    scale: float | None = None,
    offset_c: float = ABSOLUTE_ZERO_C,
    file_unit: str | None = None,
    file_scale: float | None = None,
    file_offset_c: float | None = None,
    ambient_c: float | None = None,
    encoding: str | None = None,
    span: Span | None = None,
    **corrections: float,
) -> Frame:
    """Read a thermogram or an image. Of a file with several frames, read the first.

    A unit or scale that the file states takes precedence over every argument. A grid with no unit is taken as °C if
    that is plausible; otherwise the frame has no temperatures, and its `note` asks for the unit.

    Args:
        path: The file, in any format of docs/files.md.
        unit: "C", "F" or "K", for a grid that states no unit. It is not applied where the values contradict it.
        siblings: Evidence of the unit from the other files of a run, from `collect_sibling_levels`.
        scale: Kelvin per count, for a grid of counts.
        offset_c: The temperature of count zero.
        file_unit: As `unit`, but known to hold for this file, so it is applied even where °C would fit.
        file_scale: As `scale`, and takes precedence over it.
        file_offset_c: As `offset_c`, for `file_scale`; absolute zero by default.
        ambient_c: The air temperature, used only to check the unit.
        encoding: The encoding of a matrix that is not Unicode.
        span: One frame of a sequence, from `expand_sequences`.
        **corrections: `emissivity`, `distance_m` or `reflected_c`, to replace the stored measurement settings.

    Returns:
        The upright frame, with a validated grid in °C if the file holds temperatures.

    Raises:
        FileError: The file is unreadable, damaged or over a limit, or `corrections` give no plausible temperatures.
        InputError: `unit` or `file_unit` is not a unit.

    Examples:
        >>> import tempfile, tifffile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     _ = tifffile.imwrite(f"{directory}/scene.tif", np.full((24, 32), 68, np.float32))
        ...     frame = read_frame(f"{directory}/scene.tif", unit="F")
        >>> float(frame.celsius.max())
        20.0
    """
    if unknown_names := corrections.keys() - CORRECTION_NAMES.keys():
        raise TypeError(f"read_frame() got an unexpected keyword argument {min(unknown_names)!r}")
    options = UnitOptions(
        unit=units.parse_unit(unit),
        scale=scale,
        offset_c=offset_c,
        file_unit=units.parse_unit(file_unit),
        file_scale=file_scale,
        file_offset_c=ABSOLUTE_ZERO_C if file_offset_c is None else file_offset_c,
        ambient_c=ambient_c,
        siblings=siblings,
    )
    with _convert_errors(path := Path(path)):
        decoded = _decode_file(path, span, encoding)
        frame = resolve_unit(decoded, options) if isinstance(decoded, StoredGrid) else decoded
        return apply_corrections(frame, corrections)


def read_frames(path: str | PathLike[str], unit: str | None = None, **options: Any) -> Iterator[Frame]:
    """Read every frame of a file, with one in memory at a time.

    Args:
        path: A FLIR sequence, a TIFF stack, or any file of one frame.
        unit: As for `read_frame`.
        **options: Any other keyword argument of `read_frame`, except `span`.

    Yields:
        The frames, in order.

    Raises:
        FileError: A frame is unreadable. The frames before it have been yielded.
    """
    spans: list[Span | None] = list(sequence.iter_spans(Path(path)))
    for span in spans or [None]:
        yield read_frame(path, unit, span=span, **options)


def read_as_stored(path: Path, span: Span | None = None, encoding: str | None = None) -> Frame:
    """Read a file for detection, which needs no unit: a grid that states none is validated as if it were in °C.

    Raises:
        FileError: As for `read_frame`, or the file is a TIFF stack and `span` is None.
    """
    with _convert_errors(path):
        decoded = _decode_file(path, span, encoding)
        if tiff.FIRST_FRAME_WARNING in decoded.warnings:
            raise InputError("holds a sequence of frames, where one is expected; export each frame as its own file.")
        if not isinstance(decoded, StoredGrid):
            return decoded
        if decoded.has_counts or decoded.unit:
            return resolve_unit(decoded, UnitOptions())
        frame = decoded.convert_unit("C", is_assumed=True)
        return frame if _has_readings(frame) else decoded.convert_to_image(NO_READINGS_NOTE)


def is_still_image(path: Path) -> bool:
    """Return False for what may be a video. An empty or unreadable file counts as still: reading it gives the cause."""
    try:
        if not path.is_file():
            return True
        with path.open("rb") as stream:
            header = stream.read(plain_image.SIGNATURE_BYTES)
    except OSError:
        return True
    return not header or plain_image.matches_format(header) or tiff.matches_format(header)


@contextmanager
def _convert_errors(path: Path) -> Generator[None]:
    """Raise every error as a `FileError` that names `path`."""
    try:
        yield
    except InputError as error:
        raise FileError(path, str(error)) from None
    except DecompressionBombError:
        raise FileError(path, f"is over the limit of {MAX_PIXELS // 1_000_000} megapixels.") from None
    except Exception as error:  # each codec has its own exception types for damaged data
        raise FileError(path, f"is damaged or cut short ({error}); copy or export it again.") from error


def _decode_file(path: Path, span: Span | None, encoding: str | None) -> Frame | StoredGrid:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("is not a regular file.")
        with path.open("rb") as stream:
            signature = stream.read(4)
            if span and tiff.matches_format(signature):
                return tiff.read_stack_frame(path, span[0])
            if not span and fff.matches_format(signature):
                span = next(sequence.iter_fff_spans(stream))
            start, end = span or (0, status.st_size)
            if end - start > MAX_FILE_BYTES:
                raise InputError(f"is over the limit of {MAX_FILE_BYTES >> 20} MB for one image.")
            stream.seek(start)
            data = stream.read(end - start)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}.") from None
    return _decode_bytes(path, data, encoding)


def _decode_bytes(path: Path, data: bytes, encoding: str | None) -> Frame | StoredGrid:
    if not data:
        raise InputError("is empty (0 bytes); copy it from the camera again.")
    decoder = next((decoder for decoder in _DECODERS if decoder.matches_format(data)), None)
    if decoder is None:
        if not (cause := describe_unsupported_format(path, data)) and matrix.matches_format(data):
            return matrix.decode_grid(data, encoding)
        raise InputError(
            cause or "is of an unknown format; export it as a radiometric JPEG, a float TIFF or a CSV matrix."
        )
    decoded: Frame | StoredGrid = decoder.decode_frame(data)
    if isinstance(decoded, StoredGrid):
        return decoded
    if decoded.has_temperatures:
        return decoded if _has_readings(decoded) else replace(decoded, has_temperatures=False, note=NO_READINGS_NOTE)
    if decoded.pixels.ndim == 2 and decoded.pixels.itemsize > 1:
        return StoredGrid(decoded.pixels, decoded.format, decoded.capture) if decoder is plain_image else decoded
    return replace(decoded, note=describe_unsupported_format(path, data) or decoded.note)


def _has_readings(frame: Frame) -> bool:
    return not np.isnan(frame.pixels.flat[0]) or bool(frame.valid_mask.any())
