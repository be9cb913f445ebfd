"""Scoring of an inspection's findings against labelled hot spots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from irinspect.datasets.labels import parse_number
from irinspect.datasets.simulator.scene import Fault
from irinspect.runtime.errors import FileError
from irinspect.storage.tables import read_columns

type Box = tuple[float, ...]


@dataclass(frozen=True)
class HotSpotScore:
    """Counts of frames, of labelled boxes, of boxes that a peak matches, and of peaks that match no box."""

    frame_count: int
    label_count: int
    matched_count: int
    unmatched_count: int

    def __add__(self, other: HotSpotScore) -> HotSpotScore:
        return HotSpotScore(*map(sum, zip(astuple(self), astuple(other), strict=True)))


def read_hot_spots(path: Path) -> dict[str, list[Box]]:
    """Return the boxes by frame ID, from the table at `path` with the columns id, x1, y1, x2, y2."""
    boxes = defaultdict(list)
    for line_number, (frame_id, *coordinates) in read_columns(path, ("id", "x1", "y1", "x2", "y2")):
        try:
            boxes[frame_id].append(tuple(map(parse_number, coordinates)))
        except ValueError as error:
            raise FileError(path, f"line {line_number}: {error}.") from None
    return dict(boxes)


def contains_peak(box: Box, x: int, y: int) -> bool:
    """Return whether `box` contains the centre of the pixel (`x`, `y`)."""
    return box[0] <= x + 0.5 <= box[2] and box[1] <= y + 0.5 <= box[3]


def get_fault_box(fault: Fault) -> Box:
    """Return the box in which a peak counts as the planted `fault`."""
    margin_px = 3 * fault.radius + 3
    return fault.x - margin_px, fault.y - margin_px, fault.x + margin_px, fault.y + margin_px


def score_peaks(peaks: Mapping[str, Sequence[tuple[int, int]]], boxes: Mapping[str, Sequence[Box]]) -> HotSpotScore:
    """Match peaks one to one with the boxes that contain them.

    Args:
        peaks: The (x, y) of each finding, for every frame ID.
        boxes: The labelled boxes, by frame ID.
    """
    matched_count = 0
    for frame_id, frame_boxes in boxes.items():
        contains = [[contains_peak(box, x, y) for x, y in peaks.get(frame_id, ())] for box in frame_boxes]
        matched_count += int(np.array(contains, int)[linear_sum_assignment(contains, maximize=True)].sum())
    peak_count = sum(map(len, peaks.values()))
    return HotSpotScore(len(peaks), sum(map(len, boxes.values())), matched_count, peak_count - matched_count)
