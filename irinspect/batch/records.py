"""The typed values that a batch run stores for each input. Worker processes import this, so it has no database code."""

import math
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.batch.identity import FileIdentity
from irinspect.detection.detections import Detections
from irinspect.frames.corrections import find_invalid_settings
from irinspect.frames.frame import Frame

type FrameStatus = Literal["ok", "no_temperatures", "failed", "ignored", "paired_photo", "duplicate"]


@dataclass(frozen=True)
class FrameMetadata:
    """What the reader reports about a frame. `min_c`, `max_c` and `mean_c` are None unless its status is `ok`."""

    width: int
    height: int
    format: str
    min_c: float | None = None
    max_c: float | None = None
    mean_c: float | None = None
    camera: str | None = None
    captured_at: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    emissivity: float | None = None
    reflected_c: float | None = None
    distance_m: float | None = None
    serial_number: str | None = None
    lens: str | None = None
    calibration_date: date | None = None


class DetectionRecord(NamedTuple):
    """One box, rounded as detections.csv shows it."""

    label: str
    score: float
    x1: float
    y1: float
    x2: float
    y2: float


@dataclass(frozen=True)
class FrameRecord:
    """The result for one input.

    Attributes:
        file: The input's name.
        status: The outcome of reading it.
        message: The cause of a status other than `ok`, or the reader's warnings.
        metadata: None unless the status is `ok` or `no_temperatures`.
        detections: The boxes, best score first.
        identity: The checksums of its content, if the job needs them and it could be read.
        related_file: The thermogram of a `paired_photo`, or the original of a `duplicate`.
    """

    file: str
    status: FrameStatus
    message: str = ""
    metadata: FrameMetadata | None = None
    detections: tuple[DetectionRecord, ...] = ()
    identity: FileIdentity | None = None
    related_file: str | None = None

    @property
    def boxes(self) -> NDArray[np.float64]:
        """The corners of the detections, shaped (N, 4)."""
        return np.array([detection[2:] for detection in self.detections], np.float64).reshape(-1, 4)


def build_frame_record(
    file: str, frame: Frame, detections: Detections, identity: FileIdentity | None = None
) -> FrameRecord:
    """Return the record of `frame`, which was read from the input named `file`, and of its `detections`."""
    capture = frame.capture
    min_c, max_c, mean_c = _compute_statistics(frame.pixels) if frame.has_temperatures else (None, None, None)
    metadata = FrameMetadata(
        frame.width,
        frame.height,
        frame.format,
        min_c,
        max_c,
        mean_c,
        camera=capture.camera and replace_surrogates(capture.camera),
        captured_at=capture.captured_at,
        latitude=_round_finite(capture.latitude, 7),
        longitude=_round_finite(capture.longitude, 7),
        emissivity=_round_finite(capture.emissivity, 2),
        reflected_c=_round_finite(capture.reflected_c, 1),
        distance_m=_round_finite(capture.distance_m, 1),
        serial_number=capture.serial_number and replace_surrogates(capture.serial_number),
        lens=capture.lens and replace_surrogates(capture.lens),
        calibration_date=capture.calibration_date,
    )
    boxes = tuple(
        DetectionRecord(label, round(score, 4), round(x1, 1), round(y1, 1), round(x2, 1), round(y2, 1))
        for label, score, (x1, y1, x2, y2) in detections
    )
    status: FrameStatus = "ok" if frame.has_temperatures else "no_temperatures"
    sentences = _list_warnings(frame) if frame.has_temperatures else [f"{file}: {frame.note}", *frame.warnings]
    return FrameRecord(file, status, replace_surrogates(" ".join(sentences)), metadata, boxes, identity)


def replace_surrogates(text: str) -> str:
    """Return `text` with each lone surrogate, which UTF-8 cannot encode, replaced by U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _list_warnings(frame: Frame) -> list[str]:
    sentences = ["The file names no unit; °C was assumed."] if frame.unit_assumed else []
    if invalid_settings := find_invalid_settings(frame.capture):
        sentences.append(f"It was measured with {' and '.join(invalid_settings)}, which cannot be right.")
    if corrections := frame.unapplied_corrections:
        sentences.append(f"The survey's {' and '.join(corrections)} cannot be applied to a file of this format.")
    return [*sentences, *frame.warnings]


def _compute_statistics(pixels: NDArray) -> tuple[float, float, float]:
    """Return the minimum, maximum and mean of the valid pixels."""
    if math.isnan(minimum := float(pixels.min())):
        pixels = pixels[~np.isnan(pixels)]
        minimum = float(pixels.min())
    return round(minimum, 3), round(float(pixels.max()), 3), round(float(pixels.mean(dtype=np.float64)), 3)


def _round_finite(value: float | None, digits: int) -> float | None:
    return round(value, digits) if value is not None and math.isfinite(value) else None
