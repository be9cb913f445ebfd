"""The types that label formats are read into and written from."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MAX_LABEL_BYTES = 10 * 2**20


@dataclass(frozen=True)
class Problem:
    """An error or a note about a data set.

    Attributes:
        file: The file concerned.
        location: The row, object or split within it; may be empty.
        cause: The message.
        fatal: True for an error. False for a note: the label has one unambiguous reading, or is left out.
    """

    file: Path
    location: str
    cause: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"{self.file}{', ' if self.location else ''}{self.location}: {self.cause}"


@dataclass(frozen=True)
class LabelRecord:
    """One box, as its file stores it.

    Attributes:
        location: Its row or object number, for messages.
        class_name: The name of its class or, for YOLO, the index.
        corners: x1, y1, x2, y2 on pixel edges or, for YOLO, in fractions of the image.
        difficult: Whether it counts as neither object nor background.
    """

    location: str
    class_name: str | int
    corners: tuple[float, ...]
    difficult: bool = False


@dataclass
class Annotation:
    """One image's labels, before validation against the image and the class list.

    Attributes:
        file: The label file.
        records: The boxes that could be parsed.
        problems: The errors of the others.
        size: The image's width and height as the labels state them, if they do.
        is_normalised: Whether the corners are fractions of the image.
    """

    file: Path
    records: list[LabelRecord] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    size: tuple[float, float] | None = None
    is_normalised: bool = False


@dataclass(frozen=True, eq=False)
class Sample:
    """A labelled image.

    Attributes:
        path: The image file.
        name: Its path relative to the common directory of the data set's images.
        width: The width of the upright frame, in pixels.
        height: Its height.
        boxes: x1, y1, x2, y2 of each box, on pixel edges.
        classes: The class index of each box.
        difficult: Whether each box counts as neither object nor background.
        group: The visit, scene or video that the image belongs to.
        unlabelled: The classes that the image's source does not label, and that are not background here.
        scores: The confidence of each box, if a model predicted them.
        repeats: How many times a training epoch includes the image.
    """

    path: Path
    name: str
    width: int
    height: int
    boxes: NDArray[np.float64]
    classes: NDArray[np.intp]
    difficult: NDArray[np.bool_]
    group: str | None = None
    unlabelled: tuple[int, ...] = ()
    scores: NDArray[np.float32] | None = None
    repeats: int = 1


def parse_number(text: object) -> float:
    """Return the finite number in `text`, which may have a decimal comma, or raise `ValueError` with the cause."""
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("a value is missing" if text in (None, "") else f"{str(text)[:40]!r} is not a number")
    return value


def round_coordinate(value: float) -> float | int:
    """Return `value` rounded to 0.001 pixels; as an `int` if it is integral, which other tools expect."""
    rounded = round(float(value), 3)
    return int(rounded) if rounded.is_integer() else rounded


def enclose_rotated_box(corners: tuple[float, ...], degrees: float) -> tuple[float, ...]:
    """Return the upright box that encloses the box `corners` after a rotation by `degrees` about its centre."""
    if degrees % 180 == 0:
        return corners
    x1, y1, x2, y2 = corners
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    x, y, width, height = (x1 + x2) / 2, (y1 + y2) / 2, abs(x2 - x1), abs(y2 - y1)
    half_width, half_height = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height
