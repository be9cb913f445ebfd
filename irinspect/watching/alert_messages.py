"""The messages that alerts carry."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from irinspect.personnel.rules import SOURCE_LOST
from irinspect.watching.events import EventUpdate

type AlertType = Literal["opened", "restored"]
_MAX_SUMMARY_LINES = 20


@dataclass(frozen=True)
class Message:
    """Plain text, and the JPEG to attach, if any."""

    title: str
    body: str
    snapshot_jpeg: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Alert:
    """The opening of an event, or the end of a camera's outage.

    Attributes:
        event_id: The event.
        alert_type: Which of the two it is.
        source: The event's source.
        subject: What happened, such as `No helmet`.
        time_text: When it happened, or "" for a photo.
        is_about_outage: Whether the event is `source_lost`.
        message: The message to send.
    """

    event_id: int
    alert_type: AlertType
    source: str
    subject: str
    time_text: str
    is_about_outage: bool
    message: Message


def create_alert(update: EventUpdate, rule_titles: Mapping[str, str]) -> Alert | None:
    """Return the alert for `update`, or None if it needs none. `rule_titles` has the title of each rule."""
    event, is_outage = update.event, update.event.rule == SOURCE_LOST
    if event.is_open:
        subject, details = "Camera lost" if is_outage else rule_titles[event.rule], event.reason
        if event.started_at:
            time_text = _format_clock(event.started_at)
        elif event.snapshot_s is None:
            time_text = ""
        else:
            time_text = f"{timedelta(seconds=int(event.start_s))} in the recording"
    elif is_outage and update.is_restored:
        duration = timedelta(seconds=round((event.end_s or 0) - event.start_s))
        subject, details, time_text = "Camera restored", f"no frames for {duration}", _format_clock(datetime.now())
    else:
        return None
    lines = {
        "Camera" if event.started_at else "Source": event.source,
        "Rule": event.rule,
        "Time": time_text,
        "Details": details,
        "Event": event.event_id,
        "Snapshot": event.snapshot,
    }
    body = "\n".join(f"{label}: {value}" for label, value in lines.items() if value)
    title = " ".join(f"{subject}: {event.source}".split())  # a file name can hold a line break
    alert_type: AlertType = "opened" if event.is_open else "restored"
    message = Message(title, body, update.snapshot_jpeg)
    return Alert(event.event_id, alert_type, event.source, subject, time_text, is_outage, message)


class AlertSummary:
    """The counts of alerts that were held back. Its size depends on the number of sources, and not of alerts."""

    def __init__(self) -> None:
        self._counts = Counter[tuple[str, str]]()
        self._latest: dict[tuple[str, str], tuple[bool, int, bool, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add_alert(self, alert: Alert) -> None:
        """Count `alert`, which may be older than those already counted."""
        key = alert.source, alert.subject
        self._counts[key] += 1
        latest = alert.is_about_outage, alert.event_id, alert.alert_type == "restored", alert.time_text
        self._latest[key] = max(self._latest.get(key, latest), latest)

    def create_message(self) -> tuple[Message, Counter[tuple[str, str]]]:
        """Return the summary, with outages first and then the newest, and the counts that it reports."""
        keys = sorted(self._counts, key=self._latest.__getitem__, reverse=True)
        lines = [
            f"{source}: {subject}: {self._counts[source, subject]}"
            + (f", the last at {time_text}" if (time_text := self._latest[source, subject][-1]) else "")
            for source, subject in keys[:_MAX_SUMMARY_LINES]
        ]
        if other_count := sum(self._counts[key] for key in keys[_MAX_SUMMARY_LINES:]):
            lines.append(f"Other alerts: {other_count}")
        body = "\n".join((*lines, "The run's report.html has each event and its snapshot."))
        return Message(f"Alerts held back: {self._counts.total()}", body), self._counts.copy()

    def remove_counts(self, counts: Counter[tuple[str, str]]) -> None:
        """Subtract `counts`, those of a delivered summary."""
        self._counts -= counts
        self._latest = {key: self._latest[key] for key in self._counts}


def _format_clock(local_time: datetime) -> str:
    return local_time.astimezone().isoformat(" ", "seconds")
