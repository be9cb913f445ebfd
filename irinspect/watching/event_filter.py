"""The conditions of a search for events. This module imports no heavy library, because the app loads it at start."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

type Decision = Literal["confirmed", "dismissed"]


@dataclass(frozen=True)
class EventFilter:
    """The conditions that events must meet. None means any value.

    Attributes:
        camera: The name of a camera.
        source_text: A part of the source's name.
        rule: The name of a rule.
        review: The decision, or `unreviewed`.
        from_time: With `to_time`, the range of local times in which a live camera's event starts.
        to_time: The end of that range, inclusive.
        from_s: With `to_s`, the range of `start_s`.
        to_s: The end of that range, inclusive.
    """

    camera: str | None = None
    source_text: str | None = None
    rule: str | None = None
    review: Decision | Literal["unreviewed"] | None = None
    from_time: datetime | None = None
    to_time: datetime | None = None
    from_s: float | None = None
    to_s: float | None = None
