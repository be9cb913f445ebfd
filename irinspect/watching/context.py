"""What the threads of one watch share."""

import threading
from dataclasses import dataclass

from irinspect.watching.events import EventBus
from irinspect.watching.inspector import Inspector
from irinspect.watching.writer import RunWriter


@dataclass(frozen=True)
class WatchContext:
    """The thread-safe services of a watch.

    Attributes:
        inspector: Evaluates frames.
        event_bus: Receives the events.
        writer: Stores the sources and people.
        stop: Set when the sources must stop.
        annotate: Whether to write an annotated copy of each video.
        camera_name: The camera whose sources use this context. None for photos that are not in the site file.
    """

    inspector: Inspector
    event_bus: EventBus
    writer: RunWriter
    stop: threading.Event
    annotate: bool
    camera_name: str | None = None
