"""The tables of a watch run that users edit: reviews of events, and zones drawn on cameras' images.

Both are logs. An undone row stays, and the newest row of a subject that is not undone applies. Callers commit.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    DateTime,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    func,
    select,
)

from irinspect.runtime.errors import InputError
from irinspect.watching.database import events_table
from irinspect.watching.event_filter import Decision

REVIEW_TABLES = MetaData()


def _define_log(name: str, *columns: Column) -> Table:
    return Table(
        name,
        REVIEW_TABLES,
        Column("revision", Integer, primary_key=True),
        *columns,
        Column("reviewed_by", Text, nullable=False),
        Column("reviewed_at", DateTime, nullable=False),
        Column("undone_by", Text),
        Column("undone_at", DateTime),
    )


event_reviews_table = _define_log(
    "event_reviews", Column("event_id", Integer, nullable=False, index=True), Column("decision", Text, nullable=False)
)
zone_edits_table = _define_log(
    "zone_edits", Column("camera", Text, nullable=False, index=True), Column("zones", JSON, nullable=False)
)


class ConflictError(InputError):
    """The subject of an edit has changed since the caller read it. Nothing was stored."""


@dataclass(frozen=True)
class EventReview:
    """A user's decision on an event.

    Attributes:
        revision: The decision's number in its run, from 1.
        decision: `confirmed`, or `dismissed` for a false alarm.
        reviewed_by: The user's name.
        reviewed_at: The local time of the decision.
    """

    revision: int
    decision: Decision
    reviewed_by: str
    reviewed_at: datetime


def select_current_revision(subject_column: Column, subject: object) -> ColumnElement[int]:
    """Return a scalar subquery of the revision that applies where `subject_column` equals `subject`, or of NULL."""
    columns = subject_column.table.alias().c
    query = select(func.max(columns.revision))
    return query.where(columns[subject_column.name] == subject, columns.undone_at.is_(None)).scalar_subquery()


def join_event_reviews(query: Select) -> Select:
    """Return `query` over all events, each joined with the review that applies to it, or with NULL."""
    revision = select_current_revision(event_reviews_table.c.event_id, events_table.c.event_id)
    return query.select_from(events_table.outerjoin(event_reviews_table, event_reviews_table.c.revision == revision))


def load_event_reviews(connection: Connection) -> dict[int, EventReview]:
    """Return the review that applies to each reviewed event, by event ID."""
    columns = event_reviews_table.c
    query = select(*columns["event_id", "revision", "decision", "reviewed_by", "reviewed_at"])
    rows = connection.execute(query.where(columns.undone_at.is_(None)).order_by(columns.revision))
    return {event_id: EventReview(*values) for event_id, *values in rows}


def append_revision(
    connection: Connection,
    subject_column: Column,
    subject: object,
    revision: int | None,
    reviewer: str,
    **values: object,
) -> None:
    """Append `values` to the log of `subject_column`; raise `ConflictError` unless `revision` applies to `subject`."""
    _require_revision(connection, subject_column, subject, revision)
    row = values | {subject_column.name: subject, "reviewed_by": reviewer, "reviewed_at": _get_current_time()}
    connection.execute(subject_column.table.insert(), row)


def undo_revision(
    connection: Connection, subject_column: Column, subject: object, revision: int, reviewer: str
) -> None:
    """Undo `revision` in the log of `subject_column`; raise `ConflictError` unless it applies to `subject`."""
    _require_revision(connection, subject_column, subject, revision)
    table = subject_column.table
    statement = table.update().where(table.c.revision == revision)
    connection.execute(statement.values(undone_by=reviewer, undone_at=_get_current_time()))


def _require_revision(connection: Connection, subject_column: Column, subject: object, expected: int | None) -> None:
    if connection.scalar(select(select_current_revision(subject_column, subject))) != expected:
        raise ConflictError("This was changed in another window, so your change was not saved. Check it and try again.")


def _get_current_time() -> datetime:
    return datetime.now().replace(microsecond=0)
