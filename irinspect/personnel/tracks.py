"""Tracking of people across frames: ByteTrack for video, and nearest-neighbour matching for a time-lapse."""

import socket
import sys
import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from irinspect.personnel.verdicts import Person

_MIN_TIME_LAPSE_INTERVAL_S = 0.95  # one frame a second, with a tolerance for timestamp jitter
_BYTETRACK_FRAME_RATE = 30
_IMPORT_LOCK = threading.Lock()


def import_tracking_libraries() -> None:
    """Import `trackers` and `supervision` without opening a socket. It takes about half a second the first time."""
    # Both import urllib3, for downloads that are never used here. On import it binds a socket to probe for IPv6,
    # unless `socket.has_ipv6` is false. Afterwards it gets that flag's real value in place of the probe's result.
    with _IMPORT_LOCK:
        if "urllib3" not in sys.modules:
            has_ipv6, socket.has_ipv6 = socket.has_ipv6, False
            try:
                import urllib3.util.connection
            finally:
                socket.has_ipv6 = has_ipv6
            urllib3.util.connection.HAS_IPV6 = has_ipv6
        import trackers  # noqa: F401


def is_time_lapse(frame_interval_s: float) -> bool:
    """Return whether frames are so far apart that a person's boxes in consecutive frames need not overlap."""
    return frame_interval_s >= _MIN_TIME_LAPSE_INTERVAL_S


class PersonTracker:
    """Gives each person in one video or camera an ID, from 1.

    Args:
        track_timeout_s: How long a track is kept without a detection.
    """

    def __init__(self, track_timeout_s: float) -> None:
        import_tracking_libraries()
        from trackers import ByteTrackTracker

        self._max_step_s = track_timeout_s / 3
        self._previous_time_s = self._tracker_time_s = 0.0
        self._previous_people: dict[int, Person] = {}
        self._next_id = self._first_bytetrack_id = 1
        self._bytetrack = ByteTrackTracker(
            lost_track_buffer=round(_BYTETRACK_FRAME_RATE * track_timeout_s),
            frame_rate=_BYTETRACK_FRAME_RATE,
            track_activation_threshold=0.5,
            high_conf_det_threshold=0.5,
            minimum_consecutive_frames=2,
        )

    def update(self, time_s: float, people: Sequence[Person], frame_interval_s: float = 0) -> dict[int, Person]:
        """Match the people of the next frame to the tracks.

        Args:
            time_s: The frame's time, which must increase.
            people: The frame's people, including those of low confidence.
            frame_interval_s: The source's current interval between frames.

        Returns:
            The people who have a track, by ID.
        """
        if is_time_lapse(frame_interval_s):
            tracked_people = self._match_nearest([person for person in people if person.is_confident])
        else:
            tracked_people = self._match_with_bytetrack(time_s, people)
        self._previous_time_s, self._previous_people = time_s, tracked_people
        return tracked_people

    def _match_with_bytetrack(self, time_s: float, people: Sequence[Person]) -> dict[int, Person]:
        from supervision import Detections

        detections = Detections(
            _stack_boxes(people),
            confidence=np.array([0.9 if person.is_confident else 0.2 for person in people]),
            class_id=np.arange(len(people)),
        )
        # Without this limit, one pause in the source would expire every track.
        self._tracker_time_s += min(time_s - self._previous_time_s, self._max_step_s)
        tracks = self._bytetrack.update(detections, timestamp=self._tracker_time_s)
        pairs = zip(np.asarray(tracks.tracker_id).tolist(), np.asarray(tracks.class_id).tolist(), strict=True)
        tracked_people = {
            self._first_bytetrack_id + track_id: people[index] for track_id, index in pairs if track_id >= 0
        }
        self._next_id = max(self._next_id, max(tracked_people, default=0) + 1)
        return tracked_people

    def _match_nearest(self, people: Sequence[Person]) -> dict[int, Person]:
        previous_ids = list(self._previous_people)
        distances = cdist(_stack_boxes(people), _stack_boxes(list(self._previous_people.values())))
        matches = dict(zip(*linear_sum_assignment(distances), strict=True))
        tracked_people = {}
        for index, person in enumerate(people):
            tracked_people[previous_ids[matches[index]] if index in matches else self._next_id] = person
            self._next_id += index not in matches
        self._bytetrack.reset()  # it numbers its tracks from 0 again
        self._first_bytetrack_id = self._next_id
        return tracked_people


def _stack_boxes(people: Sequence[Person]) -> NDArray[np.float32]:
    return np.array([person.box for person in people], np.float32).reshape(-1, 4)
