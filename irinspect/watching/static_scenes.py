"""Grouping of unchanged frames, of which only the first needs inference."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.frames.video import TimedFrame

_MAX_GROUP_FRAMES, _MAX_GROUP_DURATION_S = 4, 0.5
_THUMBNAIL_SIZE = (96, 54)
_MIN_GREY_LEVEL_CHANGE = 12


@dataclass(frozen=True)
class FrameGroup:
    """A frame and the unchanged frames after it.

    Attributes:
        frames: The frames, with their times.
        frame_interval_s: The shorter of the source's intervals before and after the first frame; infinite if the source
            has one frame.
    """

    frames: list[TimedFrame]
    frame_interval_s: float


def group_static_frames(frames: Iterable[TimedFrame]) -> Iterator[FrameGroup]:
    """Yield `frames` in short groups, in which no thumbnail pixel differs much from that of the first frame."""
    group: FrameGroup | None = None
    first_thumbnail, previous_time_s = np.empty(0, np.uint8), -math.inf
    for current, following in pairwise(chain(frames, [None])):
        assert current is not None
        time_s, frame = current
        thumbnail = _create_thumbnail(frame.pixels)
        if group and (
            len(group.frames) == _MAX_GROUP_FRAMES
            or time_s - group.frames[0][0] > _MAX_GROUP_DURATION_S
            or cv2.norm(thumbnail, first_thumbnail, cv2.NORM_INF) >= _MIN_GREY_LEVEL_CHANGE
        ):
            yield group
            group = None
        if group is None:
            next_time_s = following[0] if following else math.inf
            group, first_thumbnail = FrameGroup([], min(time_s - previous_time_s, next_time_s - time_s)), thumbnail
        group.frames.append(current)
        previous_time_s = time_s
    if group:
        yield group


def _create_thumbnail(pixels: NDArray) -> NDArray:
    width, height = _THUMBNAIL_SIZE
    samples = cv2.resize(pixels, (3 * width, 3 * height), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY), _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
