"""What names, GPS positions and times say about whether two frames show one location."""

import math
import re
from datetime import timedelta

from irinspect.history.records import FrameEntry

MAX_NEARBY_DISTANCE_M = 15.0
_MAX_DISTANCE_M = 100.0  # allows for a camera's GPS error, and for another standpoint
_MAX_FOLLOW_UP_INTERVAL = timedelta(minutes=5)
_EARTH_RADIUS_M = 6_371_000


def normalise_name(name: str | None) -> str:
    """Return `name` without letter case, spaces, punctuation and leading zeros: `CB-01` equals `cb 1`."""
    return "/".join(token.lstrip("0") or "0" for token in re.findall(r"\d+|[^\W\d_]+", (name or "").casefold()))


def have_different_names(first: str | None, second: str | None) -> bool:
    """Return whether both names are given and differ."""
    first, second = normalise_name(first), normalise_name(second)
    return bool(first and second) and first != second


def get_position(frame: FrameEntry) -> tuple[float, float, float] | None:
    """Return the camera's Earth-centred coordinates in metres. A camera without a fix stores none, or zeros."""
    if frame.latitude is None or frame.longitude is None or frame.latitude == frame.longitude == 0:
        return None
    latitude, longitude = math.radians(frame.latitude), math.radians(frame.longitude)
    radius_m = _EARTH_RADIUS_M * math.cos(latitude)
    return radius_m * math.cos(longitude), radius_m * math.sin(longitude), _EARTH_RADIUS_M * math.sin(latitude)


def are_contradictory(first: FrameEntry, second: FrameEntry) -> bool:
    """Return whether names or positions show that the frames are of different locations."""
    return (
        have_different_names(first.asset, second.asset)
        or have_different_names(first.bay, second.bay)
        or (_measure_distance_m(first, second) or 0) > _MAX_DISTANCE_M
    )


def have_same_asset(first: FrameEntry, second: FrameEntry) -> bool:
    """Return whether both frames name one asset."""
    return normalise_name(first.asset) == normalise_name(second.asset) != ""


def are_nearby(first: FrameEntry, second: FrameEntry) -> bool:
    """Return whether GPS puts both frames at one standpoint."""
    distance_m = _measure_distance_m(first, second)
    return distance_m is not None and distance_m <= MAX_NEARBY_DISTANCE_M


def are_close_in_time(first: FrameEntry, second: FrameEntry) -> bool:
    """Return whether both frames are known to be taken within a few minutes."""
    if first.captured_at is None or second.captured_at is None:
        return False
    return abs(first.captured_at - second.captured_at) <= _MAX_FOLLOW_UP_INTERVAL


def _measure_distance_m(first: FrameEntry, second: FrameEntry) -> float | None:
    first_position, second_position = get_position(first), get_position(second)
    return math.dist(first_position, second_position) if first_position and second_position else None
