"""What a frame's time, position and survey sheet row say for and against a merge of two findings."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from irinspect.runtime.settings import normalise_name

REPEAT_TOLERANCE, CLOSE_UP_TOLERANCE = 0.17, 0.28
"""Fractions of `delta_k` by which two readings of one spot may differ, at one distance and at two distances."""
_READING_TOLERANCE_K = 0.75
_EARTH_RADIUS_M = 6_371_000
_SINGLE_PHASE_PATTERN = re.compile(
    r"(?:(?:ph|phase|fase)_?)?([a-cnr-wy]|l?[1-3]|red|yellow|white|blue)(?:_?(?:phase|相))?"
)


class SheetLabels(NamedTuple):
    """Where the survey sheet puts a frame, normalised. A value is empty if it is unknown."""

    site: str = ""
    bay: str = ""
    asset: str = ""
    phase: str = ""
    part: str = ""

    @staticmethod
    def from_cells(*cells: str | None) -> SheetLabels:
        """Return the labels for the sheet's `cells`. A phase such as `ABC` or `all` counts as unknown."""
        labels = SheetLabels(*(normalise_name(cell or "") for cell in cells))
        match = _SINGLE_PHASE_PATTERN.fullmatch(labels.phase)
        return labels._replace(phase=match[1].removeprefix("l") if match else "")

    def combine(self, other: SheetLabels) -> SheetLabels | None:
        """Return what is known of a fault with these labels and `other`, or None if they contradict each other."""
        if self == other:
            return self
        pairs = list(zip(self, other, strict=True))
        return None if any(a and b and a != b for a, b in pairs) else SheetLabels(*(a or b for a, b in pairs))


@dataclass(frozen=True, slots=True)
class FrameContext:
    """The circumstances of one frame.

    Attributes:
        file: Its name.
        series: Its directory and its camera. Frames of one series were taken one after another.
        index: Its position in the run, by series and then by time.
        size: Its width and height.
        captured_at: Its capture time, without a time zone.
        position: Its latitude and longitude.
        labels: Its values in the survey sheet.
    """

    file: str
    series: tuple[str, ...]
    index: int
    size: tuple[int, int]
    captured_at: datetime | None
    position: tuple[float, float] | None
    labels: SheetLabels

    def measure_interval_s(self, other: FrameContext) -> float | None:
        """Return the seconds between this frame and `other`; None if that is unknown."""
        if self.captured_at is None or other.captured_at is None:
            return None
        return abs((self.captured_at - other.captured_at).total_seconds())

    def measure_distance_m(self, other: FrameContext) -> float:
        """Return the distance between the camera's positions for this frame and `other`; 0 if that is unknown."""
        if self.position is None or other.position is None:
            return 0.0
        north, east = (
            math.radians((a - b + 180) % 360 - 180) for a, b in zip(self.position, other.position, strict=True)
        )
        return _EARTH_RADIUS_M * math.hypot(north, east * math.cos(math.radians(self.position[0])))


class Peak(NamedTuple):
    """A computed finding, as far as merging needs it. `reviewed_labels` has the reviewer's asset and phase."""

    finding_id: str
    frame: FrameContext
    kind: str
    component: str
    max_c: float
    delta_k: float
    reviewed_labels: SheetLabels = SheetLabels()

    @property
    def labels(self) -> SheetLabels:
        """Each label that the reviewer gives, or else the survey sheet's."""
        return SheetLabels(*(a or b for a, b in zip(self.reviewed_labels, self.frame.labels, strict=True)))


def have_similar_readings(first: Peak, second: Peak, tolerance: float) -> bool:
    """Return whether one spot could give both peaks. `tolerance` is a fraction of the larger `delta_k`."""
    limit_k = _READING_TOLERANCE_K + tolerance * max(abs(first.delta_k), abs(second.delta_k))
    return (
        first.kind == second.kind and first.delta_k * second.delta_k > 0 and abs(first.max_c - second.max_c) <= limit_k
    )
