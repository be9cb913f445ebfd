"""Searching the events of a watch run, which a watch may be writing."""

from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import ColumnElement, exists, false, func, select

from irinspect.batch.run_database import read_run, require_run
from irinspect.personnel.rules import SOURCE_LOST
from irinspect.runtime.errors import FileError
from irinspect.watching import database
from irinspect.watching.camera_table import load_cameras, match_camera_sources
from irinspect.watching.event_filter import EventFilter
from irinspect.watching.events import Event
from irinspect.watching.migration import SCHEMA
from irinspect.watching.records import STOPPED_CAUSE
from irinspect.watching.review_tables import EventReview, event_reviews_table, join_event_reviews
from irinspect.watching.reviews import get_run_id, is_run_locked

_MAX_FAILURE_MESSAGES = 20
_EVENTS, _REVIEWS = database.events_table.c, event_reviews_table.c
_REVIEW_FIELD_NAMES = tuple(field.name for field in fields(EventReview))


@dataclass(frozen=True)
class ReviewedEvent:
    """An event with its review, or with None."""

    event: Event
    review: EventReview | None


@dataclass(frozen=True)
class EventPage:
    """Some of the events that match a filter, newest first, with the number of all that match and the run's ID."""

    run_id: str
    events: list[ReviewedEvent]
    match_count: int
    has_older_events: bool


@dataclass(frozen=True)
class WatchOverview:
    """The state of a watch run.

    Attributes:
        state: `interrupted` if the watch was killed.
        started_at: The local time at which it started.
        rule_titles: The title of each rule that was checked, by name.
        not_checked: For each other rule, the cause.
        camera_names: The cameras.
        source_types: Which of `photo`, `recording` and `camera` were read.
        frame_count: The frames that were checked.
        review_counts: The number of events with each decision, and of those that are `unreviewed`.
        pending_source_count: The number of files that a running watch has yet to finish.
        failed_source_count: The number of other sources that were not checked in full.
        failure_messages: The messages of the first of them.
    """

    state: Literal["running", "finished", "interrupted"]
    started_at: datetime | None
    rule_titles: dict[str, str]
    not_checked: dict[str, str]
    camera_names: list[str]
    source_types: list[str]
    frame_count: int
    review_counts: dict[str, int]
    pending_source_count: int
    failed_source_count: int
    failure_messages: list[str]


def load_overview(run_directory: Path, is_locked_by_caller: bool = False) -> WatchOverview:
    """Return the state of the watch run in `run_directory`. With `is_locked_by_caller`, its lock is no watch's."""
    is_complete = require_run(run_directory, "watch").is_complete
    is_running = not is_complete and not is_locked_by_caller and is_run_locked(run_directory)
    metadata, sources = require_run(run_directory), database.sources_table.c  # it may have finished in between
    decision, is_failed = func.coalesce(_REVIEWS.decision, "unreviewed"), sources.status == "failed"
    is_pending = sources.message.endswith(STOPPED_CAUSE) if is_running else false()
    is_failed &= ~is_pending
    is_from_recording = _EVENTS.snapshot_s.is_not(None) & _EVENTS.started_at.is_(None)
    with read_run(run_directory, SCHEMA) as connection:
        rules = database.load_rules(connection)
        titles = {rule.name: rule.title for rule in rules if not rule.not_checked_cause}
        source_types = list(filter(None, connection.scalars(select(sources.source_type).distinct())))
        if "recording" not in source_types and connection.scalar(select(exists().where(is_from_recording))):
            source_types.append("recording")  # a recording gets its type only at its end
        return WatchOverview(
            "finished" if metadata.is_complete else "running" if is_running else "interrupted",
            metadata.started_at,
            titles | ({SOURCE_LOST: "Camera lost"} if "camera" in source_types else {}),
            {rule.name: rule.not_checked_cause for rule in rules if rule.not_checked_cause},
            [camera.name for camera in load_cameras(connection)],
            source_types,
            connection.scalar(select(func.sum(sources.frame_count))) or 0,
            dict(connection.execute(join_event_reviews(select(decision, func.count())).group_by(decision)).all()),
            connection.scalar(select(func.count()).select_from(database.sources_table).where(is_pending)) or 0,
            connection.scalar(select(func.count()).where(is_failed)) or 0,
            list(connection.scalars(select(sources.message).where(is_failed).limit(_MAX_FAILURE_MESSAGES))),
        )


def search_events(run_directory: Path, event_filter: EventFilter, limit: int, max_id: int | None = None) -> EventPage:
    """Return the newest events of a watch run that match a filter.

    Args:
        run_directory: The watch run.
        event_filter: The conditions.
        limit: The maximum number of events.
        max_id: The highest event ID to return, for paging.
    """
    conditions = _build_conditions(event_filter)
    query = join_event_reviews(select(*_EVENTS, *_REVIEWS[_REVIEW_FIELD_NAMES])).where(*conditions)
    if max_id is not None:
        query = query.where(_EVENTS.event_id <= max_id)
    events = []
    with read_run(run_directory, SCHEMA) as connection:
        for row in map(dict, connection.execute(query.order_by(_EVENTS.event_id.desc()).limit(limit + 1)).mappings()):
            review = EventReview(*map(row.pop, _REVIEW_FIELD_NAMES))
            events.append(ReviewedEvent(database.build_event(row), review if review.revision else None))
        match_count = connection.scalar(join_event_reviews(select(func.count())).where(*conditions)) or 0
        return EventPage(get_run_id(connection), events[:limit], match_count, len(events) > limit)


def read_snapshot(run_directory: Path, event_id: int) -> bytes:
    """Return the JPEG snapshot of the event `event_id`; raise `FileError` if `run_directory` holds none."""
    with read_run(run_directory, SCHEMA) as connection:
        name = connection.scalar(select(_EVENTS.snapshot).where(_EVENTS.event_id == event_id))
    path = (run_directory / (name or "")).resolve()
    if not (path.is_file() and path.is_relative_to(run_directory.resolve())):
        raise FileError(run_directory, f"holds no snapshot of event {event_id}.")
    return path.read_bytes()


def _build_conditions(event_filter: EventFilter) -> list[ColumnElement[bool]]:
    builders = {
        "camera": lambda name: match_camera_sources(_EVENTS.source, name),
        "source_text": lambda text: _EVENTS.source.contains(text, autoescape=True),
        "rule": lambda rule: _EVENTS.rule == rule,
        "review": lambda decision: func.coalesce(_REVIEWS.decision, "unreviewed") == decision,
        "from_time": lambda time: _EVENTS.started_at >= time,
        "to_time": lambda time: _EVENTS.started_at <= time,
        "from_s": lambda seconds: _EVENTS.start_s >= seconds,
        "to_s": lambda seconds: _EVENTS.start_s <= seconds,
    }
    return [builders[name](value) for name, value in vars(event_filter).items() if value is not None]
