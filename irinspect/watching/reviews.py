"""Confirming and dismissing the events of a watch run, also while the watch is writing it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, func, select

from irinspect.batch.run_database import FORMAT_VERSION, load_metadata, read_run, require_run, run_table
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.runtime.errors import InputError
from irinspect.storage.database import get_format_version, open_database, read_database
from irinspect.storage.output_directory import LOCK_NAME
from irinspect.watching.database import events_table
from irinspect.watching.event_filter import Decision
from irinspect.watching.migration import SCHEMA
from irinspect.watching.page import PAGE_NAME, write_watch_reports
from irinspect.watching.review_tables import (
    ConflictError,
    append_revision,
    event_reviews_table,
    undo_revision,
)

_EDIT_LOCK = threading.Lock()  # two connections cannot change the journal mode at the same time


def review_event(
    run_directory: Path,
    event_id: int,
    decision: Decision,
    reviewer: str,
    *,
    revision: int | None = None,
    run_id: str | None = None,
) -> None:
    """Store a decision on an event. A running watch then updates its tables and page; otherwise call `report`.

    Args:
        run_directory: The watch run.
        event_id: The event.
        decision: `confirmed`, or `dismissed` for a false alarm.
        reviewer: The user's name.
        revision: The revision of the review that this one replaces. None for an event without a review.
        run_id: The result of `get_run_id` when the event was read.

    Raises:
        ConflictError: The event has another review than `revision`, or the run was replaced.
        InputError: There is no such event, or the database cannot be written.
    """
    with edit_run(run_directory, run_id) as connection:
        if not connection.scalar(select(events_table.c.event_id).where(events_table.c.event_id == event_id)):
            raise InputError(f"{run_directory} has no event with event_id {event_id}.")
        append_revision(connection, event_reviews_table.c.event_id, event_id, revision, reviewer, decision=decision)


def undo_event_review(
    run_directory: Path, event_id: int, revision: int, reviewer: str, *, run_id: str | None = None
) -> None:
    """Undo the review `revision` of an event, so that its previous review applies. See `review_event`."""
    with edit_run(run_directory, run_id) as connection:
        undo_revision(connection, event_reviews_table.c.event_id, event_id, revision, reviewer)


def get_run_id(connection: Connection) -> str:
    """Return a text that changes when `watch --overwrite` replaces the run, whose event IDs then start again."""
    metadata = load_metadata(connection)
    return str(metadata and metadata.started_at)


@contextmanager
def edit_run(run_directory: Path, run_id: str | None) -> Iterator[Connection]:
    """Yield a write transaction on a watch run, without its directory lock, and commit it.

    Raises:
        ConflictError: `run_id` is not None and is not that of the run.
        FileError: There is no watch run, or it cannot be written.
    """
    require_run(run_directory, "watch")
    with _EDIT_LOCK:
        with read_database(path := run_directory / RUN_DATABASE_NAME) as connection:
            is_current_format = get_format_version(connection) == FORMAT_VERSION
        if not is_current_format:
            write_watch_reports(run_directory)  # a migration needs the directory lock
        with open_database(path, SCHEMA.database_schema) as connection:
            # SQLite waits for another writer only if the first statement of the transaction is a write.
            connection.execute(run_table.update().values(run_type="watch"))
            if run_id not in (None, get_run_id(connection)):
                raise ConflictError(f"{run_directory} was replaced by a later run, so your change was not saved.")
            yield connection
            connection.commit()


def is_run_locked(run_directory: Path) -> bool:
    """Return whether a command is writing in `run_directory`."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(run_directory / LOCK_NAME, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # no command can write in a read-only directory
        return False


def has_stale_reports(run_directory: Path) -> bool:
    """Return whether events.csv or the page may be older than the latest review."""
    columns = event_reviews_table.c
    with read_run(run_directory, SCHEMA) as connection:
        change_time = connection.scalar(select(func.max(func.coalesce(columns.undone_at, columns.reviewed_at))))
    if change_time is None:
        return False
    paths = (run_directory / name for name in ("events.csv", PAGE_NAME))
    return any(not path.exists() or _get_write_time(path) <= change_time for path in paths)


def _get_write_time(path: Path) -> datetime:
    return datetime.fromtimestamp(int(path.stat().st_mtime))
