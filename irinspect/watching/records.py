"""The typed values that a watch run stores beside its events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from irinspect.personnel.verdicts import Outcome
from irinspect.watching.alert_messages import AlertType

type SourceStatus = Literal["ok", "failed", "ignored"]
type SourceType = Literal["photo", "recording", "camera"]
type AlertStatus = Literal["pending", "delivered", "held_back", "summarised", "failed"]
STOPPED_CAUSE = "was not checked to its end, because the run was stopped."
"""The cause that each file has from the start of a watch until it has been checked."""


@dataclass(frozen=True)
class SourceRecord:
    """The result of one photo, video track or camera.

    Attributes:
        name: The source's name.
        status: `failed` if any part of the source was not checked.
        message: The cause of that status, or a note. It starts with `name` unless the source is ignored.
        source_type: None for a file that was never read.
        width: The frame width in pixels.
        height: The frame height in pixels.
        frame_count: The frames that were checked, including unchanged ones that skipped the detector.
        dropped_frame_count: The camera frames that were dropped because the detector was busy.
        annotated_video: The path of the annotated copy, relative to the run directory.
    """

    name: str
    status: SourceStatus
    message: str = ""
    source_type: SourceType | None = None
    width: int | None = None
    height: int | None = None
    frame_count: int | None = None
    dropped_frame_count: int | None = None
    annotated_video: str | None = None


@dataclass(frozen=True)
class PersonRecord:
    """The verdict of one person, or of the crew if `person_id` is None, under one rule while in view."""

    source: str
    person_id: int | None
    rule: str
    outcome: Outcome
    reason: str
    first_s: float = 0
    last_s: float = 0


@dataclass(frozen=True)
class RuleRecord:
    """One rule of a run.

    Attributes:
        name: The rule's name.
        work: The type of work that requires it.
        title: Its title on the page.
        is_crew_rule: Whether anyone in the frame can satisfy it.
        note: The rule book's note.
        warning: Why false alarms are expected, or "".
        not_checked_cause: Why the rule was not checked, or "".
        evidence_class: The bare body part that a violation needs in view, or "" if a missing item is a violation.
        is_zone_rule: Whether it is the rule of the restricted zones, which is not in the rule book.
    """

    name: str
    work: str
    title: str
    is_crew_rule: bool = False
    note: str = ""
    warning: str = ""
    not_checked_cause: str = ""
    evidence_class: str = ""
    is_zone_rule: bool = False


@dataclass(frozen=True)
class AlertRecord:
    """The delivery of one alert to one receiver.

    Attributes:
        receiver: The receiver's name, which holds no part of its URL.
        sequence_number: The alert's number for that receiver, from 1.
        event_id: The event.
        alert_type: `opened`, or `restored` for the end of a camera's outage.
        status: `held_back` waits for a summary, and `summarised` is counted in a delivered one.
        attempt_count: How many times its own message was sent.
        delivered_at: The local time at which the receiver accepted the message or the summary.
    """

    receiver: str
    sequence_number: int
    event_id: int
    alert_type: AlertType
    status: AlertStatus
    attempt_count: int = 0
    delivered_at: datetime | None = None


def create_failed_source(name: str, cause: str) -> SourceRecord:
    """Return the record of a source of which no frame was checked. `cause` is a sentence that follows `name`."""
    return SourceRecord(name, "failed", f"{name}: {cause}")
