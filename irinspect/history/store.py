"""Saving and loading the rows of `history.sqlite`."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, select

from irinspect.batch.frame_tables import insert_rows
from irinspect.history.model import History, TrackedFault
from irinspect.history.records import FindingEntry, FrameEntry, RepairEntry, SurveyEntry
from irinspect.history.schema import (
    DATABASE_NAME,
    HISTORY_SCHEMA,
    findings_table,
    frames_table,
    pinned_ids_table,
    repairs_table,
    snapshot_table,
    surveys_table,
)
from irinspect.runtime.errors import FileError
from irinspect.storage.database import read_database

type PinnedIds = dict[tuple[str, str], str]
"""Fault IDs by `run_id` and `finding_id`."""


def is_history_directory(path: str | PathLike[str]) -> bool:
    """Return whether the directory `path` holds a history."""
    return Path(path, DATABASE_NAME).is_file()


def require_history(path: str | PathLike[str]) -> Path:
    """Return the database of the history directory `path`; raise `FileError` if it has none."""
    if not is_history_directory(path):
        raise FileError(path, f"is not a history directory: it has no {DATABASE_NAME}. Add a run to it first.")
    return Path(path, DATABASE_NAME)


def load_history(path: str | PathLike[str]) -> History:
    """Read a history. Nothing is changed, and its runs and images need not exist.

    Args:
        path: The history directory.

    Returns:
        The history as of its last completed update.

    Raises:
        FileError: `path` holds no history, or one of a newer release.
    """
    with read_database(require_history(path), HISTORY_SCHEMA) as connection:
        if (history := load_snapshot(connection)[0]) is None:
            raise FileError(path, "holds a history whose first update was stopped; repeat the history command.")
        return history


@cache
def get_type_adapter(value_type: Any) -> TypeAdapter:
    """Return the JSON converter of `value_type`."""
    return TypeAdapter(value_type)


def load_snapshot(connection: Connection) -> tuple[History | None, dt.date | None]:
    """Return the last computed history, and the day on which its files were written; None if they are outdated."""
    row = connection.execute(select(snapshot_table)).first()
    return (get_type_adapter(History).validate_json(row.history), row.written_on) if row else (None, None)


def save_snapshot(connection: Connection, history: History, written_on: dt.date) -> None:
    """Replace the stored history."""
    connection.execute(snapshot_table.delete())
    content = get_type_adapter(History).dump_json(history).decode()
    connection.execute(snapshot_table.insert(), {"history": content, "written_on": written_on})


def invalidate_snapshot(connection: Connection) -> None:
    """Record that the history must be computed again, in case the command is stopped before it does so."""
    connection.execute(snapshot_table.update().values(written_on=None))


def load_surveys(connection: Connection) -> list[SurveyEntry]:
    """Return the surveys in the order of `SurveyEntry.sort_key`."""
    rows: dict[str, dict[str, Any]] = {
        row.run_id: row._asdict() | {"frames": [], "findings": []} for row in connection.execute(select(surveys_table))
    }
    for name, table in (("frames", frames_table), ("findings", findings_table)):
        for values in _load_ordered_rows(connection, table):
            rows[values["run_id"]][name].append(values)
    surveys = map(get_type_adapter(SurveyEntry).validate_python, rows.values())
    return sorted(surveys, key=lambda survey: survey.sort_key)


def save_survey(connection: Connection, survey: SurveyEntry) -> None:
    """Store `survey`, in place of the one with its `run_id`."""
    connection.execute(surveys_table.delete().where(surveys_table.c.run_id == survey.run_id))
    connection.execute(
        surveys_table.insert(), {column.name: getattr(survey, column.name) for column in surveys_table.c}
    )
    entry_lists: list[Sequence[FrameEntry | FindingEntry]] = [survey.frames, survey.findings]
    for table, entries in zip((frames_table, findings_table), entry_lists, strict=True):
        insert_rows(connection, table, [asdict(entry) | {"row_index": index} for index, entry in enumerate(entries)])
    invalidate_snapshot(connection)


def load_repairs(connection: Connection) -> dict[str, list[RepairEntry]]:
    """Return the repair marks by fault ID, oldest first."""
    repairs = defaultdict(list)
    for values in _load_ordered_rows(connection, repairs_table):
        repairs[values["fault_id"]].append(get_type_adapter(RepairEntry).validate_python(values))
    return repairs


def load_pinned_ids(connection: Connection) -> PinnedIds:
    """Return the IDs that must be kept even if a fault's first observation changes."""
    return {(row.run_id, row.finding_id): row.fault_id for row in connection.execute(select(pinned_ids_table))}


def pin_fault_ids(connection: Connection, faults: Iterable[TrackedFault]) -> None:
    """Tie the ID of each of `faults` to all its observations."""
    rows = [
        {"run_id": observation.run_id, "finding_id": observation.finding_id, "fault_id": fault.fault_id}
        for fault in faults
        for observation in fault.observations
    ]
    insert_rows(connection, pinned_ids_table, rows, replace=True)


def _load_ordered_rows(connection: Connection, table: Table) -> Iterable[dict[str, Any]]:
    columns = (column for column in table.c if column.name != "row_index")
    return (row._asdict() for row in connection.execute(select(*columns).order_by(*table.primary_key)))
