"""Events, and the bus on which their opening and closing are published."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count


@dataclass(frozen=True, kw_only=True)
class Event:
    """A violation of a rule, or the loss of a camera.

    Attributes:
        event_id: The event's number in its run, from 1. It is 0 until the event is opened.
        source: The name of the photo, video track or camera.
        rule: The violated rule, or `source_lost`.
        start_s: Seconds from the start of the recording or, for a camera, of the run. 0 for a photo.
        end_s: When the violation was last observed, or the camera was restored. None while the event is open.
        reason: The reason for the verdict, or the cause of the loss.
        person_id: The person's number in this source. None for a lost camera and for a rule of the whole crew.
        box: The person's x1, y1, x2, y2 in the frame of the snapshot.
        snapshot: The path of the snapshot, relative to the run directory. None after its retention period.
        snapshot_s: The time of the snapshot's frame. None for a photo.
        started_at: The local time of `start_s`, for a camera.
    """

    event_id: int = 0
    source: str
    rule: str
    start_s: float
    end_s: float | None = None
    reason: str
    person_id: int | None = None
    box: tuple[float, ...] | None = None
    snapshot: str | None = None
    snapshot_s: float | None = None
    started_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        """Whether the event has not ended."""
        return self.end_s is None


@dataclass(frozen=True)
class EventUpdate:
    """The opening or closing of an event. Each event has exactly one of each, in that order.

    Attributes:
        event: The event after the change; `event.is_open` tells which change it is.
        snapshot_jpeg: The snapshot, if it is new. On closing it is the best view of the whole event.
        is_restored: Whether a lost camera gives frames again. False if its event closes because the watch ends.
    """

    event: Event
    snapshot_jpeg: bytes | None = field(default=None, repr=False)
    is_restored: bool = False


type EventSubscriber = Callable[[EventUpdate], None]


class EventBus:
    """Numbers events and delivers their updates. Thread-safe.

    Subscribers are called one at a time, in the order of subscription, on the thread of the event's source. Their
    exceptions propagate to that thread.

    Args:
        allocate_snapshot_name: Returns an unused file name for the snapshot of an event ID.
    """

    def __init__(self, allocate_snapshot_name: Callable[[int], str]) -> None:
        self._allocate_snapshot_name = allocate_snapshot_name
        self._subscribers: list[EventSubscriber] = []
        self._event_ids = count(1)
        self._lock = threading.RLock()

    def subscribe(self, subscriber: EventSubscriber) -> None:
        """Call `subscriber` with every later update."""
        with self._lock:
            self._subscribers.append(subscriber)

    def open_event(self, event: Event, snapshot_jpeg: bytes | None = None) -> Event:
        """Publish the opening of `event`, and return it with its ID and the name of its snapshot."""
        with self._lock:
            event_id = next(self._event_ids)
            snapshot = self._allocate_snapshot_name(event_id) if snapshot_jpeg else None
            event = replace(event, event_id=event_id, snapshot=snapshot)
            self._publish_update(EventUpdate(event, snapshot_jpeg))
        return event

    def close_event(self, event: Event, end_s: float, snapshot_jpeg: bytes | None = None) -> None:
        """Publish the closing of an opened `event` at `end_s`, with a snapshot that replaces the first, if any."""
        self._publish_update(EventUpdate(replace(event, end_s=round(end_s, 2)), snapshot_jpeg))

    def close_outage(self, event: Event, end_s: float) -> None:
        """Publish that the camera of an opened `source_lost` `event` gives frames again from `end_s`."""
        self._publish_update(EventUpdate(replace(event, end_s=round(end_s, 2)), is_restored=True))

    def _publish_update(self, update: EventUpdate) -> None:
        with self._lock:
            for subscriber in self._subscribers:
                subscriber(update)


def round_box(box: tuple[float, ...]) -> tuple[float, ...]:
    """Return `box` at the precision that events store."""
    return tuple(round(coordinate, 1) for coordinate in box)
